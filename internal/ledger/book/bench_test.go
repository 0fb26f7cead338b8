package book

import (
	"path/filepath"
	"strconv"
	"testing"

	"penstock/internal/fleet"
	"penstock/internal/ledger/store"
)

// BenchmarkApply commits messages of 16 requests, as one worker sends under load.
func BenchmarkApply(b *testing.B) {
	for _, callers := range []int{1, 1_000_000} {
		b.Run(strconv.Itoa(callers), func(b *testing.B) {
			file, err := store.OpenBolt(filepath.Join(b.TempDir(), "ledger.db"))
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			d, s, n := newDesk(b, file), newSender(1), 0
			questions := make([]fleet.Question, 16)
			b.ReportAllocs()
			for b.Loop() {
				for i := range questions {
					n++
					questions[i] = question(strconv.Itoa(n%callers), 1, minute)
					questions[i].Charges[0].Limit, questions[i].Charges[0].Burst = 1e12, 1e12
				}
				d.send(s.next(questions...))
			}
			b.ReportMetric(float64(n)/b.Elapsed().Seconds(), "charges/s")
		})
	}
}
