package price

import (
	"math/bits"

	"penstock/config"
	"penstock/limiter"
)

func isLockout(l *config.Limit) bool { return l.Algorithm == limiter.Lockout }

// charge adds the part's cost to each limit that applies to it.
func (p *part) charge() {
	q := p.q
	preflight := q.preflight() && !p.hasCredential()
	for _, l := range q.Policy.Limits {
		need, fault := q.Need, q.Fault
		c := p.costs.find(l.Meter)
		if c != nil && (l.First || !preflight) && !isMisses(q.Policy, l) && p.applies(l) >= mixed {
			p.addCharge(&q.Bill, l, *c)
		}
		if l.Shadow && !q.Policy.Shadow && q.Fault != fault {
			q.Need, q.Fault = need, fault // a shadow limit refuses nothing, not even what it cannot read
		}
		q.MayNeedBody = q.MayNeedBody || l.ReadsBody
	}
}

func isMisses(p *config.Policy, l *config.Limit) bool {
	return p.Directory != nil && p.Directory.Lookup != nil && l == p.Directory.Lookup.Misses
}

// hasCredential keeps a real call from passing as a preflight, on which
// browsers put no header of the page's choosing.
func (p *part) hasCredential() bool {
	for _, a := range p.q.Policy.Credentials {
		for i := range a.Sources {
			if s := &a.Sources[i]; s.Kind == config.Header && s.Name != "origin" && s.Name != "user-agent" && p.q.Header(s.Name) != "" {
				return true
			}
		}
	}
	return false
}

// applies reports whether a limit counts the part. A batch's part also counts
// on the limits that select its batch, since the batch costs their sum.
func (p *part) applies(l *config.Limit) truth {
	t := p.holds(&l.Conditions)
	if t == no && !p.isWhole() && p.excused(&l.Conditions) != yes {
		return p.q.whole.holds(&l.Conditions)
	}
	return t
}

// addCharge puts a cost on a limit, unless its caller or its numbers still wait for a Need.
func (p *part) addCharge(b *Bill, l *config.Limit, c cost) {
	who := p.caller(l.Scope)
	if who.waits {
		return
	}
	if l.ShareOf != nil && p.caller(l.ShareOf.Scope).fallback != Direct {
		return
	}
	amount, once := c.amount, true
	switch {
	case l.Algorithm == limiter.Concurrent:
		amount, c.open = 1, false
	case isLockout(l) && len(l.On) > 0:
		amount = 0 // the response makes the strike
	case isLockout(l):
		amount = 1
	default:
		once = false
	}
	if !p.isWhole() {
		if at := b.find(&l.Rule, who.id); at >= 0 {
			if line := &b.Lines[at]; !once && (l.Meter != config.Requests || !line.own) {
				line.Cost = add(line.Cost, amount)
				b.Charges[at].Amount = line.Cost
			}
			return
		}
	}

	b.Charges = append(b.Charges, limiter.Charge{Rule: &l.Rule, Caller: who.id, Amount: amount, Open: c.open})
	if at := len(b.Charges) - 1; !p.allow(&b.Charges[at], l) {
		b.Charges = b.Charges[:at]
		return
	}
	line := Line{Limit: l, Cost: amount, Fallback: who.fallback, AsOf: p.q.now, own: p.isWhole()}
	if !line.own {
		line.values = p.shownValues(l.Scope)
		b.places[account{&l.Rule, who.id}] = len(b.Lines)
	}
	b.Lines = append(b.Lines, line)
}

// allow sets the caller's numbers. It reports false if the limit is lifted or
// they are not yet known.
func (p *part) allow(c *limiter.Charge, l *config.Limit) bool {
	var ok bool
	if c.Allowance, c.Until, ok = p.allowance(l, p.q.now); !ok {
		return false
	}
	if c.Until != 0 {
		if c.Then, _, ok = p.allowance(l, c.Until); !ok {
			c.Then = limiter.Allowance{Limit: limiter.Max, Burst: limiter.Max}
		}
	}
	return true
}

// allowance returns a limit's numbers at some time, and when they lapse.
func (p *part) allowance(l *config.Limit, at int64) (a limiter.Allowance, until int64, ok bool) {
	if l.ShareOf != nil {
		a, until, ok = p.allowance(l.ShareOf, at)
		return limiter.Allowance{Limit: (a.Limit*l.Percent + 99) / 100, Burst: (a.Burst*l.Percent + 99) / 100}, until, ok
	}
	for i := range l.Overrides {
		o := &l.Overrides[i]
		if o.Until != 0 && at >= o.Until {
			continue
		}
		if t := p.overridden(o); t == unknown {
			return a, 0, false
		} else if t != yes {
			continue
		}
		if a, ok = p.numbers(&o.Allowance); ok && o.Burst == nil && l.Burst != nil {
			if usual, known := p.numbers(&l.Allowance); known {
				a.Burst = inProportion(usual.Burst, a.Limit, usual.Limit)
			}
		}
		return a, o.Until, ok
	}
	a, ok = p.numbers(&l.Allowance)
	return a, 0, ok
}

func (p *part) overridden(o *config.Override) truth {
	if p.q.surveying {
		return p.holdsForCaller(&o.Conditions, no)
	}
	return p.holds(&o.Conditions)
}

func (p *part) numbers(from *config.Allowance) (a limiter.Allowance, ok bool) {
	if from.Unlimited {
		return a, false
	}
	a.Limit, ok = p.amount(&from.Limit)
	if a.Burst = a.Limit; ok && from.Burst != nil {
		a.Burst, ok = p.amount(from.Burst)
	}
	return a, ok
}

// inProportion returns n × to ÷ from, rounded up and saturating.
func inProportion(n, to, from int64) int64 {
	if from == 0 {
		return to
	}
	hi, lo := bits.Mul64(uint64(n), uint64(to))
	if hi >= uint64(from) {
		return limiter.Max
	}
	quotient, rest := bits.Div64(hi, lo, uint64(from))
	return add(int64(min(quotient, limiter.Max)), int64(min(rest, 1)))
}
