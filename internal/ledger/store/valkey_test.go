//go:build e2e

package store

import (
	"slices"
	"strings"
	"testing"
	"time"

	"penstock/internal/ledger/store/valkeytest"
)

func TestValkey(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *valkeytest.Deployment{
		"single": valkeytest.Volatile, "tls": valkeytest.TLS, "sentinel": valkeytest.Sentinel, "cluster": valkeytest.Cluster,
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
			for d.Nodes[1].Do("HGET penstock:{api}:values before") != "v" {
				time.Sleep(10 * time.Millisecond)
			}
			d.Nodes[0].Kill()
		}, "v"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			deployment := c.start(t)
			s := openValkey(t, deployment.URL)
			write := func(key string) error {
				return s.Commit(t.Context(), "api", nil, []Write{{Key: key, Value: []byte("v")}})
			}
			must(t, write("before"))
			c.fault(deployment)
			for deadline := time.Now().Add(30 * time.Second); write("after") != nil; time.Sleep(50 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal(write("after"))
				}
			}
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
