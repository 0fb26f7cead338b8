package limiter_test

import (
	"testing"

	. "penstock/limiter"
)

// meddling counts a store's calls, and interferes with writes to one caller.
type meddling struct {
	Store
	loads, swaps int
	caller       ID
	rival        func() // runs before the first write
	err          error  // fails every write
}

func (m *meddling) Load(r *Record) {
	m.loads++
	m.Store.Load(r)
}

func (m *meddling) Swap(now int64, r *Record) error {
	m.swaps++
	if rival := m.rival; r.ID == m.caller && rival != nil {
		m.rival = nil
		rival()
	}
	if r.ID == m.caller && m.err != nil {
		return m.err
	}
	return m.Store.Swap(now, r)
}

// meddle returns a story whose writes to caller can be interfered with, and a
// rival's on the same counts.
func meddle(t *testing.T, caller ID) (s, rival *story, m *meddling) {
	rival = newStory(t)
	m = &meddling{Store: rival.store, caller: caller}
	return &story{T: t, Limiter: New(m, nil), now: epoch}, rival, m
}

func TestOneReadAndOneWritePerCaller(t *testing.T) {
	s, _, m := meddle(t, ID{})
	request := func() []Charge {
		return []Charge{limit(1, Fixed, 1, minute), limit(2, Bucket, 9, minute, per(acme)), limit(3, Sliding, 9, minute)}
	}
	cs := s.admitted(request()...)
	equal(t, "reads and writes", [2]int{m.loads, m.swaps}, [2]int{2, 2})
	s.Settle(s.now, cs)
	s.refused(minute, request()...)
	equal(t, "after a refusal", [2]int{m.loads, m.swaps}, [2]int{4, 2})
}

func TestLosingARace(t *testing.T) {
	key, org := limit(1, Fixed, 2, minute, alerts(50)), limit(2, Fixed, 2, minute, per(acme))
	t.Run("with room left", func(t *testing.T) {
		s, rival, m := meddle(t, acme)
		m.rival = func() { rival.admitted(org) }
		s.admitted(key, org)
		s.used(1, key)
		s.used(2, org)
	})
	t.Run("for the last room undoes the charge and its alert", func(t *testing.T) {
		s, rival, m := meddle(t, acme)
		ip, lockout := limit(3, Fixed, 9, minute, first), limit(4, Lockout, 5, minute, lock(hour))
		m.rival = func() { rival.admitted(costing(2, org)) }
		equal(t, "raised", s.refused(minute, key, ip, lockout, org)[0].Raised, 0)
		s.used(0, key)
		s.used(1, ip)
		s.used(1, lockout)
		equal(t, "raised later", s.admitted(key)[0].Raised, 1)
	})
	t.Run("for a first limit undoes the others", func(t *testing.T) {
		s, rival, m := meddle(t, acme)
		loose, tight := limit(1, Fixed, 9, minute, first), limit(2, Fixed, 1, minute, first, per(acme))
		m.rival = func() { rival.admitted(tight) }
		s.refused(minute, loose, tight)
		s.used(0, loose)
	})
	t.Run("while striking strikes once", func(t *testing.T) {
		s, rival, m := meddle(t, acme)
		closed, mine, ours := limit(1, Fixed, 0, minute), limit(2, Lockout, 5, minute), limit(3, Lockout, 1, minute, lock(hour), per(acme))
		m.rival = func() { rival.settled(2, ours) }
		equal(t, "raised", s.refused(hour, closed, mine, ours)[2].Raised, 0)
		s.used(1, mine)
	})
	t.Run("while settling settles once", func(t *testing.T) {
		s, rival, m := meddle(t, acme)
		held := s.admitted(org)[0]
		m.rival = func() { rival.admitted(org) }
		equal(t, "used", s.settled(5, held).Used, 6)
	})
}

func TestCountsThatCannotBeKept(t *testing.T) {
	key, ip, org := limit(1, Fixed, 2, minute), limit(2, Fixed, 2, minute, first), limit(3, Fixed, 2, minute, per(acme))
	for _, err := range []error{ErrFull, ErrConflict} {
		s, _, m := meddle(t, acme)
		m.err = err
		for _, c := range s.take(Overloaded, []Charge{key, ip, org}) {
			equal(t, "paid", c.Paid, 0)
			s.used(0, c)
		}
		s.admitted(key, limit(3, Fixed, 2, minute, per(acme), shadow))
		s.used(1, key)
		equal(t, "paid by settling", s.settled(1, org).Paid, 0)
		equal(t, "a grant's error", s.Grant(s.now, []Charge{org}), err)
	}
}
