//go:build e2e

package store

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"penstock/internal/ledger/store/valkeytest"
)

var callers = flag.Int("callers", 100_000, "how many keys the store holds in BenchmarkCommit")

// BenchmarkCommit reads and rewrites a batch of callers, chosen at random.
func BenchmarkCommit(b *testing.B) {
	for name, s := range map[string]Store{
		"bolt":   openBolt(b, filepath.Join(b.TempDir(), "ledger.db")),
		"valkey": openValkey(b, valkeytest.Volatile(b).URL),
	} {
		charge := func(batch int, caller func(i int) int) {
			read, writes := make([]Item, batch), make([]Write, batch)
			for i := range read {
				id := sha256.Sum256(fmt.Append(nil, caller(i)))
				read[i].Key = "caller/" + string(id[:16])
				writes[i] = Write{read[i].Key, fmt.Appendf(nil, "%0150d", rand.Int()), 1}
			}
			must(b, s.Get(b.Context(), "api", read))
			must(b, s.Commit(b.Context(), "api", read, writes))
		}
		for first := 0; first < *callers; first += 10_000 {
			charge(10_000, func(i int) int { return first + i })
		}
		for _, batch := range []int{1, 64} {
			b.Run(fmt.Sprint(name, "/", batch), func(b *testing.B) {
				for b.Loop() {
					charge(batch, func(int) int { return rand.N(*callers) })
				}
			})
		}
	}
}
