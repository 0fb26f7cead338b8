package limiter_test

import (
	"testing"

	. "penstock/limiter"
)

const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	// epoch is the start of 2027, an edge of every window of up to a day.
	epoch = 1_798_761_600_000
)

var alice, bob, acme = ID{1}, ID{2}, ID{3}

// limit returns a charge of 1 against a new rule for alice.
func limit(key uint32, algorithm Algorithm, n, window int64, options ...func(*Charge)) Charge {
	c := Charge{
		Rule:      &Rule{Key: key, Algorithm: algorithm, Window: Window{Length: window}},
		Caller:    alice,
		Allowance: Allowance{Limit: n, Burst: n},
		Amount:    1,
	}
	for _, option := range options {
		option(&c)
	}
	return c
}

func first(c *Charge)    { c.Rule.First = true }
func shadow(c *Charge)   { c.Rule.Shadow = true }
func everyone(c *Charge) { c.Rule.Everyone = true }
func open(c *Charge)     { c.Open = true }

func per(id ID) func(*Charge)          { return func(c *Charge) { c.Caller = id } }
func burst(n int64) func(*Charge)      { return func(c *Charge) { c.Burst = n } }
func grace(n int64) func(*Charge)      { return func(c *Charge) { c.Rule.Grace = n } }
func lock(ms int64) func(*Charge)      { return func(c *Charge) { c.Rule.Lock = ms } }
func alerts(at ...int64) func(*Charge) { return func(c *Charge) { c.Rule.Alerts = at } }

func until(t, n int64) func(*Charge) {
	return func(c *Charge) { c.Until, c.Then = epoch+t, Allowance{Limit: n, Burst: n} }
}

func costing(n int64, c Charge) Charge {
	c.Amount = n
	return c
}

// story tells a timeline to one limiter. Its times count from epoch.
type story struct {
	*testing.T
	*Limiter
	store *Memory
	now   int64
}

func newStory(t *testing.T) *story {
	store := NewMemory()
	return &story{T: t, Limiter: New(store, nil), store: store, now: epoch}
}

func (s *story) at(t int64) *story {
	s.now = epoch + t
	return s
}

func (s *story) take(want Outcome, cs []Charge) []Charge {
	s.Helper()
	if got := s.Take(s.now, cs); got != want {
		s.Fatalf("at %d: outcome %d, want %d: %+v", s.now-epoch, got, want, cs)
	}
	return cs
}

func (s *story) admitted(cs ...Charge) []Charge {
	s.Helper()
	return s.take(Admitted, cs)
}

func (s *story) refused(wait int64, cs ...Charge) []Charge {
	s.Helper()
	if got := longest(s.take(Refused, cs)); got != wait {
		s.Fatalf("at %d: wait %d, want %d: %+v", s.now-epoch, got, wait, cs)
	}
	return cs
}

// settled settles a charge at an amount.
func (s *story) settled(amount int64, c Charge) Charge {
	cs := []Charge{costing(amount, c)}
	s.Settle(s.now, cs)
	return cs[0]
}

func (s *story) used(want int64, c Charge) {
	s.Helper()
	cs := []Charge{c}
	if s.Peek(s.now, cs); cs[0].Used != want {
		s.Fatalf("at %d: rule %d has %d used, want %d", s.now-epoch, c.Rule.Key, cs[0].Used, want)
	}
}

func longest(cs []Charge) (wait int64) {
	for _, c := range cs {
		if !c.Rule.Shadow {
			wait = max(wait, c.Wait)
		}
	}
	return wait
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %+v, want %+v", what, got, want)
	}
}

// crew is Holders whose deaths a test decides.
type crew struct {
	self Holder
	dead map[Holder]bool
}

func (c crew) Self() Holder        { return c.self }
func (c crew) Alive(h Holder) bool { return !c.dead[h] }
