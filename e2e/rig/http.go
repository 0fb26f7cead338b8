//go:build linux

package rig

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
)

// Client says how to call a proxy.
type Client struct {
	HTTP2 bool
	// From is the address that Envoy is told, by PROXY protocol, that the
	// loopback connection comes from.
	From netip.Addr
}

// Transport makes connections of that kind. It adds no Accept-Encoding.
func (c Client) Transport() *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(!c.HTTP2)
	protocols.SetUnencryptedHTTP2(c.HTTP2)
	return &http.Transport{
		Protocols:             &protocols,
		DialContext:           c.dial,
		DisableCompression:    true,
		MaxIdleConnsPerHost:   1000,
		ExpectContinueTimeout: patience,
	}
}

func (c Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil || !c.From.IsValid() {
		return conn, err
	}
	family, to := "TCP4", "127.0.0.1"
	if c.From.Is6() {
		family, to = "TCP6", "::1"
	}
	_, err = fmt.Fprintf(conn, "PROXY %s %s %s 40000 80\r\n", family, c.From, to)
	return conn, err
}

// Upstream is a loopback server of HTTP/1.1 and HTTP/2, without TLS.
type Upstream struct {
	Address string
	server  *httptest.Server
}

// Serve starts an Upstream.
func Serve(handler http.Handler) *Upstream {
	server := httptest.NewUnstartedServer(handler)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Config.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 20_000} // or it resets a crowd's streams
	server.Start()
	return &Upstream{Address: server.Listener.Addr().String(), server: server}
}

// Close drops every connection, without waiting for handlers.
func (u *Upstream) Close() { _ = u.server.Config.Close() }
