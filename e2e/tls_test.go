//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"penstock/e2e/rig"
)

// selfSigned makes a certificate for localhost and a workload, and its key, in PEM.
func selfSigned(t *testing.T, workload string) (certificate, key string) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: workload}, DNSNames: []string{"localhost"},
		URIs:      []*url.URL{{Scheme: "spiffe", Host: "example.com", Path: "/" + workload}},
		NotBefore: time.Unix(0, 0), NotAfter: newYear.AddDate(100, 0, 0),
		IsCA: true, BasicConstraintsValid: true,
	}
	signed := must(x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private))(t)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))(t)}))
}

func TestCountingByPeerCertificate(t *testing.T) {
	server, serverKey := selfSigned(t, "api")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(server))
	clients, trusted := map[string]*tls.Config{}, ""
	for _, workload := range []string{"billing", "search"} {
		certificate, key := selfSigned(t, workload)
		trusted += certificate
		pair := must(tls.X509KeyPair([]byte(certificate), []byte(key)))(t)
		clients[workload] = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots, ServerName: "localhost"}
	}
	each(t, func(t *testing.T, e *envoy) {
		p := e.listen(t, rig.Listener{
			Plugins: []rig.Plugin{{Policy: `{"name": "api", "limits": [{"name": "peer", "per": "mtls", "limit": 1, "window": "1h",
				"overrides": {"when": {"mtls": "spiffe://example.com/search"}, "limit": 2}}]}`}},
			TLS: fmt.Sprintf(`{name: tls, typed_config: {
				"@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext,
				require_client_certificate: true,
				common_tls_context: {validation_context: {trusted_ca: {inline_string: %q}},
					tls_certificates: [{certificate_chain: {inline_string: %q}, private_key: {inline_string: %q}}]}}}`, trusted, server, serverKey),
		})
		for workload, statuses := range map[string][]int{"billing": {200, 429}, "search": {200, 200, 429}} {
			client := http.Client{Transport: &http.Transport{TLSClientConfig: clients[workload], DisableKeepAlives: true}}
			for i, want := range statuses {
				got := must(client.Get("https://" + p.Address))(t)
				got.Body.Close()
				if got.StatusCode != want {
					t.Errorf("%s, call %d: got %d, want %d", workload, i+1, got.StatusCode, want)
				}
			}
		}
	})
}

// On HTTP/3, Envoy never calls a plugin's log callback.
func TestSlotsComeBackOnHTTP3(t *testing.T) {
	certificate, key := selfSigned(t, "api")
	template := string(must(os.ReadFile("testdata/http3.yaml"))(t))
	eachRelease(t, func(t *testing.T, r *release) {
		api, arrived := hanging()
		_, apiPort, _ := net.SplitHostPort(upstream(t, api))
		_, quicPort, _ := net.SplitHostPort(must(rig.FreeAddress())(t))
		values := map[string]string{
			"API_PORT": apiPort, "QUIC_PORT": quicPort, "MODULE": modulePath, "POLICY": oneSlot, "CERTIFICATE": certificate, "KEY": key,
		}
		bootstrap := filepath.Join(t.TempDir(), "envoy.yaml")
		check(t, os.WriteFile(bootstrap, []byte(os.Expand(template, func(name string) string { return strconv.Quote(values[name]) })), 0o600))
		e := r.start(t, rig.Options{Bootstrap: bootstrap})

		p := e.static(t, "front")
		p.expect(200, as("ann"))
		abort := p.hold(arrived)
		p.expect(429, as("ann"))
		abort()
		check(t, e.Await("the abort to cross QUIC", func() bool { return e.Stats("http.quic.")["downstream_rq_active"] == 0 }))
		p.expect(200, as("ann"))
		if got := e.Stats("http.quic.")["downstream_rq_http3_total"]; got != 4 {
			t.Errorf("%d requests came over HTTP/3, want 4", got)
		}
	})
}
