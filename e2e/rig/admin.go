//go:build linux

package rig

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// The admin interface closes idle connections when the clock jumps.
var adminClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}

// Admin gets a page of the admin interface.
func (e *Envoy) Admin(path string) (string, error) { return e.call(http.MethodGet, path) }

func (e *Envoy) call(method, path string) (string, error) {
	request, err := http.NewRequest(method, "http://"+e.admin+path, nil)
	if err != nil {
		return "", err
	}
	response, err := adminClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("admin %s: %s", path, response.Status)
	}
	return string(page), err
}

// Stats gives the counters and gauges whose names start with prefix, by the
// rest of their names. It is empty if Envoy does not answer.
func (e *Envoy) Stats(prefix string) map[string]int64 {
	stats := map[string]int64{}
	page, _ := e.Admin("/stats?filter=" + url.QueryEscape("^"+regexp.QuoteMeta(prefix)))
	for line := range strings.Lines(page) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			stats[strings.TrimPrefix(name, prefix)] = n
		}
	}
	return stats
}

// Heap is how many bytes Envoy has allocated. That counts shared data and
// buffers, but not a module's own memory, which Memory does.
func (e *Envoy) Heap() (int64, error) {
	page, err := e.Admin("/memory")
	return gjson.Get(page, "allocated").Int(), err
}

// Address is where a listener is bound, or "" if it is not active.
func (e *Envoy) Address(listener string) string {
	page, _ := e.Admin("/listeners")
	for line := range strings.Lines(page) {
		if address, ok := strings.CutPrefix(line, listener+"::"); ok {
			return strings.TrimSpace(address)
		}
	}
	return ""
}
