//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"penstock/e2e/rig"
)

// Most uploads end at last. Only a tenth of the clients leave, since HTTP/2
// servers close a connection that resets streams by the thousand.
func TestSoakSlowBodiesOnThousandsOfStreams(t *testing.T) {
	const policy = `{"name": "api", "attributes": {"key": "header:x-api-key"},
		"operations": [{"name": "usage", "match": "GET /usage", "respond": "usage"},
		               {"name": "bulk", "match": "POST /bulk", "cost": {"records": {"from": "body:records.#"}}}],
		"limits": [{"name": "records", "per": "key", "counts": "records", "limit": 1000000, "window": "1h"},
		           {"name": "slots", "per": "key", "concurrent": %d, "unless": {"operation": "usage"}}]}`
	streams, slow := scaled(2000, 10_000), headers{"x-api-key": "slow"}
	each(t, func(t *testing.T, e *envoy) {
		p := e.serve(t, fmt.Sprintf(policy, streams), ok)
		awaitUsage := func(want map[string]int) {
			t.Helper()
			eventually(t, patience, func() error {
				if used := p.usedBy(slow); !maps.Equal(used, want) {
					return fmt.Errorf("used %v, want %v", used, want)
				}
				return nil
			})
		}
		var calls sync.WaitGroup
		var admitted atomic.Int64
		uploads := make([]*io.PipeWriter, streams)
		drip := func(text string) {
			for _, w := range uploads {
				must(io.WriteString(w, text))(t)
			}
			r := post("/bulk", threeRecords)
			r.headers["x-api-key"] = "ann"
			p.expect(200, r)
		}
		for i := range uploads {
			r := request{Client: overHTTP2, method: http.MethodPost, path: "/bulk", headers: slow}
			body, upload := io.Pipe()
			r.stream, uploads[i] = body, upload
			defer uploads[i].CloseWithError(context.Canceled)
			calls.Go(func() {
				defer body.Close() // so that a write fails if the call ends early
				if p.status(t.Context(), r) == http.StatusOK {
					admitted.Add(1)
				}
			})
			must(io.WriteString(uploads[i], `{"records": [`))(t) // one at a time, so that they share connections
		}
		for range 3 {
			drip("1," + blank[:2000])
		}
		drip("1]}")
		awaitUsage(map[string]int{"records": 0, "slots": streams})
		p.expect(429, request{headers: slow})

		for i, upload := range uploads {
			if i%10 == 0 {
				upload.CloseWithError(context.Canceled)
			} else {
				upload.Close()
			}
		}
		calls.Wait()
		ended := streams - streams/10
		if got := int(admitted.Load()); got != ended {
			t.Errorf("%d were admitted, want %d\n%v", got, ended, e.Stats("http."+p.Name+".downstream_"))
		}
		awaitUsage(map[string]int{"records": 4 * ended, "slots": 0})
	})
}

// forwardedIP is the attribute that lets one connection be any number of addresses.
const forwardedIP = `"ip": {"from": "header:x-forwarded-for", "hops": 2}`

// network is the i-th of endless addresses, no two of which count together.
func network(i int) string { return fmt.Sprintf("2001:db8:%x:%x::1", i>>16, i&0xffff) }

func from(address, key string) request {
	return request{headers: headers{"x-forwarded-for": address, "x-api-key": key}}
}

// crowd is how many clients a flood has, where their order does not matter.
const crowd = 32

// flood has clients make n GETs between them, and counts their statuses.
func (p *proxy) flood(clients, n int, nth func(i int) request) map[int]int {
	var mu sync.Mutex
	var calls sync.WaitGroup
	var next atomic.Int64
	statuses := map[int]int{}
	for range clients {
		calls.Go(func() {
			conn := bareConn{address: p.Address}
			defer conn.close()
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				var text strings.Builder
				for name, value := range nth(i - 1).headers {
					text.WriteString(name + ": " + value + "\r\n")
				}
				status, err := conn.exchange("GET / HTTP/1.1\r\nHost: api\r\n" + text.String() + "\r\n")
				if err != nil {
					p.t.Error(err)
					return
				}
				mu.Lock()
				statuses[status]++
				mu.Unlock()
			}
		})
	}
	calls.Wait()
	return statuses
}

