package replay

import "penstock/limiter"

// callers is the limiter's store. The report needs every caller anyway, so each
// one's counts are kept with its tallies: finding it is much of a line's time.
type callers struct {
	places map[limiter.ID]uint64
	all    []*caller
}

type caller struct {
	record  []byte
	tallies []callerTally
	name    string // known once it is refused

	// Room for the usual record and one limit's tally, in the same stretch of memory.
	bytes [40]byte
	first [1]callerTally
}

// callerTally is a caller's dealings with one limit.
type callerTally struct {
	limit int
	Count
	window, use, peak int64
}

func (cs *callers) place(id limiter.ID) uint64 {
	at, known := cs.places[id]
	if !known {
		who := new(caller)
		who.record, who.tallies = who.bytes[:0], who.first[:0]
		at, cs.all = uint64(len(cs.all)), append(cs.all, who)
		cs.places[id] = at
	}
	return at
}

func (cs *callers) get(id limiter.ID) *caller { return cs.all[cs.place(id)] }

// Load implements limiter.Store.
func (cs *callers) Load(r *limiter.Record) {
	r.Place = cs.place(r.ID)
	r.Data = append(r.Data[:0], cs.all[r.Place].record...)
}

// Swap implements limiter.Store, for one Limiter.
func (cs *callers) Swap(_ int64, r *limiter.Record) error {
	who := cs.all[r.Place]
	who.record = append(who.record[:0], r.Data...)
	return nil
}

// tally is valid until the next call for another limit.
func (who *caller) tally(limit int) *callerTally {
	for i := range who.tallies {
		if who.tallies[i].limit == limit {
			return &who.tallies[i]
		}
	}
	who.tallies = append(who.tallies, callerTally{limit: limit})
	return &who.tallies[len(who.tallies)-1]
}
