//go:build e2e

package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/dunglas/httpsfv"

	"penstock/harness/scenario"
)

// pauses finds what makes the filter pause a stream or read a body, which is
// where allow_on_headers_stop_iteration matters.
var pauses = regexp.MustCompile(`body:|form:|_bytes|"batch"|"lookup"|"ledger"`)

func TestScenarios(t *testing.T) {
	paths := must(scenario.Find("../examples", "../scenarios"))(t)
	if len(paths) == 0 {
		t.Fatal("found no scenarios")
	}
	for _, path := range paths {
		t.Run(strings.TrimPrefix(path, "../"), func(t *testing.T) {
			each(t, func(t *testing.T, e *envoy) {
				if policy := runScenario(t, e, path); pauses.Match(policy) {
					e.stopIteration = true
					defer func() { e.stopIteration = false }()
					t.Run("stop_iteration", func(t *testing.T) { runScenario(t, e, path) })
				}
			})
		})
	}
}

// runScenario returns the policy that the scenario started with.
func runScenario(t *testing.T, e *envoy, path string) (policy []byte) {
	check(t, must(scenario.Load(path))(t).Run(func(setup scenario.Setup) (scenario.Proxies, error) {
		policy = setup.Policy
		return e.drive(t, setup), nil
	}))
	return policy
}

// checkStructuredFields holds the IETF headers to RFC 9651, as a parser that we
// did not write reads it, and to the parameters that the RateLimit draft requires.
func checkStructuredFields(t *testing.T, header http.Header) {
	for name, required := range map[string]string{"RateLimit": "r", "RateLimit-Policy": "q"} {
		lines := header.Values(name)
		if len(lines) == 0 {
			continue
		}
		list, err := httpsfv.UnmarshalList(lines)
		if err != nil || len(list) == 0 {
			t.Errorf("%s: %q is not a list of policies: %v", name, lines, err)
		}
		for _, member := range list {
			if !describesPolicy(member, required) {
				t.Errorf("%s: %q: want strings, with %s and other counts as integers from 0", name, lines, required)
			}
		}
	}
}

func describesPolicy(member httpsfv.Member, required string) bool {
	item, isItem := member.(httpsfv.Item)
	if _, named := item.Value.(string); !isItem || !named {
		return false
	}
	for _, key := range []string{"q", "w", "r", "t"} {
		value, present := item.Params.Get(key)
		if n, integer := value.(int64); (present || key == required) && (!integer || n < 0) {
			return false
		}
	}
	return true
}
