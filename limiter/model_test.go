package limiter_test

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"pgregory.net/rapid"

	. "penstock/limiter"
)

// TestMain seeds the property tests. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// model is a limit in its plainest form. It lives through every millisecond,
// and counts in fractions of a unit: one for each millisecond of the window.
type model struct {
	Charge
	now, used, previous, grant int64
}

func (m *model) tick() {
	m.now++
	window := m.Rule.Window.Length
	if m.Rule.Algorithm == Bucket {
		m.used = max(0, m.used-m.Limit)
	}
	if m.now%window != 0 {
		return
	}
	switch m.Rule.Algorithm {
	case Fixed:
		m.used = max(0, min(m.used-m.grant*window, m.Burst*window)-m.Limit*window)
	case Bucket:
		m.used = max(0, m.used-m.grant*window)
	default:
		m.used, m.previous = 0, max(0, m.used/window-m.grant)
	}
	m.grant = 0
}

// spare returns the fractions left, without grace.
func (m *model) spare() int64 {
	window := m.Rule.Window.Length
	return (m.Burst+m.grant)*window - m.used - m.previous*(window-m.now%window)
}

func (m *model) fits(amount int64) bool {
	return (amount-m.Limit*m.Rule.Grace/100)*m.Rule.Window.Length <= m.spare()
}

// drawLimit makes a rate limit whose numbers are no larger than most.
func drawLimit(t *rapid.T, key uint32, most, longestWindow int64) Charge {
	algorithm := rapid.SampledFrom([]Algorithm{Fixed, Bucket, Sliding}).Draw(t, "algorithm")
	c := limit(key, algorithm, rapid.Int64Range(1, most).Draw(t, "limit"), rapid.Int64Range(1, longestWindow).Draw(t, "window"))
	c.Caller[0] = rapid.ByteMax(1).Draw(t, "caller")
	c.Rule.First = rapid.Bool().Draw(t, "first")
	if algorithm != Sliding {
		c.Burst = rapid.Int64Range(1, min(3*c.Limit, Max)).Draw(t, "burst")
	}
	if algorithm == Fixed {
		c.Rule.Grace = rapid.Int64Range(0, 50).Draw(t, "grace")
	}
	return c
}

func TestAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, models := New(NewMemory(), nil), make([]model, rapid.IntRange(1, 3).Draw(t, "limits"))
		for i := range models {
			models[i] = model{Charge: drawLimit(t, uint32(i), 12, 20), now: epoch}
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) {
				for range rapid.IntRange(1, 25).Draw(t, "ms") {
					tickAll(models)
				}
			},
			"grant": func(t *rapid.T) {
				m, extra := &models[0], rapid.Int64Range(1, 5).Draw(t, "extra")
				m.grant += extra
				if err := l.Grant(m.now, []Charge{costing(extra, m.Charge)}); err != nil {
					t.Fatal(err)
				}
			},
			"take": func(t *rapid.T) {
				for range rapid.IntRange(1, 4).Draw(t, "times") {
					takeBoth(t, l, models)
				}
			},
		})
	})
}

func tickAll(models []model) {
	for i := range models {
		models[i].tick()
	}
}

func refuses(m model) bool { return !m.fits(m.Amount) }

// takeBoth sends one request to the limiter and to the models, and compares.
func takeBoth(t *rapid.T, l *Limiter, models []model) {
	var cs []Charge
	for i := range models {
		models[i].Amount = rapid.Int64Range(1, models[i].Burst).Draw(t, "amount")
		cs = append(cs, models[i].Charge)
	}
	refused := slices.ContainsFunc(models, refuses)
	refusedFirst := slices.ContainsFunc(models, func(m model) bool { return m.Rule.First && refuses(m) })
	if got := l.Take(models[0].now, cs); (got == Refused) != refused {
		t.Fatalf("outcome %d, but the model's refusal is %t", got, refused)
	}
	for i := range models {
		m := &models[i]
		if !refused || m.Rule.First && !refusedFirst {
			m.used += m.Amount * m.Rule.Window.Length
		}
		if want := max(0, m.spare()/m.Rule.Window.Length); cs[i].Remaining != want {
			t.Fatalf("limit %d has %d remaining, want %d", i, cs[i].Remaining, want)
		}
	}
	var wait int64
	for later := slices.Clone(models); slices.ContainsFunc(later, refuses); wait++ {
		tickAll(later)
	}
	if got := longest(cs); got != wait {
		t.Fatalf("the wait is %d, want %d", got, wait)
	}
}

// The model is too slow for large numbers, and knows nothing of overrides,
// overdraft, lockouts or clocks that step back. Here the limiter is held to its
// own word through all of those.
func TestTheWaitIsTrue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, now := New(NewMemory(), nil), int64(epoch)
		most := rapid.SampledFrom([]int64{5, 1000, Max}).Draw(t, "most")
		window := rapid.SampledFrom([]int64{10, minute, 400 * 24 * hour}).Draw(t, "longest window")
		limits := []Charge{drawLimit(t, 0, most, window), drawLimit(t, 1, most, window), limit(2, Lockout, 3, window, lock(2*window))}
		if c := &limits[0]; rapid.Bool().Draw(t, "override") {
			until(rapid.Int64Range(1, 5*window).Draw(t, "until"), rapid.Int64Range(c.Limit/2+1, min(2*c.Limit, Max)).Draw(t, "then"))(c)
		}
		limits[1].Rule.Alerts = []int64{50}

		for range 30 {
			now += rapid.Int64Range(-window/20, window/2).Draw(t, "step")
			request := slices.Clone(limits)
			for i := range request[:2] {
				c := &request[i]
				fitting := c.Burst
				if c.Until != 0 {
					fitting = min(fitting, c.Then.Burst)
				}
				c.Amount, c.Open = rapid.Int64Range(0, fitting).Draw(t, "amount"), rapid.Bool().Draw(t, "open")
			}
			cs := slices.Clone(request)
			if l.Take(now, cs) == Admitted {
				cs[1].Amount = rapid.Int64Range(0, min(3*cs[1].Burst, Max)).Draw(t, "settled")
				l.Settle(now, cs[:2])
			} else if wait := longest(cs); !fitsAt(l, now+wait, request) || fitsAt(l, now+wait-1, request) {
				t.Fatalf("a wait of %d is not exact: %+v", wait, cs)
			}
		}
	})
}

func fitsAt(l *Limiter, now int64, request []Charge) bool {
	cs := slices.Clone(request)
	l.Peek(now, cs)
	return !slices.ContainsFunc(cs, func(c Charge) bool { return c.Verdict != Fits })
}

// The rates are multiples of 1/8 and the times of 125 ms, so that the
// reference's floating point is exact.
func TestBucketAgreesWithXTimeRate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, size := rapid.Int64Range(1, 50).Draw(t, "limit"), rapid.Int64Range(1, 100).Draw(t, "burst")
		l, reference, now := New(NewMemory(), nil), rate.NewLimiter(rate.Limit(n)/8, int(size)), int64(epoch)
		for range 50 {
			now += 125 * rapid.Int64Range(0, 40).Draw(t, "step")
			cs := []Charge{costing(rapid.Int64Range(1, size).Draw(t, "amount"), limit(1, Bucket, n, 8*second, burst(size)))}
			got, want := l.Take(now, cs) == Admitted, reference.AllowN(time.UnixMilli(now), int(cs[0].Amount))
			if tokens := reference.TokensAt(time.UnixMilli(now)); got != want || cs[0].Remaining != int64(tokens) {
				t.Fatalf("admitted %t with %d left, want %t with %g", got, cs[0].Remaining, want, tokens)
			}
		}
	})
}
