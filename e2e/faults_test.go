//go:build e2e

package e2e

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"penstock/internal/ledger/store/valkeytest"
)

// lossyLink stands between the proxies and a ledger's replicas, which it
// calls in turn. While it is faulty it loses some replies, and repeats some messages.
type lossyLink struct {
	ledger *httputil.ReverseProxy
	faulty atomic.Bool
	calls  atomic.Int64
}

func newLossyLink(replicas []*ledger) *lossyLink {
	var turn atomic.Int64
	ledger := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: replicas[int(turn.Add(1))%len(replicas)].address})
	}}
	ledger.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusServiceUnavailable) }
	return &lossyLink{ledger: ledger}
}

func (l *lossyLink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	send := func(w http.ResponseWriter) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		l.ledger.ServeHTTP(w, r)
	}
	switch fate := l.calls.Add(1) % 20; {
	case !l.faulty.Load() || fate > 2:
		send(w)
	case fate == 0:
		send(httptest.NewRecorder())
		panic(http.ErrAbortHandler)
	case fate == 1:
		send(httptest.NewRecorder())
		send(w)
	default:
		send(httptest.NewRecorder())
		<-r.Context().Done()
	}
}

// Under load and every fault but a proxy's death, the ledger ends up with just
// what the callers were admitted for.
func TestFleetCountsOnceThroughFaults(t *testing.T) {
	modes := []struct {
		name, onFailure string
		slack           int
	}{{"refuse", "refuse", 0}, {"local", "local", 0}, {"slack", "local", 1}}
	for _, mode := range modes {
		t.Run(mode.name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, s storage) { countsOnce(t, s, mode.onFailure, mode.slack) })
		})
	}
	t.Run("two replicas on a cluster", func(t *testing.T) { countsOnce(t, inValkey(valkeytest.Cluster(t)), "local", 0) })
}

func countsOnce(t *testing.T, s storage, onFailure string, slack int) {
	l := startLedger(t, s, nil)
	replicas := []*ledger{l}
	if s.valkey != nil && len(s.valkey.Nodes) > 1 {
		replicas = append(replicas, startLedger(t, s, nil))
	}
	link := newLossyLink(replicas)
	policy := func(limit int) string { return fleetPolicy(onFailure, "250ms", monthly(limit, slack)) }
	f := serveFleet(t, twoEnvoys(t), policy(1_000_000), ok, upstream(t, link.ServeHTTP))
	stop := f.load(t, "ann")

	moment := func() { time.Sleep(100*time.Millisecond + rand.N(300*time.Millisecond)) }
	link.faulty.Store(true)
	for round := range 2 {
		moment()
		l.Kill()
		f[round].reload(policy(2_000_000)) // with usage that is not yet handed in
		l.start()
		moment()
	}
	check(t, l.Signal(syscall.SIGSTOP))
	time.Sleep(600 * time.Millisecond)
	check(t, l.Signal(syscall.SIGCONT))
	if moment(); s.valkey != nil {
		for _, node := range s.valkey.Nodes {
			node.Kill()
			node.Start()
		}
	}
	moment()
	link.faulty.Store(false)

	admitted := stop()
	if admitted == 0 || f[0].counter("ledger.failed") == 0 {
		t.Fatalf("admitted %d with %d failures: the faults were not put to the test", admitted, f[0].counter("ledger.failed"))
	}
	l.awaitUsed(f[0], "ann", admitted)
	t.Logf("%d admitted, %d calls to the ledger, %d failed", admitted, link.calls.Load(), f[0].counter("ledger.failed")+f[1].counter("ledger.failed"))
}

// load calls each proxy until stop, which says how many calls were admitted.
func (f fleet) load(t *testing.T, key string) (stop func() int) {
	var admitted atomic.Int64
	var stopped atomic.Bool
	var callers sync.WaitGroup
	for i := range 4 * len(f) {
		callers.Go(func() {
			for ; !stopped.Load(); time.Sleep(5 * time.Millisecond) {
				got, err := f[i%len(f)].try(as(key))
				switch {
				case err != nil:
					t.Error(err)
					return
				case got.StatusCode == http.StatusOK:
					admitted.Add(1)
				case got.json("code").Str != "OVERLOADED":
					t.Errorf("got %d: %s", got.StatusCode, got.body)
					return
				}
			}
		})
	}
	stop = func() int {
		stopped.Store(true)
		callers.Wait()
		return int(admitted.Load())
	}
	t.Cleanup(func() { stop() })
	return stop
}
