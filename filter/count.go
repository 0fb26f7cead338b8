package filter

import (
	"penstock/internal/directory"
	"penstock/internal/price"
	"penstock/internal/table"
	"penstock/limiter"
)

// counter keeps a policy's counts.
type counter struct {
	limiter *limiter.Limiter
	holders *table.Holders
}

func (c *counter) start(p *plugin) {
	h := p.host
	c.holders = table.NewHolders(h, h)
	c.limiter = limiter.New(table.New(h, table.Options{
		Name:     p.policy.Name,
		Bytes:    p.policy.MemoryBytes - directory.Share(p.policy),
		Random:   h.Random,
		Appraise: table.Counts(c.holders),
		Evicted:  func(n int64) { h.Add(p.metrics.evicted, n) },
		Full:     func() { h.Add(p.metrics.full, 1) },
	}), c.holders)
}

func (c *counter) tick() { c.holders.Beat() }

// take makes the quote's charges. If they are pending, Decided follows.
func (s *stream) take() (outcome limiter.Outcome, pending bool) {
	return s.counter.limiter.Take(s.now, s.quote.Charges), false
}

// peek fills in the survey's standings. If they are pending, Decided follows.
func (s *stream) peek() (pending bool) {
	s.counter.limiter.Peek(s.now, s.survey.Charges)
	return false
}

// pay moves charges to their amounts, and never waits.
func (s *stream) pay(bill *price.Bill) { s.counter.limiter.Settle(s.now, bill.Charges) }

// abandon tells the counter that nobody waits for a pending take or peek.
func (s *stream) abandon() {}

// Decided receives the result of a take or a peek that was pending.
func (s *stream) Decided(outcome limiter.Outcome) {
	if !s.host.Enter(s.id) {
		return
	}
	if s.response.surveying {
		s.sendUsage()
	} else {
		s.proceed(outcome)
	}
	s.resume()
}
