package store

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/valkey-io/valkey-go"
)

// valkeyOptions reads the client library's form of URL, with more parameters
// for Sentinel's credentials and for certificates.
func valkeyOptions(raw string) (valkey.ClientOption, error) {
	o, err := valkey.ParseURL(raw)
	u, _ := url.Parse(raw)
	if err != nil {
		// The library's message quotes the URL.
		return o, errors.New("the Valkey URL is not of the form valkey[s]://[USER:PASSWORD@]HOST[:PORT][/DB][?OPTIONS]")
	}
	query := u.Query()
	// Proxies repeat their messages and have their own timeout, so fail at once.
	o.DisableRetry, o.DisableCache = true, true
	o.Sentinel.Username = query.Get("sentinel_username")
	o.Sentinel.Password = cmp.Or(query.Get("sentinel_password"), o.Password)
	o.Sentinel.TLSConfig = o.TLSConfig
	if o.TLSConfig != nil {
		return o, loadCertificates(o.TLSConfig, query)
	}
	if query.Has("ca_file") || query.Has("cert_file") {
		return o, errors.New("the Valkey URL names a certificate but does not use TLS: start it with valkeys://")
	}
	return o, nil
}

func loadCertificates(c *tls.Config, query url.Values) error {
	if path := query.Get("ca_file"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("ca_file: %w", err)
		}
		if c.RootCAs = x509.NewCertPool(); !c.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ca_file: %s holds no PEM certificate", path)
		}
	}
	if path := query.Get("cert_file"); path != "" {
		pair, err := tls.LoadX509KeyPair(path, cmp.Or(query.Get("key_file"), path))
		if err != nil {
			return fmt.Errorf("cert_file: %w", err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return nil
}
