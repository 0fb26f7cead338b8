package event

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"penstock/internal/ledger/store"
)

// Query selects a page of one policy's events.
type Query struct {
	// Attributes must all be among an event's, exactly as it shows them.
	Attributes map[string]string
	// Cursor is the previous page's Next.
	Cursor string
	Size   int
}

// Page is a stretch of the feed, newest first.
type Page struct {
	Events []Event `json:"events"`
	// Next is empty on the last page. A page before the last can be short.
	Next string `json:"next,omitempty"`
}

// maxExamined bounds the work for a page when few events have all the attributes.
const maxExamined = 2000

// Read returns a page of the feed.
func Read(ctx context.Context, s store.Store, policy string, q Query) (Page, error) {
	prefix := feed
	if len(q.Attributes) > 0 {
		name := slices.Min(slices.Collect(maps.Keys(q.Attributes)))
		prefix = index(name, q.Attributes[name])
	}
	page, batch := Page{Events: []Event{}, Next: q.Cursor}, max(q.Size+1, 100)
	for examined := 0; examined < maxExamined; examined += batch {
		items, err := load(ctx, s, policy, prefix, page.Next, batch)
		if err != nil {
			return Page{}, err
		}
		for _, item := range items {
			if len(page.Events) == q.Size {
				return page, nil
			}
			page.Next = strings.TrimPrefix(item.Key, feed)
			if len(item.Value) == 0 { // swept before its index entry
				continue
			}
			var e Event
			if err := json.Unmarshal(item.Value, &e); err != nil {
				return Page{}, fmt.Errorf("event %s: %w", page.Next, err)
			}
			if e.has(q.Attributes) {
				page.Events = append(page.Events, e)
			}
		}
		if len(items) < batch {
			return Page{Events: page.Events}, nil
		}
	}
	return page, nil
}

// load returns the events that are listed under prefix, after the given ID.
func load(ctx context.Context, s store.Store, policy, prefix, after string, limit int) ([]store.Item, error) {
	items, err := s.Scan(ctx, policy, prefix+after+"\x00", store.End(prefix), limit)
	if err != nil || prefix == feed {
		return items, err
	}
	for i := range items {
		items[i] = store.Item{Key: feed + strings.TrimPrefix(items[i].Key, prefix)}
	}
	return items, s.Get(ctx, policy, items)
}

func (e Event) has(attributes map[string]string) bool {
	for name, value := range attributes {
		if e.Attributes[name] != value {
			return false
		}
	}
	return true
}
