package store

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/google/btree"
)

// Memory is a Store that lasts as long as its process, for tests and trials.
type Memory struct {
	mu       sync.Mutex
	policies map[string]*tree
}

// tree holds one policy's writes in two orders.
type tree struct{ byKey, byExpiry *btree.BTreeG[Write] }

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{policies: map[string]*tree{}} }

func newTree() *tree {
	const degree = 16
	return &tree{
		byKey: btree.NewG(degree, func(a, b Write) bool { return a.Key < b.Key }),
		byExpiry: btree.NewG(degree, func(a, b Write) bool {
			return a.Expires < b.Expires || a.Expires == b.Expires && a.Key < b.Key
		}),
	}
}

func (t *tree) get(key string) []byte {
	if t == nil {
		return nil
	}
	w, _ := t.byKey.Get(Write{Key: key})
	return w.Value
}

func (t *tree) put(w Write) {
	if old, ok := t.byKey.Delete(w); ok {
		t.byExpiry.Delete(old)
	}
	if len(w.Value) == 0 {
		return
	}
	t.byKey.ReplaceOrInsert(w)
	if w.Expires != 0 {
		t.byExpiry.ReplaceOrInsert(w)
	}
}

// Get implements Store.
func (m *Memory) Get(_ context.Context, policy string, items []Item) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range items {
		items[i].Value = m.policies[policy].get(items[i].Key)
	}
	return nil
}

// Commit implements Store.
func (m *Memory) Commit(_ context.Context, policy string, read []Item, writes []Write) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.policies[policy]
	if err := refresh(read, t.get); err != nil || len(writes) == 0 {
		return err
	}
	if t == nil {
		t = newTree()
		m.policies[policy] = t
	}
	for _, w := range writes {
		t.put(w)
	}
	return nil
}

// Scan implements Store.
func (m *Memory) Scan(_ context.Context, policy, from, to string, limit int) (items []Item, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t := m.policies[policy]; t != nil && limit > 0 {
		t.byKey.AscendRange(Write{Key: from}, Write{Key: to}, func(w Write) bool {
			items = append(items, Item{w.Key, w.Value})
			return len(items) < limit
		})
	}
	return items, nil
}

// Sweep implements Store.
func (m *Memory) Sweep(_ context.Context, policy string, now int64, limit int) (n int, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for t := m.policies[policy]; t != nil && n < limit; n++ {
		w, ok := t.byExpiry.Min()
		if !ok || w.Expires > now {
			break
		}
		t.put(Write{Key: w.Key})
	}
	return n, nil
}

// Policies implements Store.
func (m *Memory) Policies(context.Context) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.policies)), nil
}

// Close implements Store.
func (*Memory) Close() error { return nil }
