package book

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"penstock/internal/ledger/store"
	"penstock/limiter"
)

// The index of callers by how much of a limit they have used. It starts at
// half, so that the many who use little cost nothing.
const (
	nearPrefix  = "near/"
	leastRank   = 50
	highestRank = 999
	// spareRanks allows for entries whose window has ended since they were written.
	spareRanks = 200
)

func nearKey(a *account, l *limit) string {
	return fmt.Sprintf("%s%03d/%s%.200s", nearPrefix, highestRank-l.rank, a.id[:], l.terms.Rule.Name)
}

// rank moves a rate limit to its place in the index.
func (t *transaction) rank(a *account, l *limit) {
	if !l.terms.Rule.Rate() {
		return
	}
	c := t.standing(l)
	rank := min(t.percent(c), highestRank)
	if rank < leastRank {
		rank = 0
	}
	if rank == l.rank && (rank == 0 || t.now < l.rankedUntil) {
		return
	}
	if l.rank != 0 {
		t.writes = append(t.writes, store.Write{Key: nearKey(a, l)})
	}
	if l.rank, l.rankedUntil = rank, t.now+c.Reset; rank != 0 {
		t.writes = append(t.writes, store.Write{Key: nearKey(a, l), Value: a.id[:], Expires: l.rankedUntil})
	}
}

// Nearest lists up to n callers that have used half of a rate limit or more,
// the fullest first.
func (b *Book) Nearest(ctx context.Context, policy string, n int) ([]Caller, error) {
	entries, err := b.store.Scan(ctx, policy, nearPrefix, store.End(nearPrefix), n+spareRanks)
	if err != nil {
		return nil, err
	}
	var ids []limiter.ID
	for _, e := range entries {
		if len(e.Value) != len(limiter.ID{}) {
			return nil, ErrFormat
		}
		ids = append(ids, limiter.ID(e.Value))
	}
	t := b.begin(policy, nil)
	accounts, err := t.openAll(ctx, ids)
	callers := []Caller{}
	for _, a := range accounts {
		if caller := t.show(a); fullness(caller) >= leastRank {
			callers = append(callers, caller)
		}
	}
	slices.SortStableFunc(callers, func(x, y Caller) int { return cmp.Compare(fullness(y), fullness(x)) })
	return callers[:min(max(n, 0), len(callers))], err
}

func fullness(c Caller) (percent int64) {
	for _, l := range c.Limits {
		if l.Kind == Rate {
			percent = max(percent, l.Percent)
		}
	}
	return percent
}

// openAll returns, once each, the accounts of those callers that have a limit.
func (t *transaction) openAll(ctx context.Context, ids []limiter.ID) (accounts []*account, err error) {
	for _, id := range ids {
		t.want(accountKey(id))
	}
	if err := t.fetch(ctx); err != nil {
		return nil, err
	}
	for _, id := range ids {
		a, err := t.open(id)
		if err != nil {
			return nil, err
		}
		if len(a.limits) > 0 && !slices.Contains(accounts, a) {
			accounts = append(accounts, a)
		}
	}
	return accounts, nil
}
