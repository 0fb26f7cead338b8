package harness

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"penstock/internal/ledger"
)

// Parts of a policy that make a price wait, in every combination that a seed picks.
var (
	someOperations = []string{
		`{"name": "empty", "match": "POST /a", "when": {"request_bytes": "0"}, "cost": 2}`,
		`{"name": "tool", "match": "POST /a", "when": {"body:tool": "x"}, "cost": 3, "clamps": {"field": "body:n", "max": 4, "default": 2}}`,
		`{"name": "pro", "match": "POST /a", "when": {"plan": "pro"}, "cost": {"points": {"from": "body:n", "max": 9}}}`,
		`{"name": "sized", "match": "POST /a", "when": {"query:s": true}, "cost": {"points": {"from": "request_bytes"}}}`,
		`{"name": "job", "match": "POST /{any}", "cost": {"points": {"from": "response_body:spent", "reserve": {"from": "body:n", "default": 5}}}}`,
		`{"name": "rest", "match": "/{rest...}", "guards": {"check": "body:n", "max": 6}}`,
		`{"name": "batch", "match": "POST /b", "batch": {"items": "parts", "path": "url", "body": "body"}}`,
	}
	someLimits = []string{
		`{"name": "user", "per": "body:user", "limit": 1000, "window": "1h"}`,
		`{"name": "field", "per": "form:user", "limit": 1000, "window": "1h", "when": {"query:s": true}}`,
		`{"name": "plan", "per": "plan", "limit": 1000, "window": "1h"}`,
		`{"name": "closed", "limit": 0, "window": "1h", "when": {"body:tool": "closed"}}`,
	}
	someFields = []string{
		`"exempt": {"match": "/c", "when": {"plan": "pro"}}`,
		`"surcharges": {"when": {"plan": "pro", "body:tool": true}, "cost": 10}`,
	}
	someBodies = []string{
		``, `{}`, `{"n": 5, "user": "ann"}`, `{"n": 7, "tool": "x"}`, `{"tool": "closed"}`, `{"n": -1}`, `{"n": 1, "n": 2}`,
		`user=ann`, `[{"tool": "x"}, {"n": 3}]`, `{"parts": [{"url": "/a", "body": {"tool": "x"}}, {"url": "/c/../a"}]}`,
		`{"pad": "` + strings.Repeat("x", 100) + `"}`,
	}
	somePaths = []string{"/a", "/a?s=1", "/b", "/c", "/c/../a", "/c/d"}
)

func some(r *rand.Rand, from []string) (list string) {
	for _, item := range from {
		if r.IntN(2) == 0 {
			list += item + ", "
		}
	}
	return list
}

// ending is what becomes of a request.
type ending struct {
	status   int
	received string
	used     int64
}

// framed sends one request in some pieces; 0 is one with a Content-Length.
// Afterwards its slot must be free.
func framed(t *testing.T, config Config, path, key, body string, pieces int) (f ending) {
	config.Native, config.Clusters = true, map[string]http.Handler{
		"api":    http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"plan": "pro"}`) }),
		"ledger": ledger.Embedded(func() time.Time { return newYear }),
	}
	p, header := start(t, config), orders("x-api-key: "+key)
	if pieces == 0 {
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	if pieces%2 == 1 {
		p.SetFate("api", Held) // so the body comes while the headers wait
		p.SetFate("ledger", Held)
	}
	s := p.Open(Request{Method: http.MethodPost, Path: path, Header: header, HasBody: pieces > 0 || body != ""})
	for i, n := 0, max(pieces, 1); i < n; i++ {
		s.Client().Write([]byte(body[len(body)*i/n:len(body)*(i+1)/n]), i == n-1 && pieces < 3)
	}
	if pieces >= 3 {
		s.Client().WriteTrailers(orders("x-sum: 1"))
	}
	p.SetFate("api", Answered)
	p.SetFate("ledger", Answered)
	if got := s.Received(); got.Ended {
		f.received = string(got.Body)
		s.Respond(http.StatusOK, nil, true)
		write(s.Upstream(), `{"spent": 8}`)
	}
	f.status = s.Response().Status
	usage := answer(p.Open(Request{Path: "/usage"})).Response() // a shadow policy leaves it to the upstream
	if !s.Response().Ended || usage.Status != http.StatusOK {
		t.Errorf("%s %s in %d pieces: got %+v, and then %d\n%s", path, body, pieces, s.Response(), usage.Status, config.Policy)
	}
	if f.status == http.StatusOK { // a refusal costs what the headers showed, which is more with a length
		f.used = gjson.GetBytes(usage.Body, `limits.#(name=="all").used`).Int()
	}
	return f
}

// Neither a body's framing, a shadow limit nor a ledger changes what becomes of
// a request, and a shadow policy lets it all through.
func TestARequestEndsAlikeHoweverItComes(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		operations, limits, fields := some(r, someOperations), some(r, someLimits), some(r, someFields)
		config := func(more, shadows string) Config {
			return Config{StopIteration: r.IntN(2) == 0, Policy: []byte(`{"name": "api", ` + more + fields + `
				"attributes": {"key": "header:x-api-key", "plan": "directory:plan"}, "body": {"max_request_bytes": 100},
				"directory": {"key": "key", "lookup": {"cluster": "api", "path": "/me"}},
				"operations": [` + operations + `{"name": "usage", "match": "GET /usage", "respond": "usage", "cost": 0}],
				"limits": [` + shadows + limits + `{"name": "all", "limit": 1000, "window": "1h"}, {"name": "slot", "concurrent": 1}]}`)}
		}
		shadows := strings.ReplaceAll(some(r, someLimits), `{"name": "`, `{"shadow": true, "name": "shadow-`)
		path, key, body := somePaths[r.IntN(len(somePaths))], []string{"", "k"}[r.IntN(2)], someBodies[r.IntN(len(someBodies))]
		want := framed(t, config("", ""), path, key, body, 0)
		pieces, more := r.IntN(5), some(r, []string{`"ledger": {"cluster": "ledger"}`, `"shadow": true`})
		if strings.Contains(more, "shadow") {
			want = ending{status: http.StatusOK, received: body}
		}
		if got := framed(t, config(more, shadows), path, key, body, pieces); got != want {
			t.Errorf("seed %d: %s %q %s in %d pieces: got %+v, want %+v\n%s", seed, path, key, body, pieces, got, want, more+fields+operations+shadows+limits)
		}
	}
}
