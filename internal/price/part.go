package price

import (
	"penstock/config"
	"penstock/internal/match"
)

// part is something priced as one request: the whole, or an item of a batch.
type part struct {
	q              *Quote
	method, target string
	body           string
	syntax         syntax
	clamped        bool // the body has been rewritten

	route
	path       match.Path
	pathRead   bool
	hits       []match.Hit
	candidates []route
	undecided  bool // the operation waits for a Need
	byBody     bool // the body had a say in the choice of operation

	values  []value
	passing value // the last value that depends on the route, which is not kept
	callers []caller
	costs   costs
}

// route is one way to understand a part.
type route struct {
	reading   match.Reading
	operation *config.Operation
	pattern   *match.Pattern
}

func (p *part) start(q *Quote, method, target, body string) {
	p.q, p.method, p.target, p.body = q, method, target, body
	p.syntax, p.clamped, p.pathRead, p.undecided, p.byBody = unchecked, false, false, false, false
	p.route = route{}
	p.values, p.callers, p.costs = p.values[:0], p.callers[:0], p.costs[:0]
}

func (p *part) isWhole() bool { return p == &p.q.whole }

// price chooses the operation, applies its clamps and guards, and sums the cost.
func (p *part) price() {
	p.choose()
	if p.undecided {
		p.priceUndecided()
		return
	}
	if op := p.operation; op != nil {
		p.prepare(op)
		p.guard(op)
	}
	p.sumCosts(true)
}

// match lists a router's patterns for the part, under the current reading.
func (p *part) match(routes *match.Router) []match.Hit {
	if !p.pathRead {
		p.path.Read(p.target, p.reading)
		p.pathRead = true
	}
	p.hits = routes.Match(p.method, &p.path, p.hits[:0])
	return p.hits
}

func (p *part) follow(r route) {
	if r.reading != p.reading {
		p.pathRead = false
		if r.pattern != nil {
			p.path.Read(p.target, r.reading)
			p.pathRead = true
		}
	}
	p.route = r
}

// nextReading steps through the subsets of ambiguous, starting from none. It
// returns none again after the last.
func nextReading(r, ambiguous match.Reading) match.Reading { return (r - ambiguous) & ambiguous }

// selected reports whether a surcharge or an exemption fits.
func (p *part) selected(s *config.Selector) truth {
	if s.Routes == nil {
		return p.holds(&s.Conditions)
	}
	hits := p.match(s.Routes)
	if len(hits) == 0 {
		return no
	}
	own := p.pattern
	p.pattern = hits[0].Pattern // its path: sources name its own parameters
	t := p.holds(&s.Conditions)
	p.pattern = own
	return t
}

// exempt reports whether an exemption fits under every reading of the path.
func (p *part) exempt() bool {
	q := p.q
	if len(q.Policy.Exempt) == 0 {
		return false
	}
	ambiguous := match.Ambiguity(p.target)
	for r := match.Reading(0); ; {
		p.follow(route{reading: r})
		if !p.exemptAsRead() {
			return false
		}
		if r = nextReading(r, ambiguous); r == 0 {
			return true
		}
	}
}

func (p *part) exemptAsRead() bool {
	for _, s := range p.q.Policy.Exempt {
		if p.selected(s) == yes {
			return true
		}
	}
	return false
}
