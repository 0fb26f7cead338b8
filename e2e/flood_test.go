//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"penstock/e2e/rig"
)

const mebibyte = 1 << 20

// The short form carries twenty keys a request, each under an attribute of its own.
func TestSoakAMillionInventedKeys(t *testing.T) {
	const keys, memoryMB = 1_000_000, 8
	perRequest := 20
	if *soak {
		perRequest = 1
	}
	var attributes, limits []string
	for i := range perRequest {
		attributes = append(attributes, fmt.Sprintf(`"k%d": "header:k%[1]d"`, i))
		limits = append(limits, fmt.Sprintf(`{"name": "k%d", "per": "k%[1]d", "when": {"k%[1]d": true}, "limit": 10, "window": "1h"}`, i))
	}
	policy := fmt.Sprintf(`{"name": "api", "memory_mb": %d, "headers": [], "attributes": {%s}, "limits": [%s]}`,
		memoryMB, strings.Join(attributes, ","), strings.Join(limits, ","))

	each(t, func(t *testing.T, e *envoy) {
		p := e.listen(t, rig.Listener{Plugins: []rig.Plugin{{Policy: policy}}})
		ann := request{headers: headers{"k0": "ann"}}
		for range 10 {
			p.expect(200, ann)
		}
		heap, resident := must(e.Heap())(t), e.Memory()
		admitted := p.flood(crowd, keys/perRequest, func(n int) request {
			invented := headers{}
			for i := range perRequest {
				invented["k"+strconv.Itoa(i)] = "invented-" + strconv.Itoa(n)
			}
			return request{headers: invented}
		})[http.StatusOK]
		heap, resident = must(e.Heap())(t)-heap, e.Memory()-resident

		t.Logf("the heap grew by %d KiB, and the process by %d KiB", heap>>10, resident>>10)
		if heap > memoryMB*mebibyte || resident > 3*memoryMB*mebibyte {
			t.Errorf("that is too much for a bound of %d MiB", memoryMB)
		}
		if evicted := p.counter("evicted"); admitted != keys/perRequest || evicted == 0 {
			t.Errorf("%d of %d were admitted, with %d evictions", admitted, keys/perRequest, evicted)
		}
		p.expect(429, ann)
	})
}
