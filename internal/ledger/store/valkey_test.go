//go:build e2e

package store

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"

	"penstock/internal/ledger/store/valkeytest"
)

func TestValkey(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *valkeytest.Deployment{
		"single": valkeytest.Volatile, "guarded": valkeytest.Guarded, "sentinel": valkeytest.Sentinel, "cluster": valkeytest.Cluster,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			suite(t, openValkey(t, start(t).URL))
		})
	}
}

func TestValkeyLeavesAnUnknownFormatUntouched(t *testing.T) {
	server := valkeytest.Volatile(t)
	node := server.Nodes[0]
	node.Do("SET " + formatKey + " 2")
	_, err := OpenValkey(t.Context(), server.URL)
	refused(t, err, `in format "2"`)
	if format, size := node.Do("GET "+formatKey), node.Do("DBSIZE"); format != "2" || size != ":1" {
		t.Errorf("the server now has format %s and size %s", format, size)
	}
}

func TestValkeyRefusesAWrongPasswordOrCertificate(t *testing.T) {
	url := valkeytest.TLS(t).URL
	_, err := OpenValkey(t.Context(), strings.Replace(url, "open", "hunter2", 1))
	if refused(t, err, "WRONGPASS"); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error %q holds the password", err)
	}
	untrusted, _, _ := strings.Cut(url, "?")
	_, err = OpenValkey(t.Context(), untrusted)
	refused(t, err, "certificate")
	_, err = OpenValkey(t.Context(), strings.Replace(valkeytest.Guarded(t).URL, "finders-own", "hunter2", 1))
	refused(t, err, "WRONGPASS")
}

func TestValkeyRefusesAServerThatWouldEvictCounts(t *testing.T) {
	server := valkeytest.Volatile(t)
	node := server.Nodes[0]
	for _, harmless := range []string{"maxmemory-policy allkeys-lru", "maxmemory-policy volatile-lru maxmemory 1gb"} {
		node.Do("CONFIG SET " + harmless)
		openValkey(t, server.URL)
	}
	node.Do("CONFIG SET maxmemory-policy allkeys-lru")
	_, err := OpenValkey(t.Context(), server.URL)
	refused(t, err, "set its maxmemory-policy to noeviction")
}

func TestAFullValkeyTakesNoPartOfACommitAndCanBeSwept(t *testing.T) {
	server := valkeytest.Volatile(t)
	old := []Write{{Key: "a", Value: []byte("old"), Expires: 1}, {Key: "b", Value: []byte("old"), Expires: 1}}
	must(t, openValkey(t, server.URL).Commit(t.Context(), "api", nil, old[:1]))
	full := openValkey(t, server.URL)
	must(t, full.Commit(t.Context(), "api", nil, old[1:]))
	server.Nodes[0].Do("CONFIG SET maxmemory 1")

	refused(t, full.Commit(t.Context(), "api", nil, []Write{{Key: "a", Value: []byte("new")}, {Key: "b"}}), "OOM")
	restarted := openValkey(t, server.URL)
	if got := get(t, restarted, "api", "a") + get(t, restarted, "api", "b"); got != "oldold" {
		t.Errorf("after a refused commit the values are %q", got)
	}
	if n, err := restarted.Sweep(t.Context(), "api", 1, 10); n != 2 || err != nil {
		t.Errorf("swept %d, %v; want 2", n, err)
	}
}

// As with a managed service's endpoint, which leaves old connections open.
func TestValkeyFollowsItsAddressToANewPrimary(t *testing.T) {
	old, promoted := valkeytest.Volatile(t).Nodes[0], valkeytest.Volatile(t).Nodes[0]
	var primary atomic.Pointer[valkeytest.Node]
	primary.Store(old)
	options, err := valkeyOptions("valkey://" + old.Addr())
	must(t, err)
	options.DialCtxFn = func(ctx context.Context, _ string, d *net.Dialer, _ *tls.Config) (net.Conn, error) {
		return d.DialContext(ctx, "tcp", primary.Load().Addr())
	}
	client, err := valkey.NewClient(options)
	must(t, err)
	defer client.Close()
	s := &Valkey{client: client}
	must(t, write(t, s, "before"))

	primary.Store(promoted)
	old.Do("REPLICAOF " + strings.Replace(promoted.Addr(), ":", " ", 1))
	awaitWrite(t, s, "after")
	if got := promoted.Do("HGET penstock:{api}:values after"); got != "v" {
		t.Errorf("the new primary has %q", got)
	}
}

func write(t *testing.T, s Store, key string) error {
	return s.Commit(t.Context(), "api", nil, []Write{{Key: key, Value: []byte("v")}})
}

func awaitWrite(t *testing.T, s Store, key string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); write(t, s, key) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(write(t, s, key))
		}
	}
}

func TestValkeyCarriesOn(t *testing.T) {
	restart := func(d *valkeytest.Deployment) { d.Nodes[0].Kill(); d.Nodes[0].Start() }
	for name, c := range map[string]struct {
		start func(testing.TB) *valkeytest.Deployment
		fault func(*valkeytest.Deployment)
		kept  string
	}{
		"after a restart":       {valkeytest.Single, restart, "v"},
		"after losing its data": {valkeytest.Volatile, restart, ""},
		"after a failover": {valkeytest.Sentinel, func(d *valkeytest.Deployment) {
			d.Nodes[1].Await("HGET penstock:{api}:values before", "v")
			d.Nodes[0].Kill()
		}, "v"},
		"after its slot has moved": {valkeytest.Cluster, func(d *valkeytest.Deployment) { d.Move(keysOf("api")) }, "v"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			deployment := c.start(t)
			s := openValkey(t, deployment.URL)
			must(t, write(t, s, "before"))
			c.fault(deployment)
			awaitWrite(t, s, "after")
			if got := get(t, s, "api", "before"); got != c.kept {
				t.Errorf("got %q, want %q", got, c.kept)
			}
			if names, err := s.Policies(t.Context()); err != nil || !slices.Equal(names, []string{"api"}) {
				t.Errorf("got policies %q, %v; want api", names, err)
			}
		})
	}
}

func openValkey(t testing.TB, url string) *Valkey {
	t.Helper()
	s, err := OpenValkey(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}
