//go:build linux

package main

import (
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"penstock/e2e/rig"
)

// footprint is what loading a policy, and then reading bodies, costs a new Envoy.
type footprint struct {
	load, reload time.Duration
	memory       int64
	bodies       int64 // more memory, beyond what bare Envoy takes for the same bodies
}

func (s *stage) footprint(policy string, workers int, bodies *traffic) (f footprint, err error) {
	e, err := rig.Start(rig.Options{Binary: s.binary, Workers: workers, CPUs: s.allCPUs})
	if err != nil {
		return f, err
	}
	defer e.Stop()
	plugin, memory, cpu := s.plugin(policy), e.Memory(), e.CPU()
	p, err := e.Listen(rig.Listener{Plugins: []rig.Plugin{plugin}, Upstream: s.upstream})
	if err != nil {
		return f, err
	}
	f.load, f.memory, cpu = e.CPU()-cpu, e.Memory()-memory, e.CPU()
	if err := p.Reload(0, plugin); err != nil {
		return f, err
	}
	if f.reload = e.CPU() - cpu; bodies == nil {
		return f, nil
	}
	bare, err := e.Listen(rig.Listener{Upstream: s.upstream})
	if err != nil {
		return f, err
	}
	if _, err := s.send(*bodies, bare, nil, connections, 3*time.Second); err != nil {
		return f, err
	}
	memory = e.Memory()
	_, err = s.send(*bodies, p, nil, connections, 3*time.Second)
	f.bodies = e.Memory() - memory
	return f, err
}

func (s *stage) printFootprints() error {
	const megabyte = 1e6
	wasm, err := os.Stat(s.module)
	if err != nil {
		return err
	}
	fmt.Printf("\nThe module is %.2f MB. In a new Envoy:\n", float64(wasm.Size())/megabyte)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "policy\tworkers\tload, CPU s\treload, CPU s\tadded MB\t")
	small, large := policy(1, 1000*plenty, bodyOperations), records(1<<20)
	var first footprint
	for i, c := range []struct {
		name, policy string
		workers      int
		bodies       *traffic
	}{
		{"small", small, 1, &large},
		{"small", small, 9, nil},
		{"5000-operations", policy(3, plenty, operations(5000)), 1, nil},
		{"50000-entries", policy(1, plenty, entries(50_000)), 1, nil},
	} {
		f, err := s.footprint(c.policy, c.workers, c.bodies)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		note := fmt.Sprintf("loads in %.2f× the time", f.load.Seconds()/first.load.Seconds())
		if i == 0 {
			first, note = f, fmt.Sprintf("and %.1f MB for %d bodies of 1 MiB at once", float64(f.bodies)/megabyte, connections)
		} else if c.workers > 1 {
			note = fmt.Sprintf("%.1f MB a worker", float64(f.memory-first.memory)/float64(c.workers-1)/megabyte)
		}
		fmt.Fprintf(w, "%s\t%d\t%.2f\t%.3f\t%.0f\t%s\n", c.name, c.workers, f.load.Seconds(), f.reload.Seconds(), float64(f.memory)/megabyte, note)
	}
	return w.Flush()
}
