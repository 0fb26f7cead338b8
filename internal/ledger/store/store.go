// Package store keeps the ledger's data: for each policy, an ordered map of
// keys to values that changes only by atomic compare-and-set. It knows nothing
// of what the values mean, and has no clock.
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
)

// Format is the version of the stored keys and values.
const Format = "1"

// ErrConflict says that a value changed between its reading and the commit.
var ErrConflict = errors.New("the stored values changed")

// Store is safe for concurrent use. Keys are 1 to 1,024 arbitrary bytes. An
// absent key and an empty value are the same. Values passed in or handed out
// must not be modified afterwards.
type Store interface {
	// Get fills in the value of each item, all from one moment.
	Get(ctx context.Context, policy string, items []Item) error
	// Commit makes all the writes, in order, if every item that was read still
	// has its value. Otherwise it writes nothing, brings read up to date and
	// returns ErrConflict. After any other error, either may have happened.
	Commit(ctx context.Context, policy string, read []Item, writes []Write) error
	// Scan lists up to limit items in the order of their keys, starting with
	// from and stopping before to.
	Scan(ctx context.Context, policy, from, to string, limit int) ([]Item, error)
	// Sweep deletes up to limit keys that expire at or before now, and says how many.
	Sweep(ctx context.Context, policy string, now int64, limit int) (int, error)
	// Policies lists, in order, the policies that have ever been written to.
	Policies(ctx context.Context) ([]string, error)
	Close() error
}

// Item is a key and its value.
type Item struct {
	Key   string
	Value []byte
}

// Write sets a key, or deletes it if Value is empty.
type Write struct {
	Key   string
	Value []byte
	// Expires is when Sweep may delete the key, in Unix milliseconds; 0 is never.
	// Until it is swept the key can be read. A write that leaves Expires as it
	// was is cheaper than one that moves it.
	Expires int64
}

// End returns the first key after all that start with prefix, whose last byte
// must be below 0xff.
func End(prefix string) string {
	end := []byte(prefix)
	end[len(end)-1]++
	return string(end)
}

// refresh brings read up to date, and returns ErrConflict if that changed it.
func refresh(read []Item, current func(key string) []byte) (err error) {
	for i := range read {
		if value := current(read[i].Key); !bytes.Equal(value, read[i].Value) {
			read[i].Value, err = bytes.Clone(value), ErrConflict
		}
	}
	return err
}

func checkFormat(found string) error {
	if found != Format {
		return fmt.Errorf("the data is in format %.20q and this ledger reads format %q: run the release that wrote it; nothing was changed", found, Format)
	}
	return nil
}
