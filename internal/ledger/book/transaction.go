package book

import (
	"context"
	"errors"

	"penstock/internal/ledger/store"
	"penstock/limiter"
)

// transaction is one try at a commit. It is its limiter's Store and Holders.
type transaction struct {
	*snapshot
	now     int64
	limiter *limiter.Limiter
	holder  limiter.Holder // whose slots the limiter works on

	accounts map[limiter.ID]*account
	opened   []*account // the same, in a fixed order
	receipts map[string]*receipt
	writes   []store.Write
	events   int
	scopes   []string // the keys of those among the writes

	// Working space.
	charges []limiter.Charge
	undo    undo
	one     [1]limiter.Charge
	changes []limiter.Change
}

// snapshot is what has been read of a policy's data. A commit depends on all of it.
type snapshot struct {
	store  store.Store
	policy string
	read   []store.Item
	places map[string]int // in read
	filled int            // how many of read have their values

	recent     *recent // nil to read everything
	conflicted bool
}

// want names a key for the next fetch.
func (s *snapshot) want(key string) {
	if _, ok := s.places[key]; !ok {
		s.places[key] = len(s.read)
		s.read = append(s.read, store.Item{Key: key})
	}
}

func (s *snapshot) fetch(ctx context.Context) error {
	missing := s.read[s.filled:]
	if s.filled = len(s.read); len(missing) == 0 || s.recent.guess(missing) {
		return nil
	}
	return s.store.Get(ctx, s.policy, missing)
}

func (s *snapshot) value(key string) []byte { return s.read[s.places[key]].Value }

// begin starts a transaction on what a snapshot holds, or on nothing.
func (b *Book) begin(policy string, s *snapshot) *transaction {
	if s == nil {
		s = &snapshot{store: b.store, policy: policy, places: map[string]int{}}
	}
	t := &transaction{
		snapshot: s, now: b.now().UnixMilli(),
		accounts: map[limiter.ID]*account{}, receipts: map[string]*receipt{},
	}
	t.limiter = limiter.New(t, t)
	return t
}

// transact runs work and commits what it did, afresh each time that another
// Book has got in first. With known, work may see stale values, so it must
// leave to the commit any failure that depends on them.
func (b *Book) transact(ctx context.Context, policy string, known *recent, work func(*transaction) error) error {
	t := b.begin(policy, nil)
	for t.recent = known; ; t = b.begin(policy, t.snapshot) {
		if err := errors.Join(ctx.Err(), work(t)); err != nil {
			return err
		}
		for _, a := range t.opened {
			if a.dirty {
				t.close(a)
			}
		}
		for key, r := range t.receipts {
			t.writes = append(t.writes, store.Write{Key: key, Value: r.encode(), Expires: roundUp(t.now+receiptLife, day)})
		}
		err := b.store.Commit(ctx, policy, t.read, t.writes)
		if err == nil && known != nil {
			known.learn(t)
		}
		if t.conflicted = errors.Is(err, store.ErrConflict); !t.conflicted {
			return err
		}
	}
}

// open decodes a caller's account, which must have been fetched, and takes back
// the slots whose lease has run out.
func (t *transaction) open(id limiter.ID) (*account, error) {
	if a := t.accounts[id]; a != nil {
		return a, nil
	}
	a := &account{id: id}
	if err := a.decode(t.value(accountKey(id))); err != nil {
		return nil, err
	}
	t.accounts[id], t.opened = a, append(t.opened, a)
	a.forget(t.now)
	t.expireLeases(a)
	return a, nil
}

// close adds the writes that store a changed account.
func (t *transaction) close(a *account) {
	lapse, _ := limiter.Lapse(a.counts)
	expires := roundUp(t.now+linger, hour)
	for i := range a.limits {
		l := &a.limits[i]
		if l.seen {
			l.until = max(l.until, roundUp(max(lapse, t.now+linger), hour))
			t.rank(a, l)
		}
		expires = max(expires, l.until)
	}
	if a.listed != expires/day && len(a.about) > 0 {
		a.listed = expires / day
		t.listScope(a, expires)
	}
	a.version = a.nextVersion(t.now)
	t.writes = append(t.writes, store.Write{Key: accountKey(a.id), Value: a.encode(), Expires: expires})
}

// single returns one charge in the form that the limiter takes.
func (t *transaction) single(terms *limiter.Charge, amount int64) []limiter.Charge {
	t.one[0] = limiter.Charge{
		Rule: terms.Rule, Caller: terms.Caller,
		Allowance: terms.Allowance, Until: terms.Until, Then: terms.Then,
		Amount: amount,
	}
	return t.one[:]
}

// Load implements limiter.Store for the accounts that are open.
func (t *transaction) Load(r *limiter.Record) {
	r.Data = append(r.Data[:0], t.accounts[r.ID].counts...)
}

// Swap implements limiter.Store. Conflicts are found at the commit.
func (t *transaction) Swap(_ int64, r *limiter.Record) error {
	a := t.accounts[r.ID]
	a.counts, a.dirty = append(a.counts[:0], r.Data...), true
	return nil
}

// Self implements limiter.Holders.
func (t *transaction) Self() limiter.Holder { return t.holder }

// Alive implements limiter.Holders: open has taken back the slots of the rest.
func (*transaction) Alive(limiter.Holder) bool { return true }

// Lengths of time, in milliseconds.
const (
	hour = 60 * 60 * 1000
	day  = 24 * hour
	// linger is the least that a caller is kept after it was last seen.
	linger = 5 * 60 * 1000
)

// roundUp keeps an expiry where it is for many commits, which is cheaper.
func roundUp(t, unit int64) int64 { return (t + unit - 1) / unit * unit }
