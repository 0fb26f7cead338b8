package price

import (
	"slices"
	"strings"

	"penstock/config"
	"penstock/internal/host"
	"penstock/limiter"
)

// consultDirectory finds the key's record, or makes the key absent or pending.
func (q *Quote) consultDirectory(key *value) {
	if key.text == "" {
		return
	}
	d := q.Policy.Directory
	record, listed := d.Entries[*key.digest()]
	state := Accepted
	if !listed {
		state = Rejected
		if d.Lookup != nil {
			q.key = *key.digest()
			record, state = q.env.Record(&q.key)
		}
	}
	switch state {
	case Accepted:
		q.record = record
	case Rejected:
		*key = value{attribute: key.attribute}
	case Unasked:
		*key = value{attribute: key.attribute, need: NeedRecord}
	}
}

// Key returns the fingerprint of the key that was last given to Environment.Record.
func (q *Quote) Key() config.Fingerprint { return q.key }

// Credential returns the headers and query fields in which the caller may have
// put the directory's key, and nothing else of the request.
func (q *Quote) Credential() (headers []host.Header, query string) {
	var fields []string
	_, sent, _ := splitTarget(q.Target)
	sources := q.Policy.Directory.Key.Sources
	for i := range sources {
		s := &sources[i]
		if s.Kind == config.Query {
			fields = append(fields, q.pairsNamed(sent, "&", s.Name)...)
		}
		for _, h := range q.Headers {
			if h.Name != HeaderOf(s) {
				continue
			}
			if s.Kind == config.Cookie {
				h.Value = strings.Join(q.pairsNamed(h.Value, ";", s.Name), "; ")
			}
			if h.Value != "" && firstValue(headers, h.Name) != h.Value {
				headers = append(headers, h)
			}
		}
	}
	return headers, strings.Join(fields, "&")
}

func (q *Quote) pairsNamed(list, separator, name string) (pairs []string) {
	for pair := range strings.SplitSeq(list, separator) {
		pair = strings.TrimSpace(pair)
		if key, _, _ := strings.Cut(pair, "="); key == name || q.spells(key, name) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// keepOnlyFirst leaves what may be charged before a lookup: first limits and
// lockouts. It adds the miss limit, which only has to have something left.
func (q *Quote) keepOnlyFirst() {
	kept := 0
	for i := range q.Lines {
		if l := q.Lines[i].Limit; l.First || isLockout(l) {
			q.Charges[kept], q.Lines[kept] = q.Charges[i], q.Lines[i]
			kept++
		}
	}
	q.Charges, q.Lines = q.Charges[:kept], q.Lines[:kept]
	q.whole.addCharge(&q.Bill, q.Policy.Directory.Lookup.Misses, cost{open: true})
}

// Miss returns the charge to settle if the lookup that the quote needs finds nothing.
func (q *Quote) Miss() limiter.Charge {
	at := slices.IndexFunc(q.Lines, func(l Line) bool { return l.Limit.Misses })
	miss := q.Charges[at]
	miss.Amount = 1
	return miss
}
