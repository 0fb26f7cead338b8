package harness

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// Each of these requests keeps half a megabyte until it ends.
func TestBulkyRequestsCannotFillAWorker(t *testing.T) {
	const crowd = 280
	bulky := from(strings.Repeat("k", 500_000))
	for _, shadow := range []bool{false, true} {
		p := start(t, Config{Native: true, Workers: 1, Policy: fmt.Appendf(nil, `{"name": "api", "shadow": %t,
			"limits": {"name": "slots", "concurrent": 1000}}`, shadow)})
		var held []*Stream
		for range crowd {
			held = append(held, p.Open(bulky))
		}
		last := held[crowd-1]
		equal(t, "the last would be refused", strings.Contains(last.FilterState("penstock"), "OVERLOADED"), true)
		equal(t, "the last is refused", last.Response().Status == http.StatusServiceUnavailable, !shadow)
		equal(t, "an ordinary request passes", passes(p.Open(from("k"))), true)
		equal(t, "the first passes", passes(held[0]), true)
		equal(t, "the second passes", passes(held[1]), true)
		equal(t, "then there is room", p.Open(bulky).FilterState("penstock"), "")
		equal(t, "the last passes", passes(last), shadow)
	}
}
