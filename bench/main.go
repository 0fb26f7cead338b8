//go:build linux

// Command bench measures the CPU that limiters add to a request that Envoy
// proxies. Run it with `make bench`, on a quiet machine that has wrk.
//
// wrk sends each case a short round in turn, over loopback. A case's cost is
// the scheduler's count of CPU time in all of its processes, divided by its
// requests, less that of bare Envoy in the same round; the table has medians.
// Set RATELIMIT to a binary of envoyproxy/ratelimit to compare with that too.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"regexp"
	"time"

	"penstock/e2e/rig"
)

var (
	only     = flag.String("cases", "", "a `regexp` of the cases to run, with those they are compared to; \"footprint\" is the table of load times and memory, and \"throughput\" that of the ledger alone")
	rounds   = flag.Int("rounds", 21, "how often each case runs")
	duration = flag.Duration("duration", 250*time.Millisecond, "the length of a round; a machine's speed drifts over longer ones")
	workers  = flag.Int("workers", 2, "1 leaves out the rows with two workers")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if *rounds < 1 || *duration < 100*time.Millisecond {
		return errors.New("it takes at least one round of 100ms")
	}
	binaries, err := rig.Binaries()
	if err != nil {
		return err
	}
	s := &stage{binary: binaries[len(binaries)-1]}
	version, err := rig.Version(s.binary)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.open(); err != nil {
		return err
	}

	var rows []*row
	for n := range min(*workers, 2) {
		rows = append(rows, plan(cases(), wanted, n+1)...)
	}
	if err := s.measure(rows, *rounds, *duration); err != nil {
		return err
	}
	fmt.Printf("Envoy %s, %d connections, %d rounds of %v\n", version, connections, *rounds, *duration)
	if err := printRows(rows); err != nil {
		return err
	}
	if wanted.MatchString("throughput") {
		if err := s.printThroughput(time.Duration(*rounds) * *duration); err != nil {
			return err
		}
	}
	if !wanted.MatchString("footprint") {
		return nil
	}
	return s.printFootprints()
}