func TestSoakInventedKeysAndAddresses(t *testing.T) {
	const policy = `{"name": "api", "memory_mb": 1,
		"attributes": {"key": "header:x-api-key", "org": "directory:org", ` + forwardedIP + `},
		"directory": {"key": "key", "lookup": {"cluster": "directory", "path": "/me", "timeout": "25s"}},
		"limits": [{"name": "org", "per": "org", "limit": 100, "window": "1h"}]}`
	n := scaled(2000, 200_000)
	each(t, func(t *testing.T, e *envoy) {
		var lookups atomic.Int64
		p := e.serveWithDirectory(t, policy, upstream(t, func(w http.ResponseWriter, r *http.Request) {
			lookups.Add(1)
			soakAPI(w, r)
		}), ok)
		p.flood(1, 100, func(int) request { return from(network(0), "spent.1") })
		p.expect(200, from(network(0), "acme.1"))

		// One /64 is one address, however many of its hosts call.
		got := p.flood(1, n, func(i int) request {
			return from(fmt.Sprintf("2001:db8::%x:%x", i>>16, i&0xffff), fmt.Sprint("invented", i))
		})
		if want := map[int]int{200: 60, 429: n - 60}; !maps.Equal(got, want) || lookups.Load() != 2+60 {
			t.Errorf("one address got %v, want %v, with %d lookups", got, want, lookups.Load())
		}
		got = p.flood(crowd, n, func(i int) request { return from(network(1+i), fmt.Sprint("another", i)) })
		if got[200] != n {
			t.Errorf("%d addresses got %v", n, got)
		}

		// The flooding address may look up no key, so these two are still cached.
		if left := p.expect(200, from(network(0), "acme.1")).Header.Get("RateLimit"); !strings.HasPrefix(left, `"org";r=9`) {
			t.Errorf("RateLimit: %s", left)
		}
		if by := p.expect(429, from(network(0), "spent.1")).json("violated-policies.0").Str; by != "org" {
			t.Errorf("refused by %q, want org", by)
		}
		p.expect(200, from(network(n+1), "newcomer.1"))
	})
}

// Callers that have used all they have are never forgotten, so enough of them fill the table.
func TestSoakAFullTable(t *testing.T) {
	const policy = `{"name": "api", "memory_mb": 1, "headers": [], "attributes": {"key": "header:x-api-key", ` + forwardedIP + `},
		"limits": [{"name": "address", "per": "ip", "limit": 1, "window": "1h", "overrides": {"when": {"key": true}, "limit": 3}},
		           {"name": "host", "per": ["ip", "host"], "when": {"key": false}, "limit": 1, "window": "1h"},
		           {"name": "method", "per": ["ip", "method"], "when": {"key": false}, "limit": 1, "window": "1h"},
		           {"name": "both", "per": ["ip", "method", "host"], "when": {"key": false}, "limit": 1, "window": "1h"}]}`
	n := scaled(15_000, 200_000)
	each(t, func(t *testing.T, e *envoy) {
		p := e.listen(t, rig.Listener{Plugins: []rig.Plugin{{Policy: policy}}})
		ann := from("192.0.2.1", "ann")
		p.expect(200, ann)
		p.expect(200, ann)
		stranger := func(i int) request { return from(network(i), "") }
		first := p.flood(crowd, n, stranger)
		t.Logf("%d callers got %v", n, first)
		if first[200] < 5000 || first[200]+first[429] != n || int(p.counter("full")) != first[429] {
			t.Errorf("got %v, and the table was full %d times", first, p.counter("full"))
		}
		if code := p.expect(429, stranger(n)).json("code").Str; code != "OVERLOADED" {
			t.Errorf("a newcomer got %s", code)
		}
		if again := p.flood(crowd, 2000, stranger); again[429] != 2000 {
			t.Errorf("callers who had nothing left got %v", again)
		}
		p.expect(200, ann)
		p.expect(429, ann)

		e.Clock.Set(newYear.Add(time.Hour))
		if later := p.flood(crowd, 2000, func(i int) request { return stranger(n + i) }); later[200] != 2000 {
			t.Errorf("once the counts had lapsed, newcomers got %v", later)
		}
	})
}
