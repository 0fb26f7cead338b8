package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Bolt is a Store in one file, for one process. A commit is on disk when it returns.
//
// Each policy has two buckets. One maps a key to its expiry and value; the
// other lists expiry and key, so that a sweep reads only what it deletes.
type Bolt struct{ db *bbolt.DB }

const (
	metaBucket   = "penstock"
	formatField  = "format"
	valuesPrefix = "values/"
	expiryPrefix = "expiry/"
	stampSize    = 8
)

// OpenBolt opens the file at path, or creates it.
func OpenBolt(path string) (*Bolt, error) {
	b, err := openFile(path)
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = errors.New("another process has it open; replicas share counts through Valkey, not a file")
	}
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	return b, nil
}

func openFile(path string) (*Bolt, error) {
	if err := checkWhole(path); err != nil {
		return nil, err
	}
	// The list of free pages is rebuilt on opening, not written by every commit.
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, err
	}
	b := &Bolt{db}
	if err := b.update(claim); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return b, nil
}

// checkWhole refuses a file that was cut short, on which bbolt would crash.
func checkWhole(path string) error {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return nil // opening creates it, or says what is wrong
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: time.Second, ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		info, err := os.Stat(path)
		if err == nil && info.Size() < tx.Size() {
			err = fmt.Errorf("it is cut short, at %d of %d bytes: restore a whole copy", info.Size(), tx.Size())
		}
		return err
	})
}

// claim checks a file's format, or marks an empty file as ours.
func claim(tx *bbolt.Tx) error {
	if meta := tx.Bucket([]byte(metaBucket)); meta != nil {
		if err := checkFormat(string(meta.Get([]byte(formatField)))); err != nil {
			return err
		}
		return errUnchanged
	}
	if name, _ := tx.Cursor().First(); name != nil {
		return errors.New("it holds another program's data; nothing was changed")
	}
	meta, err := tx.CreateBucket([]byte(metaBucket))
	if err != nil {
		return err
	}
	return meta.Put([]byte(formatField), []byte(Format))
}

// errUnchanged ends an update that has nothing to write, which spares the disk.
var errUnchanged = errors.New("unchanged")

func (b *Bolt) update(change func(*bbolt.Tx) error) error {
	if err := b.db.Update(change); !errors.Is(err, errUnchanged) {
		return err
	}
	return nil
}

// buckets are one policy's, and nil until it is written to.
type buckets struct{ values, expiry *bbolt.Bucket }

func bucketsOf(tx *bbolt.Tx, policy string) buckets {
	return buckets{tx.Bucket([]byte(valuesPrefix + policy)), tx.Bucket([]byte(expiryPrefix + policy))}
}

func (p *buckets) create(tx *bbolt.Tx, policy string) (err error) {
	if p.values, err = tx.CreateBucket([]byte(valuesPrefix + policy)); err == nil {
		p.expiry, err = tx.CreateBucket([]byte(expiryPrefix + policy))
	}
	return err
}

func stamped(expires int64, rest []byte) []byte {
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, stampSize+len(rest)), uint64(expires)), rest...)
}

func unstamped(b []byte) (expires int64, rest []byte) {
	if len(b) < stampSize {
		return 0, nil
	}
	return int64(binary.BigEndian.Uint64(b)), b[stampSize:]
}

func (p buckets) get(key string) (value []byte) {
	if p.values != nil {
		_, value = unstamped(p.values.Get([]byte(key)))
	}
	return value
}

func (p buckets) put(w Write) error {
	key := []byte(w.Key)
	was, _ := unstamped(p.values.Get(key))
	if len(w.Value) == 0 {
		return errors.Join(p.values.Delete(key), p.moveExpiry(key, was, 0))
	}
	return errors.Join(p.values.Put(key, stamped(w.Expires, w.Value)), p.moveExpiry(key, was, w.Expires))
}

func (p buckets) moveExpiry(key []byte, from, to int64) (err error) {
	if from != to && from != 0 {
		err = p.expiry.Delete(stamped(from, key))
	}
	if from != to && to != 0 && err == nil {
		err = p.expiry.Put(stamped(to, key), nil)
	}
	return err
}

// Get implements Store.
func (b *Bolt) Get(_ context.Context, policy string, items []Item) error {
	return b.db.View(func(tx *bbolt.Tx) error {
		p := bucketsOf(tx, policy)
		for i := range items {
			items[i].Value = bytes.Clone(p.get(items[i].Key))
		}
		return nil
	})
}

// Commit implements Store.
func (b *Bolt) Commit(_ context.Context, policy string, read []Item, writes []Write) error {
	if len(writes) == 0 {
		return b.db.View(func(tx *bbolt.Tx) error { return refresh(read, bucketsOf(tx, policy).get) })
	}
	return b.db.Update(func(tx *bbolt.Tx) error {
		p := bucketsOf(tx, policy)
		err := refresh(read, p.get)
		if err == nil && p.values == nil {
			err = p.create(tx, policy)
		}
		for i := 0; err == nil && i < len(writes); i++ {
			err = p.put(writes[i])
		}
		return err
	})
}

// Scan implements Store.
func (b *Bolt) Scan(_ context.Context, policy, from, to string, limit int) (items []Item, err error) {
	err = b.db.View(func(tx *bbolt.Tx) error {
		p := bucketsOf(tx, policy)
		if p.values == nil {
			return nil
		}
		c := p.values.Cursor()
		for k, v := c.Seek([]byte(from)); k != nil && string(k) < to && len(items) < limit; k, v = c.Next() {
			_, value := unstamped(v)
			items = append(items, Item{string(k), bytes.Clone(value)})
		}
		return nil
	})
	return items, err
}

// Sweep implements Store.
func (b *Bolt) Sweep(_ context.Context, policy string, now int64, limit int) (int, error) {
	var due []string
	err := b.update(func(tx *bbolt.Tx) error {
		p := bucketsOf(tx, policy)
		if due = p.due(now, limit); len(due) == 0 {
			return errUnchanged
		}
		for _, key := range due {
			if err := p.put(Write{Key: key}); err != nil {
				return err
			}
		}
		return nil
	})
	return len(due), err
}

func (p buckets) due(now int64, limit int) (keys []string) {
	if p.expiry == nil {
		return nil
	}
	c := p.expiry.Cursor()
	for k, _ := c.First(); k != nil && len(keys) < limit; k, _ = c.Next() {
		expires, key := unstamped(k)
		if expires > now {
			break
		}
		keys = append(keys, string(key))
	}
	return keys
}

// Policies implements Store.
func (b *Bolt) Policies(context.Context) (names []string, err error) {
	err = b.db.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(bucket []byte, _ *bbolt.Bucket) error {
			if name, ok := bytes.CutPrefix(bucket, []byte(valuesPrefix)); ok {
				names = append(names, string(name))
			}
			return nil
		})
	})
	return names, err
}

// Close implements Store.
func (b *Bolt) Close() error { return b.db.Close() }
