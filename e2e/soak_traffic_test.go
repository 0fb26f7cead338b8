//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"penstock/e2e/rig"
)

// call is a kind of request, and what it comes to if it is admitted.
type call struct {
	request
	manner          manner
	status, records int
}

// manner is how a client makes a call.
type manner int

const (
	singly manner = iota
	bare          // burstSize times on a bare connection, which costs the test little
	chunked
	leaving  // at the response's headers
	quitting // as soon as it has written, so that it never learns the verdict
	invented // with a key that the directory does not know
)

const burstSize = 20

var overHTTP2 = rig.Client{HTTP2: true}

// script is one organization's 1,000 requests. The mixed ones come first, in any
// order, and half of them fit its limit. The rest are a flood of refusals.
var script = slices.Concat(mixed, times(35, call{manner: bare, status: 200}))

var mixed = slices.Concat(
	times(12, call{manner: bare, status: 200}),
	times(20, call{request: request{Client: overHTTP2, path: "/things/7"}, status: 200}),
	times(8, call{request: request{Client: overHTTP2, method: "POST", path: "/bulk", body: sixRecords}, status: 200, records: 6}),
	times(4, call{request: post("/bulk", threeRecords), status: 200, records: 3}),
	times(2, call{request: post("/bulk", threeRecords), manner: chunked, status: 200, records: 3}),
	times(2, call{request: post("/bulk", `{"records": [`), status: 400}),
	times(6, call{request: request{path: "/things"}, status: 200, records: 5}),
	times(4, call{request: request{Client: overHTTP2, path: "/things"}, status: 200, records: 5}),
	times(2, call{request: request{path: "/broken"}, status: 502}),
	times(2, call{request: request{path: "/endless"}, manner: leaving, status: 200}),
	times(4, call{request: request{Client: overHTTP2, path: "/endless"}, manner: leaving, status: 200}),
	times(1, call{request: request{method: "GET", path: "/endless"}, manner: quitting}),
	times(1, call{request: post("/bulk", `{"records": [`), manner: quitting}),
	times(4, call{request: request{path: "/things/7"}, manner: invented, status: 200}),
)

func times(n int, c call) []call { return slices.Repeat([]call{c}, n) }

// tally counts requests by how they ended.
type tally struct{ admitted, refused, invalid, quit int }

// visit is one organization playing the script on one lane, and the model of
// what it has used.
type visit struct {
	lane   *lane
	number int

	mu      sync.Mutex
	tally   tally
	callers [3]account // its two keys, and its address, for the invented ones
}

type account struct{ sent, charged, refunded, records int }

const byAddress = 2

func (v *visit) caller(i int) headers {
	if i == byAddress {
		return headers{"x-forwarded-for": fmt.Sprintf("10.%d.%d.%d", byte(v.number>>16), byte(v.number>>8), byte(v.number))}
	}
	return headers{"x-api-key": fmt.Sprintf("org%d.%d", v.number, i)}
}

// note enters an answer in the model.
func (v *visit) note(c *call, caller, status int) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	a := &v.callers[caller]
	a.sent++
	switch status {
	case http.StatusTooManyRequests:
		v.tally.refused++
		return nil
	case c.status:
	default:
		return fmt.Errorf("got %d, want %d or 429", status, c.status)
	}
	a.charged, a.records = a.charged+1, a.records+c.records
	if status >= 500 {
		a.refunded++
	}
	if status == http.StatusBadRequest {
		v.tally.invalid++
	} else {
		v.tally.admitted++
	}
	return nil
}

// audit compares the answers with the limit, and the filter's counts with the answers.
func (v *visit) audit() {
	l, keys := v.lane, v.callers[:byAddress]
	sent, charged := keys[0].sent+keys[1].sent, keys[0].charged+keys[1].charged
	if least, most := min(sent, orgLimit), orgLimit+orgLimit*l.slack/100; charged < least || charged > most {
		l.t.Errorf("%s: org%d had %d of %d requests admitted, want %d to %d", l.name, v.number, charged, sent, least, most)
	}
	for i, a := range v.callers {
		want := [...]int{charged, a.charged - a.refunded, a.records}
		if i == byAddress {
			want[0] = a.sent
		}
		l.shortly(func() error {
			l.total.admitted++
			used := l.usedBy(v.caller(i))
			if got := [...]int{used["org"], used["key"], used["records"]}; got != want {
				return fmt.Errorf("%v has used %v of org, key and records, want %v", v.caller(i), got, want)
			}
			return nil
		})
	}
	l.total = tally{l.total.admitted + v.tally.admitted, l.total.refused + v.tally.refused, l.total.invalid + v.tally.invalid, l.total.quit + v.tally.quit}
}

