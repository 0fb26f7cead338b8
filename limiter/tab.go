package limiter

// tabbed marks a count that is really a tab. It is no rule's Algorithm.
const tabbed = Lockout + 1

// tab is what a Replica keeps beside its copy of one of the ledger's counts.
// It is stored as a count with the same key, so that the two change together.
type tab struct {
	// owed is how much of the copy the ledger has yet to acknowledge, in the
	// present window and in the one before. Refunds do not lessen it: one
	// worker's would make slack for another, and might be reported first.
	owed, owedBefore int64
	// version is that of the ledger's count when it was copied.
	version int64
	// firm is until when a refusal by the copy needs no asking. It is Max
	// while the copy holds usage from an outage.
	firm int64

	entry  int // in the account's entries
	period     // the present window
}

const (
	// refusalLife is how long the ledger's refusal is repeated without asking.
	refusalLife = 1000
	// debtLife is how long, once the ledger is back, a proxy's workers may take
	// to hand in what they admitted without it.
	debtLife = 5000
	// tabLife is how long a tab outlives the ledger's last word on it.
	tabLife = 60_000
)

// tab reads an item's tab as of now.
func (l *Limiter) tab(a *account, it *item) (t tab) {
	for t.entry < len(a.entries) {
		if n := &a.entries[t.entry].stored; n.algorithm == tabbed && n.key == it.rule.Key {
			break
		}
		t.entry++
	}
	if t.entry == len(a.entries) {
		a.add(&count{key: it.rule.Key, algorithm: tabbed})
	}
	n := a.entries[t.entry].kept()
	t.version, t.firm = n.grant, n.part
	if t.period = it.period; !it.rule.Rate() {
		t.period = l.almanac.period(&it.rule.Window, l.now)
	}
	switch {
	case n.at >= t.start:
		t.owed, t.owedBefore = n.used, n.previous
	case n.at >= t.start-t.length():
		t.owedBefore = n.used
	}
	if t.firm > l.now+debtLife && (t.firm != Max || !t.owing()) { // paid off, or the clock stepped back
		t.firm = 0
	}
	return t
}

// keep writes a tab back, to be kept until some time at least.
func (a *account) keep(t *tab, until int64) {
	e := &a.entries[t.entry]
	e.count = *e.kept()
	e.at, e.used, e.previous, e.grant, e.part = t.start, t.owed, t.owedBefore, t.version, t.firm
	e.lapse, e.percent = max(e.lapse, until), 0
	if t.owing() { // never to be evicted
		e.lapse, e.percent = max(e.lapse, clamp(t.end+t.length())), 100
	}
	e.changed, a.dirty = true, true
}

func (t *tab) owing() bool { return t.owed != 0 || t.owedBefore != 0 }

// owe notes a change that belongs to time at. Older ones have lapsed.
func (t *tab) owe(delta, at int64) {
	switch {
	case at >= t.start:
		t.owed = clamp(t.owed + delta)
	case at >= t.start-t.length():
		t.owedBefore = clamp(t.owedBefore + delta)
	}
}
