//go:build e2e

package e2e

import (
	"net"
	"strings"
	"testing"

	"penstock/e2e/rig"
)

// Envoy sends properties and claims without their types.
func TestPropertiesAndAProvidersClaims(t *testing.T) {
	const policy = `{"name": "api",
		"attributes": {
			"protocol": "property:request.protocol",
			"port": {"from": "property:destination.port", "type": "number"},
			"user": {"from": "jwt:sub", "provider": "auth.example.com"},
			"quota": {"from": "jwt:plan.quota", "provider": "auth.example.com", "type": "number"},
			"roles": {"property": ["metadata", "filter_metadata", "envoy.filters.http.jwt_authn", "auth.example.com", "roles"]},
			"elsewhere": "jwt:sub"},
		"limits": {"name": "user", "per": "user", "limit": {"from": "quota", "default": 1}, "window": "1h"},
		"headers": {"fields": {"x-seen": "${protocol} ${port} ${user} ${limit} ${roles} <${elsewhere}>"}}}`
	provider := strings.Replace(jwtAuthn, "payload_in_metadata: payload", "payload_in_metadata: auth.example.com", 1)
	each(t, func(t *testing.T, e *envoy) {
		p := e.listen(t, rig.Listener{Before: []string{provider}, Plugins: []rig.Plugin{{Policy: policy}}})
		token := sign([]byte(`{"sub": "ann", "plan": {"quota": 250}, "roles": ["read", "write"]}`))
		_, port, _ := net.SplitHostPort(p.Address)
		got := p.expect(200, request{headers: headers{tokenHeader: token}}).Header.Get("X-Seen")
		if want := "HTTP/1.1 " + port + " ann 250 read,write <>"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
