//go:build linux

package rig

import "net/http"

// FlushLogs makes Envoy write the access-log lines that it holds, which it
// otherwise does every ten seconds.
func (e *Envoy) FlushLogs() { _, _ = e.call(http.MethodPost, "/reopen_logs") }