// errand is one call of a visit.
type errand struct {
	*visit
	*call
	step int
}

// traffic deals visits' calls out to clients, who keep their connections.
type traffic struct {
	t       *testing.T
	lanes   []*lane // a lane is here as often as its share of the visits
	random  *rand.Rand
	errands chan errand
	pending sync.WaitGroup

	visits, sent int
}

func newTraffic(t *testing.T, lanes []*lane) *traffic {
	const clients = 64
	load := &traffic{t: t, random: rand.New(rand.NewPCG(1, 2)), errands: make(chan errand)}
	load.lanes = append(slices.Clone(lanes), slices.Repeat(lanes[:1], 7)...)
	for range clients {
		go load.client()
	}
	t.Cleanup(func() { close(load.errands) })
	return load
}

// run reloads a lane while it has all the visits, and plays on until goal
// requests have been sent in all.
func (load *traffic) run(goal int, reloaded *lane) (visits []*visit) {
	var done atomic.Bool
	underWay := make(chan struct{})
	begun := sync.OnceFunc(func() { close(underWay) })
	load.pending.Go(func() {
		for more := true; more; more = (load.sent < goal || !done.Load()) && !load.t.Failed() {
			v := &visit{lane: reloaded, number: load.visits}
			if done.Load() {
				v.lane = load.lanes[load.visits%len(load.lanes)]
			}
			visits, load.visits = append(visits, v), load.visits+1
			order := load.random.Perm(len(mixed))
			for step := range script {
				if step < len(order) {
					step = order[step]
				}
				load.pending.Add(1)
				load.errands <- errand{v, &script[step], step}
				if load.sent++; script[step].manner == bare {
					load.sent += burstSize - 1
					begun()
				}
			}
		}
	})
	defer load.pending.Wait()
	defer done.Store(true)
	<-underWay
	reloaded.reloadAnew()
	done.Store(true)
	load.pending.Wait()
	return visits
}

func (load *traffic) client() {
	conns := map[*lane]*bareConn{}
	for e := range load.errands {
		if conns[e.lane] == nil {
			conns[e.lane] = &bareConn{address: e.lane.Address}
		}
		if err := e.perform(conns[e.lane]); err != nil {
			load.t.Errorf("%s: org%d: %+v: %v", e.lane.name, e.number, *e.call, err)
		}
		load.pending.Done()
	}
	for _, conn := range conns {
		conn.close()
	}
}

func (e errand) perform(conn *bareConn) error {
	caller, r := e.step%2, e.request
	r.headers = e.caller(caller)
	switch e.manner {
	case bare:
		return e.burst(conn, caller)
	case quitting:
		return e.quit()
	case chunked:
		r.stream = strings.NewReader(r.body)
	case invented:
		caller, r.headers = byAddress, e.caller(byAddress)
		r.headers["x-api-key"] = fmt.Sprintf("invented-%d-%d", e.number, e.step)
	case singly, leaving:
	}
	ctx, cancel := context.WithTimeout(context.Background(), 4*patience)
	defer cancel()
	got, err := e.lane.open(ctx, r)
	if err != nil {
		return err
	}
	defer got.Body.Close()
	if e.manner != leaving || got.StatusCode != e.status {
		if _, err := io.Copy(io.Discard, got.Body); err != nil {
			return err
		}
	}
	return e.note(e.call, caller, got.StatusCode)
}

func (e errand) burst(conn *bareConn, caller int) error {
	get := "GET /things/7 HTTP/1.1\r\nHost: api\r\nX-Api-Key: " + e.caller(caller)["x-api-key"] + "\r\n\r\n"
	for range burstSize { // not pipelined: Envoy hangs up once a few of its own replies are queued
		status, err := conn.exchange(get)
		if err == nil {
			err = e.note(e.call, caller, status)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// quit leaves in the midst of a lookup, a call to the ledger or an upload.
func (e errand) quit() error {
	conn, err := net.Dial("tcp", e.lane.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	e.mu.Lock()
	e.tally.quit++
	e.mu.Unlock()
	_, err = fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: api\r\nX-Api-Key: quitters.%d\r\nContent-Length: %d\r\n\r\n%s",
		e.method, e.path, e.number, 2*len(e.body), e.body)
	time.Sleep(rand.N(2 * time.Millisecond))
	return err
}
