//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"penstock/e2e/rig"
)

// localRateLimit is Envoy's own limiter, with one bucket for everyone.
func localRateLimit(_ *stage, r *row) error {
	r.listener.Before = []string{fmt.Sprintf(`
name: local_ratelimit
typed_config:
  "@type": type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit
  stat_prefix: local
  token_bucket: {max_tokens: %d, tokens_per_fill: %[1]d, fill_interval: 60s}
  filter_enabled: {default_value: {numerator: 100}}
  filter_enforced: {default_value: {numerator: 100}}
  enable_x_ratelimit_headers: DRAFT_VERSION_03
`, plenty)}
	return nil
}

// peerVariable names a binary of github.com/envoyproxy/ratelimit.
const peerVariable = "RATELIMIT"

// peerFilter waits long and then refuses, so that no failure passes for a cheap request.
const peerFilter = `
name: ratelimit
typed_config:
  "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
  domain: bench
  timeout: 5s
  failure_mode_deny: true
  enable_x_ratelimit_headers: DRAFT_VERSION_03
  rate_limit_service: {transport_api_version: V3, grpc_service: {envoy_grpc: {cluster_name: peer}}}
`

// peer is that service with Redis, on the same three limits.
func peer(binary string) setUp {
	return func(s *stage, r *row) error {
		limits := "{domain: bench, descriptors: [" + list(len(callerHeaders), func(i int) string {
			return fmt.Sprintf("{key: %s, rate_limit: {unit: day, requests_per_unit: %d}}", scopeNames[i][0], plenty)
		}) + "]}"
		folder := filepath.Join(s.dir, "peer", "config")
		if err := cmp.Or(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "bench.yaml"), []byte(limits), 0o600)); err != nil {
			return err
		}
		redis, redisAddress, err := s.redis()
		if err != nil {
			return err
		}
		service, address, err := s.serve(func(port string) *exec.Cmd {
			cmd := rig.Command(s.allCPUs, binary)
			// By default it listens on every interface and sends to a statsd.
			cmd.Env = []string{
				"HOST=127.0.0.1", "PORT=0", "DEBUG_HOST=127.0.0.1", "DEBUG_PORT=0", "GRPC_HOST=127.0.0.1", "GRPC_PORT=" + port,
				"USE_STATSD=false", "DISABLE_STATS=true", "RUNTIME_ROOT=" + s.dir, "RUNTIME_SUBDIRECTORY=peer", "RUNTIME_WATCH_ROOT=false",
				"REDIS_SOCKET_TYPE=tcp", "REDIS_URL=" + redisAddress,
				"REDIS_PIPELINE_WINDOW=150us", // as its manual advises
			}
			return cmd
		})
		r.helpers = []*rig.Process{service, redis}
		r.listener.Before = []string{peerFilter}
		r.listener.Clusters["peer"] = rig.Cluster{Address: address, HTTP2: true}
		r.listener.Route = "rate_limits: [" + list(len(callerHeaders), func(i int) string {
			return fmt.Sprintf("{actions: [{request_headers: {header_name: %s, descriptor_key: %s}}]}", callerHeaders[i].Name, scopeNames[i][0])
		}) + "]"
		return err
	}
}
