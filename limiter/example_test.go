package limiter_test

import (
	"fmt"
	"time"

	"penstock/limiter"
)

func Example() {
	// Five points a second, with room for ten at once.
	rule := &limiter.Rule{Key: 1, Algorithm: limiter.Bucket, Window: limiter.Window{Length: 1000}}
	l := limiter.New(limiter.NewMemory(), nil)
	now := time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMilli()

	for range 3 {
		request := []limiter.Charge{{
			Rule:      rule,
			Caller:    limiter.ID{1},
			Allowance: limiter.Allowance{Limit: 5, Burst: 10},
			Amount:    7,
		}}
		if l.Take(now, request) == limiter.Admitted {
			fmt.Println("admitted, leaving", request[0].Remaining)
			continue
		}
		fmt.Println("refused for", request[0].Wait, "ms")
		now += request[0].Wait
	}
	// Output:
	// admitted, leaving 3
	// refused for 800 ms
	// admitted, leaving 0
}
