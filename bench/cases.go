//go:build linux

package main

import (
	"fmt"
	"os"
)

// benchCase is one row of the table.
type benchCase struct {
	name    string
	setUp   setUp
	traffic traffic
	// against names the case whose added CPU this one's is divided by.
	against string
	// twoWorkers runs the case with two workers as well as one.
	twoWorkers bool
}

// cases lists every row. Each also gets a row of bare Envoy to subtract, which
// is sent the same body, or for refusals answers without an upstream.
func cases() []benchCase {
	one, three := policy(1, plenty), policy(3, plenty)
	routed, points := policy(3, plenty, operations(300)), pointsExample()
	listing := traffic{path: "/v1/contacts"}
	all := []benchCase{
		{name: "local_ratelimit", setUp: localRateLimit, twoWorkers: true},
		{name: "floor/1-scope", setUp: floor(one)},
		{name: "1-scope", setUp: penstock(one), against: "floor/1-scope"},
		{name: "floor/3-scopes", setUp: floor(routed), twoWorkers: true},
		{name: "3-scopes", setUp: penstock(three), against: "floor/3-scopes"},
		{name: "300-operations", setUp: penstock(routed), against: "floor/3-scopes", twoWorkers: true},
		{name: "5-operations", setUp: penstock(policy(3, plenty, operations(5)))},
		{name: "5000-operations", setUp: penstock(policy(3, plenty, operations(5000))), against: "5-operations"},
		{name: "5-entries", setUp: penstock(policy(1, plenty, entries(5))), traffic: traffic{callers: 5}},
		{name: "50000-entries", setUp: penstock(policy(1, plenty, entries(50_000))), traffic: traffic{callers: 50_000}, against: "5-entries"},
		{name: "cached-lookup", setUp: penstock(policy(1, plenty, lookup)), traffic: traffic{callers: 5}, against: "5-entries"},
		{name: "million-callers", setUp: crowded(one, 950_000), traffic: traffic{callers: 50_000}, against: "1-scope"},
		{name: "refusals", setUp: penstock(policy(3, 2, operations(300))), traffic: traffic{refused: true}, against: "300-operations"},
		{name: "floor/points", setUp: floor(points), traffic: listing},
		{name: "points", setUp: penstock(points), traffic: listing, against: "floor/points"},
	}
	all = append(all, ledgerCases()...)
	if binary := os.Getenv(peerVariable); binary != "" {
		all = append(all, benchCase{name: "peer", setUp: peer(binary), against: "300-operations", twoWorkers: true})
	}
	bodies := penstock(policy(1, 1000*plenty, bodyOperations))
	for _, kib := range []int{1, 32, 1024} {
		all = append(all, benchCase{name: fmt.Sprintf("body/%dKiB", kib), setUp: bodies, traffic: records(kib << 10)})
	}
	for _, parts := range []int{1, 30, 1000} {
		all = append(all, benchCase{name: fmt.Sprintf("batch/%d", parts), setUp: bodies, traffic: batch(parts)})
	}
	return all
}
