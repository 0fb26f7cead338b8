//go:build linux

package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"penstock/e2e/rig"
)

// row is a case at some number of workers.
type row struct {
	benchCase
	workers  int
	bare     *row // what is subtracted; nil for bare Envoy itself
	divisor  *row
	envoy    *rig.Envoy
	listener rig.Listener
	helpers  []*rig.Process
	proxy    *rig.Proxy
	samples  []sample
}

// plan lists the rows that are wanted, each after those that it is compared with.
func plan(all []benchCase, wanted *regexp.Regexp, workers int) (rows []*row) {
	var add func(c benchCase) *row
	add = func(c benchCase) *row {
		if i := slices.IndexFunc(rows, func(r *row) bool { return r.name == c.name }); i >= 0 {
			return rows[i]
		}
		r := &row{benchCase: c, workers: workers}
		switch {
		case strings.HasPrefix(c.name, "bare"):
		case c.traffic.refused:
			r.bare = add(benchCase{name: "bare/no-upstream", setUp: direct})
		case c.traffic.body == "":
			r.bare = add(benchCase{name: "bare", setUp: bare})
		default:
			r.bare = add(benchCase{name: "bare/" + c.name, setUp: bare, traffic: c.traffic})
		}
		if i := slices.IndexFunc(all, func(other benchCase) bool { return other.name == c.against }); i >= 0 {
			r.divisor = add(all[i])
		}
		rows = append(rows, r)
		return r
	}
	for _, c := range all {
		if wanted.MatchString(c.name) && (workers == 1 || c.twoWorkers) {
			add(c)
		}
	}
	return rows
}

func (s *stage) prepare(r *row) (err error) {
	if r.envoy, err = s.envoy(r.workers); err != nil {
		return err
	}
	r.listener = rig.Listener{Upstream: s.upstream, Clusters: map[string]rig.Cluster{}}
	if err := r.setUp(s, r); err != nil {
		return err
	}
	if r.proxy, err = r.envoy.Listen(r.listener); err != nil {
		return err
	}
	return get(r.proxy, callerHeaders) // which uses up a limit that is to refuse
}

// measure takes one sample of each row in turn, so that a slow spell of the
// machine falls on them all.
func (s *stage) measure(rows []*row, rounds int, duration time.Duration) error {
	for _, r := range rows {
		if err := s.prepare(r); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	for round := range rounds {
		log.Printf("round %d of %d", round+1, rounds)
		for _, r := range rows {
			connections, duration := r.traffic.round(duration)
			sample, err := s.send(r.traffic, r.proxy, r.helpers, connections, duration)
			if err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			r.samples = append(r.samples, sample)
		}
	}
	return nil
}

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	at := q * float64(len(values)-1)
	below := int(at)
	return values[below] + (at-float64(below))*(values[min(below+1, len(values)-1)]-values[below])
}

func (r *row) median(field func(sample) float64) float64 {
	var values []float64
	for _, s := range r.samples {
		values = append(values, field(s))
	}
	return quantile(values, 0.5)
}

// added is a quantile of the CPU beyond bare Envoy's in the same round.
func (r *row) added(q float64) float64 {
	var values []float64
	for i, s := range r.samples {
		values = append(values, s.cpu-r.bare.samples[i].cpu)
	}
	return quantile(values, q)
}

func printRows(rows []*row) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "case\tworkers\tCPU µs\tadded\tquartiles\trequests/s\tp50 ms\tp99 ms\tadded, against")
	for _, r := range rows {
		var added, ratio string
		if r.bare != nil {
			added = fmt.Sprintf("%.1f\t%.1f to %.1f", r.added(0.5), r.added(0.25), r.added(0.75))
		}
		if r.divisor != nil {
			ratio = fmt.Sprintf("%.2f× %s", r.added(0.5)/r.divisor.added(0.5), r.against)
		}
		fmt.Fprintf(w, "%s\t%d\t%.1f\t%s\t%.0f\t%.2f\t%.2f\t%s\n", r.name, r.workers,
			r.median(func(s sample) float64 { return s.cpu }), cmp.Or(added, "\t"),
			r.median(func(s sample) float64 { return s.perSecond }),
			r.median(func(s sample) float64 { return s.p50 })/1000,
			r.median(func(s sample) float64 { return s.p99 })/1000, ratio)
	}
	return w.Flush()
}
