package price

import (
	"penstock/config"
	"penstock/limiter"
)

// Settle sets each charge's Amount to what the request owes by what the
// response has shown so far. It reports whether any differs from what was paid.
// admitted is false for a request that a limit refused, which owes no more.
func (q *Quote) Settle(now int64, admitted bool) (changed bool) {
	r := &q.Response
	for i := range r.costs {
		r.costs[i].amount = r.amount(&r.costs[i])
	}
	// What a shadow limit would have refused is counted as if it had been.
	shadowAdmitted := admitted && !q.ShadowRefusal()
	for i := range q.Charges {
		c, line := &q.Charges[i], &q.Lines[i]
		c.Amount = c.Paid
		switch l := line.Limit; {
		case l.Algorithm == limiter.Concurrent:
			if r.ended {
				c.Amount = 0
			}
		case !admitted || l.Shadow && !shadowAdmitted || line.Dropped:
		case isLockout(l):
			if c.Amount, c.Paid = 0, 0; !r.ours && !r.struck && l.On.Has(r.status) {
				c.Amount = 1
			}
		case !r.ours && l.Refund.Has(r.status):
			c.Amount = 0
		case c.Open:
			if c.Amount = max(0, add(line.Cost, r.adjustment(l.Meter))); c.Amount != c.Paid && !r.reserved(l.Meter) {
				// With nothing to settle, it is a new charge in the current window.
				c.At = now
			}
		default:
			c.Amount = line.Cost
		}
		if c.Amount != c.Paid {
			changed, line.AsOf = true, now
		}
	}
	r.struck = r.status != 0
	return changed
}

func (r *Response) reserved(m config.Meter) bool {
	for i := range r.costs {
		if r.costs[i].Meter == m && r.costs[i].reserve > 0 {
			return true
		}
	}
	return false
}

// amount returns a response cost, or its reserve while that is not known.
func (r *Response) amount(c *responseCost) int64 {
	fromBody := readsResponseBody(&c.Amount)
	if !r.ended && (fromBody || r.status == 0) {
		return c.reserve
	}
	var sum number
	for _, a := range c.From {
		sum = sum.plus(r.number(a))
	}
	var seen int64
	if sum.usable() {
		seen = scale(&c.Amount, sum.value)
	}
	switch {
	case sum.usable() && (r.whole || !fromBody):
		return seen
	case r.ours || r.status >= 400:
		return seen
	}
	return max(seen, c.reserve, c.Default)
}
