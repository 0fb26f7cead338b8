//go:build e2e

package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
)

const (
	tokenHeader = "X-Token"
	signingKey  = "a key that signs only these tests"
)

var base64URL = base64.RawURLEncoding.EncodeToString

// jwtAuthn is a filter that verifies what sign makes, if a request has it in tokenHeader.
var jwtAuthn = `
name: envoy.filters.http.jwt_authn
typed_config:
  "@type": type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
  providers:
    tests:
      from_headers: [{name: ` + tokenHeader + `}]
      payload_in_metadata: payload
      local_jwks:
        inline_string: '{"keys": [{"kty": "oct", "alg": "HS256", "k": "` + base64URL([]byte(signingKey)) + `"}]}'
  rules:
  - match: {prefix: /}
    requires: {requires_any: {requirements: [{provider_name: tests}, {allow_missing: {}}]}}
`

// sign makes a JWT of claims.
func sign(claims []byte) string {
	signed := base64URL([]byte(`{"alg":"HS256"}`)) + "." + base64URL(claims)
	mac := hmac.New(sha256.New, []byte(signingKey))
	mac.Write([]byte(signed))
	return signed + "." + base64URL(mac.Sum(nil))
}
