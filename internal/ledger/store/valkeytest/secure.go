package valkeytest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// Password is what the servers that TLS and Guarded start require.
const Password = "open/sesame#1"

// TLS starts one server that wants TLS and Password.
func TLS(t testing.TB) *Deployment {
	port, cert := freePort(t), certificate(t, "127.0.0.1")
	file := save(t, cert)
	n := start(t, append(tlsSettings(port, file, file), "tls-auth-clients no", "requirepass "+Password)...)
	u := url.URL{Scheme: "valkeys", User: url.UserPassword("", Password), Host: "127.0.0.1:" + port, RawQuery: "ca_file=" + url.QueryEscape(file)}
	return &Deployment{u.String(), []*Node{n}}
}

// Guarded starts a primary and a Sentinel. Each has a user and password of its
// own and a certificate for its own name alone, and wants a client's certificate.
func Guarded(t testing.TB) *Deployment {
	primaryCert, sentinelCert, clientCert := certificate(t, "127.0.0.1"), certificate(t, "localhost"), certificate(t, "ledger")
	trusted := save(t, slices.Concat(primaryCert, sentinelCert, clientCert))
	primaryPort, sentinelPort := freePort(t), freePort(t)
	primary := start(t, append(tlsSettings(primaryPort, save(t, primaryCert), trusted),
		"requirepass unused", "user ledger on >"+Password+" ~penstock:* +@all -@dangerous +role +info")...)
	start(t, append(tlsSettings(sentinelPort, save(t, sentinelCert), trusted), "tls-replication yes",
		"requirepass unused", "user finder on >finders-own allchannels +@all",
		"sentinel monitor ledger 127.0.0.1 "+primaryPort+" 1", "sentinel auth-pass ledger unused")...)
	query := url.Values{
		"master_set": {"ledger"}, "sentinel_username": {"finder"}, "sentinel_password": {"finders-own"},
		"ca_file": {trusted}, "cert_file": {save(t, clientCert)},
	}
	u := url.URL{Scheme: "valkeys", User: url.UserPassword("ledger", Password), Host: "localhost:" + sentinelPort, RawQuery: query.Encode()}
	return &Deployment{u.String(), []*Node{primary}}
}

func tlsSettings(port, own, trusted string) []string {
	return []string{"tls-port " + port, "tls-cert-file " + own, "tls-key-file " + own, "tls-ca-cert-file " + trusted}
}

// certificate returns one that is self-signed for a host, and its key, in PEM.
func certificate(t testing.TB, host string) []byte {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}, NotAfter: time.Now().Add(time.Hour), DNSNames: []string{host}}
	if ip := net.ParseIP(host); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
}

func save(t testing.TB, text []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	check(t, os.WriteFile(path, text, 0o600))
	return path
}
