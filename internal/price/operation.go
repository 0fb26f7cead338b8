package price

import (
	"slices"

	"penstock/config"
	"penstock/internal/match"
)

// choose finds the part's operation. Where the upstream could understand the
// part in several ways, through its path or a repeated value, the dearest wins.
func (p *part) choose() {
	p.candidates = p.candidates[:0]
	if len(p.q.Policy.Operations) == 0 && len(p.q.Policy.Surcharges) == 0 {
		return
	}
	ambiguous := match.Ambiguity(p.target)
	for r := match.Reading(0); ; {
		p.addCandidates(r)
		if r = nextReading(r, ambiguous); r == 0 {
			break
		}
	}
	best := p.candidates[0]
	if len(p.candidates) > 1 && !p.undecided {
		best = p.dearest()
	}
	p.follow(best)
}

// addCandidates goes down the matching operations until one surely applies.
func (p *part) addCandidates(r match.Reading) {
	p.follow(route{reading: r})
	for _, hit := range p.match(p.q.Policy.Routes) {
		op := p.q.Policy.Operations[hit.ID]
		p.operation, p.pattern = op, hit.Pattern
		p.byBody = p.byBody || op.ReadsBody && testsBody(&op.Conditions)
		t := p.holds(&op.Conditions)
		if t == no {
			continue
		}
		p.candidates = append(p.candidates, p.route)
		if t == yes {
			return
		}
		p.undecided = p.undecided || t == unknown
	}
	p.candidates = append(p.candidates, route{reading: r})
}

// dearest ranks the candidates: any operation over none, then a batch, whose
// parts have no bound, then by points, then by the other meters.
func (p *part) dearest() route {
	var best route
	var most [4]int64
	fault := p.q.Fault
	for i, r := range p.candidates {
		p.follow(r)
		p.sumCosts(false)
		var rank [4]int64
		if r.operation != nil {
			rank[0] = 1
			if r.operation.Batch != nil {
				rank[1] = 1
			}
		}
		for _, c := range p.costs {
			place := 3
			if c.meter == config.Points {
				place = 2
			}
			rank[place] = add(rank[place], max(c.amount, c.atWorst))
		}
		if i == 0 || slices.Compare(rank[:], most[:]) > 0 {
			best, most = r, rank
		}
	}
	if fault != 0 {
		p.q.Fault = fault
	}
	return best
}

// priceUndecided prices a part whose operation is not yet known, at what every
// candidate would cost. The headers may leave before the choice is made, so
// they get the edits of all.
func (p *part) priceUndecided() {
	q := p.q
	fault := q.Fault
	q.total = q.total[:0] // free until the whole is priced
	for i, r := range p.candidates {
		p.follow(r)
		if op := r.operation; op != nil {
			p.prepare(op)
			q.MayNeedBody = q.MayNeedBody || op.ReadsBody
		}
		p.sumCosts(false)
		if i == 0 {
			q.total = append(q.total, p.costs...)
		}
		q.total = q.total.common(p.costs)
	}
	q.Fault = fault // a candidate's own fault counts only if it is chosen
	if p.byBody {
		p.bodyReady() // but the choice cannot be made without a readable body
	}
	p.costs, q.total = append(p.costs[:0], q.total...), q.total[:0]
	p.route = route{reading: p.reading}
}

// prepare applies an operation's clamps, and notes what it needs of the headers.
func (p *part) prepare(op *config.Operation) {
	for _, c := range op.Clamps {
		p.clamp(c)
	}
	if op.Batch != nil {
		p.q.Edits.BodyMayChange = p.q.Edits.BodyMayChange || p.q.Policy.HasClamps
	}
	for _, g := range op.Guards {
		if g.Check.Sources[0].Kind == config.ResponseBody {
			p.q.Edits.Uncompressed = true
		}
	}
}

// guard checks what the request shows. Package filter brings the rest, as the
// body streams and when the response comes.
func (p *part) guard(op *config.Operation) {
	q := p.q
	for _, g := range op.Guards {
		kind := g.Check.Sources[0].Kind
		switch {
		case kind >= config.ResponseHeader:
		case kind == config.RequestBytes && p.isWhole() && q.size == unknownSize:
			if q.sizeCap == nil || g.Max < q.sizeCap.Max {
				q.sizeCap = g
			}
		case q.Fault == 0 && p.number(g.Check).exceeds(g.Max):
			if q.Fault == 0 {
				q.Fault, q.Guard = Guarded, g
			}
		}
	}
}
