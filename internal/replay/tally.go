package replay

import (
	"strings"

	"penstock/config"
	"penstock/internal/accesslog"
	"penstock/internal/price"
	"penstock/limiter"
)

// tally counts what became of the requests.
type tally struct {
	first                      int64
	requests, refused, exempt  int64
	faulty, late               int64
	anonymous, untimed, was429 int64

	limits     []limitTally
	operations []Count // the last is for requests that match none
	timeline   timeline
}

type limitTally struct {
	Count
	byFallback int64
	callers    map[limiter.ID]*callerTally
	current    *callerTally // of the request being counted
}

type callerTally struct {
	Count
	name              string // known once it is refused
	window, use, peak int64
}

func newTally(p *config.Policy) tally {
	t := tally{limits: make([]limitTally, len(p.Limits)), operations: make([]Count, len(p.Operations)+1)}
	for i := range t.limits {
		t.limits[i].callers = map[limiter.ID]*callerTally{}
	}
	return t
}

// count notes a decision. A shadow limit's refusal counts as any other.
func (t *tally) count(q *price.Quote, e *accesslog.Entry, now int64) (refused bool) {
	for i := range q.Charges {
		c, line := &q.Charges[i], &q.Lines[i]
		l := &t.limits[line.Limit.Index]
		who := l.callers[c.Caller]
		if who == nil {
			who = new(callerTally)
			l.callers[c.Caller] = who
		}
		refuses := c.Verdict != limiter.Fits
		if refuses && who.name == "" {
			who.name = callerName(q.Caller(line))
		}
		l.current, refused = who, refused || refuses
		l.add(refuses)
		who.add(refuses)
		l.byFallback += one(line.Fallback != price.Direct)
		if c.Rule.Algorithm == limiter.Concurrent {
			who.peak = max(who.peak, c.Used+one(refuses))
		}
	}
	t.faulty += one(!refused && q.Fault != 0)
	refused = refused || q.Fault != 0
	if t.requests++; t.requests == 1 {
		t.first = now
	}
	t.refused += one(refused)
	t.anonymous += one(e.Peer == "")
	t.untimed += one(e.Duration == accesslog.Unknown)
	t.was429 += one(e.Status == 429)
	switch {
	case q.Exempt:
		t.exempt++
	case q.Operation != nil:
		t.operations[q.Operation.Index].add(refused)
	default:
		t.operations[len(t.operations)-1].add(refused)
	}
	t.timeline.add(now, refused)
	return refused
}

// demand adds to what each caller asked for in this window, admitted or not:
// usage that stopped at the limit would be no guide to choosing one.
func (t *tally) demand(q *price.Quote, refused bool, now int64) {
	for i := range q.Charges {
		c, line := &q.Charges[i], &q.Lines[i]
		if c.Rule.Algorithm == limiter.Concurrent || c.Rule.Algorithm == limiter.Lockout {
			continue
		}
		window := now + c.Reset
		if c.Rule.Window.Calendar == 0 {
			window = now / c.Rule.Window.Length
		}
		who := t.limits[line.Limit.Index].current
		if who.window != window {
			who.window, who.use = window, 0
		}
		amount := c.Paid
		if refused {
			amount = line.Cost
		}
		who.use = min(who.use+amount, limiter.Max)
		who.peak = max(who.peak, who.use)
	}
}

func one(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func callerName(pairs []price.Pair) string {
	if len(pairs) == 0 {
		return "everyone"
	}
	words := make([]string, len(pairs))
	for i, p := range pairs {
		words[i] = p.Name + "=" + p.Value
	}
	return strings.Join(words, " ")
}

// timeline counts requests in equal periods, which lengthen as the log goes on.
type timeline struct {
	start, step int64
	periods     []Count
}

const maxPeriods = 180

func (l *timeline) add(now int64, refused bool) {
	if l.step == 0 {
		l.start, l.step = now-now%1000, 1000
	}
	for (now-l.start)/l.step >= maxPeriods {
		longer := make([]Count, (len(l.periods)+1)/2)
		for i, p := range l.periods {
			longer[i/2].Requests += p.Requests
			longer[i/2].Refused += p.Refused
		}
		l.periods, l.step = longer, 2*l.step
	}
	at := int((now - l.start) / l.step)
	for len(l.periods) <= at {
		l.periods = append(l.periods, Count{})
	}
	l.periods[at].add(refused)
}
