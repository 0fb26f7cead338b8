package book

import "penstock/internal/ledger/store"

const (
	// recentBytes bounds a policy's recent values: some 20,000 callers'.
	recentBytes = 8 << 20
	// entryBytes is what a map spends on an entry.
	entryBytes = 64
	// wariness is how many reads follow a conflict before values are guessed again.
	wariness = 32
)

// recent holds the values that a lane last committed. They are a guess at what
// the store has, which saves reading it: the next commit checks them in any case.
type recent struct {
	values map[string][]byte
	bytes  int
	wary   int // reads to go; where replicas share callers, a guess only wastes work
}

// guess fills in the items, and reports whether it knew them all. r may be nil.
func (r *recent) guess(items []store.Item) (known bool) {
	if r == nil {
		return false
	}
	if r.wary > 0 {
		r.wary--
		return false
	}
	for i := range items {
		if items[i].Value, known = r.values[items[i].Key]; !known {
			break
		}
	}
	return known
}

// learn notes a transaction that was committed.
func (r *recent) learn(t *transaction) {
	if t.conflicted {
		r.wary = wariness
	}
	if r.values == nil || r.bytes > recentBytes {
		r.values, r.bytes = map[string][]byte{}, 0
	}
	for _, w := range t.writes {
		if at, read := t.places[w.Key]; read {
			t.read[at].Value = w.Value
		}
	}
	for _, item := range t.read {
		old, known := r.values[item.Key]
		if !known {
			r.bytes += entryBytes + len(item.Key)
		}
		r.values[item.Key], r.bytes = item.Value, r.bytes+cap(item.Value)-cap(old)
	}
}
