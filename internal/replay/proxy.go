package replay

import (
	"container/heap"
	"strconv"

	"penstock/config"
	"penstock/internal/accesslog"
	"penstock/internal/host"
	"penstock/internal/price"
	"penstock/limiter"
)

// proxy does for a logged request what the filter does for a live one.
type proxy struct {
	policy  *config.Policy
	fields  fields
	store   *limiter.Memory
	limiter *limiter.Limiter
	now     int64
	slots   slots

	facts   price.Facts
	headers []host.Header
	quote   price.Quote
	tally   tally
}

// sweepEvery is how many requests pass between sweeps for lapsed counts.
const sweepEvery = 1 << 20

func newProxy(p *config.Policy) *proxy {
	store := limiter.NewMemory()
	return &proxy{policy: p, fields: fieldsOf(p), store: store, limiter: limiter.New(store, nil), tally: newTally(p)}
}

func (p *proxy) serve(e *accesslog.Entry) {
	if e.Start < p.now {
		p.tally.late++
	}
	p.now = max(p.now, e.Start)
	for len(p.slots) > 0 && p.slots[0].until <= p.now {
		p.limiter.Settle(p.slots[0].until, p.slots[0].charge[:])
		heap.Pop(&p.slots)
	}
	if p.tally.requests%sweepEvery == 0 {
		p.store.Sweep(p.now)
	}

	q := &p.quote
	p.headers = p.fields.describe(e, p.headers[:0], &p.facts)
	q.Start(p.policy, &p.facts, p.headers, false)
	q.SetSize(max(e.Received, 0))
	q.Price(p.now)
	admitted := p.limiter.Take(p.now, q.Charges) == limiter.Admitted
	refused := p.tally.count(q, e, p.now)
	if admitted && q.Response.WantsStatus {
		p.answer(e)
	}
	p.tally.demand(q, refused, p.now)
}

// answer settles a request by its logged response, and holds its slots for as long as it took.
func (p *proxy) answer(e *accesslog.Entry) {
	q := &p.quote
	if q.Fault != 0 {
		q.Response.Replace()
	} else if e.Status != 0 {
		q.Answer([]host.Header{{Name: ":status", Value: strconv.FormatInt(e.Status, 10)}})
		q.Response.Count(max(e.Sent, 0))
	}
	q.Response.End(e.Status != 0 && e.Sent != accesslog.Unknown)
	if !q.Settle(p.now, true) {
		return
	}
	for i := range q.Charges {
		if c := &q.Charges[i]; c.Rule.Algorithm == limiter.Concurrent && c.Paid > 0 && e.Duration > 0 {
			heap.Push(&p.slots, &slot{p.now + e.Duration, [1]limiter.Charge{*c}})
			c.Amount = c.Paid
		}
	}
	p.limiter.Settle(p.now, q.Charges)
}

// slot is a request in flight.
type slot struct {
	until  int64
	charge [1]limiter.Charge
}

// slots is a heap, the next to end first.
type slots []*slot

func (s slots) Len() int           { return len(s) }
func (s slots) Less(i, j int) bool { return s[i].until < s[j].until }
func (s slots) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (s *slots) Push(x any)        { *s = append(*s, x.(*slot)) }

func (s *slots) Pop() any {
	last := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return last
}
