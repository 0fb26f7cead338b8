package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.etcd.io/bbolt"
)

func TestMemory(t *testing.T) { suite(t, NewMemory()) }

func TestBolt(t *testing.T) {
	s := openBolt(t, filepath.Join(t.TempDir(), "ledger.db"))
	s.db.NoSync = true
	suite(t, s)
}

// suite is what every Store must do. Each part has a policy of its own.
func suite(t *testing.T, s Store) {
	t.Run("follows a model", func(t *testing.T) { followsModel(t, s) })
	t.Run("loses no update", func(t *testing.T) { losesNoUpdate(t, s) })
	t.Run("takes a large commit", func(t *testing.T) { takesLargeCommit(t, s) })
	t.Run("lists policies", func(t *testing.T) {
		must(t, s.Get(t.Context(), "only-read", []Item{{Key: "a"}}))
		got, err := s.Policies(t.Context())
		if want := []string{"large", "model", "race"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

// followsModel makes random calls, and checks each answer against a plain map.
func followsModel(t *testing.T, s Store) {
	ctx, random, model := t.Context(), rand.New(rand.NewPCG(1, 2)), map[string]Write{}
	texts := []string{"", "\x00", "0", "a", "a\x00", "a/", "a/b", "b\r\n", "é", "\xff\xfe"}
	value := func() []byte { return []byte(texts[random.IntN(len(texts))]) }
	key := func() string { return texts[1+random.IntN(len(texts)-1)] }
	const epoch = 1_800_000_000_000
	for step := range 400 {
		read, want := []Item{{Key: key()}, {Key: key()}}, error(nil)
		must(t, s.Get(ctx, "model", read))
		if wrong := value(); random.IntN(3) == 0 && !bytes.Equal(wrong, read[1].Value) {
			read[1].Value, want = wrong, ErrConflict
		}
		writes := make([]Write, random.IntN(4))
		for i := range writes {
			writes[i] = Write{key(), value(), random.Int64N(2) * (epoch + random.Int64N(9))}
		}
		if err := s.Commit(ctx, "model", read, writes); !errors.Is(err, want) {
			t.Fatalf("step %d: Commit returned %v, want %v", step, err, want)
		}
		for _, r := range read {
			if !bytes.Equal(r.Value, model[r.Key].Value) {
				t.Fatalf("step %d: read %q, want %q", step, r, model[r.Key].Value)
			}
		}
		for i := 0; want == nil && i < len(writes); i++ {
			model[writes[i].Key] = writes[i]
		}
		maps.DeleteFunc(model, func(_ string, w Write) bool { return len(w.Value) == 0 })

		now, before := epoch+random.Int64N(20)-15, len(model)
		maps.DeleteFunc(model, func(_ string, w Write) bool { return w.Expires != 0 && w.Expires <= now })
		if n, err := s.Sweep(ctx, "model", now, 100); err != nil || n != before-len(model) {
			t.Fatalf("step %d: swept %d, %v; want %d", step, n, err, before-len(model))
		}

		from, to, limit := string(value()), key(), random.IntN(8)
		var listed []Item
		for _, k := range slices.Sorted(maps.Keys(model)) {
			if from <= k && k < to && len(listed) < limit {
				listed = append(listed, Item{k, model[k].Value})
			}
		}
		if got, err := s.Scan(ctx, "model", from, to, limit); err != nil || fmt.Sprint(got) != fmt.Sprint(listed) {
			t.Fatalf("step %d: Scan(%q, %q, %d) = %q, %v; want %q", step, from, to, limit, got, err, listed)
		}
	}
}

func losesNoUpdate(t *testing.T, s Store) {
	const writers, each = 4, 50
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			read := []Item{{Key: "n"}}
			for done := 0; done < each; {
				n, _ := strconv.Atoi(string(read[0].Value))
				switch err := s.Commit(t.Context(), "race", read, []Write{{Key: "n", Value: fmt.Append(nil, n+1)}}); {
				case err == nil:
					done++
				case !errors.Is(err, ErrConflict):
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	if got := get(t, s, "race", "n"); got != strconv.Itoa(writers*each) {
		t.Errorf("counted %s, want %d", got, writers*each)
	}
}

// takesLargeCommit passes Lua's limit of 8,000 arguments to a call.
func takesLargeCommit(t *testing.T, s Store) {
	const size = 9000
	read, writes := make([]Item, size), make([]Write, size)
	for i := range writes {
		read[i].Key = fmt.Sprintf("%05d", i)
		writes[i] = Write{read[i].Key, []byte("v"), int64(1 + i)}
	}
	must(t, s.Commit(t.Context(), "large", read, writes))
	if n, err := s.Sweep(t.Context(), "large", size, 10); n != 10 || err != nil {
		t.Errorf("swept %d, %v; want 10", n, err)
	}
	if items, err := s.Scan(t.Context(), "large", "0", End("0"), size); len(items) != size-10 || items[0].Key != "00010" {
		t.Errorf("%d keys are left, %v; want all but the 10 that expired first", len(items), err)
	}
}

func TestBoltKeepsDataAndRefusesASecondProcess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	first := openBolt(t, path)
	must(t, first.Commit(t.Context(), "api", nil, []Write{{Key: "k", Value: []byte("v")}}))
	_, err := OpenBolt(path)
	refused(t, err, "another process has it open")
	must(t, first.Close())
	if got := get(t, openBolt(t, path), "api", "k"); got != "v" {
		t.Errorf("after reopening got %q, want v", got)
	}
}

func TestBoltLeavesUnknownFilesUntouched(t *testing.T) {
	database := func(bucket string) func(string) {
		return func(path string) {
			db, err := bbolt.Open(path, 0o600, nil)
			must(t, err)
			must(t, db.Update(func(tx *bbolt.Tx) error {
				b, _ := tx.CreateBucket([]byte(bucket))
				return b.Put([]byte(formatField), []byte("2"))
			}))
			must(t, db.Close())
		}
	}
	for want, create := range map[string]func(path string){
		`in format "2"`:          database(metaBucket),
		"another program's data": database("theirs"),
		"cut short": func(path string) {
			database(metaBucket)(path)
			must(t, os.Truncate(path, int64(3*os.Getpagesize())))
		},
		"invalid database": func(path string) { must(t, os.WriteFile(path, bytes.Repeat([]byte("text\n"), 4000), 0o600)) },
	} {
		path := filepath.Join(t.TempDir(), "ledger.db")
		create(path)
		before, _ := os.ReadFile(path)
		_, err := OpenBolt(path)
		refused(t, err, want)
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file changed", want)
		}
	}
}

func TestBadValkeyURLsKeepTheirPassword(t *testing.T) {
	for url, want := range map[string]string{
		"valkey://:hunter2%zz@127.0.0.1":               "not of the form",
		"valkey://:1/hunter2@127.0.0.1":                "not of the form",
		"http://:hunter2@127.0.0.1":                    "not of the form",
		"valkey://:hunter2@127.0.0.1?ca_file=a":        "does not use TLS",
		"valkeys://:hunter2@127.0.0.1?ca_file=bolt.go": "no PEM certificate",
	} {
		_, err := valkeyOptions(url)
		if refused(t, err, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error %q holds the password", err)
		}
	}
}

func openBolt(t testing.TB, path string) *Bolt {
	t.Helper()
	s, err := OpenBolt(path)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func get(t *testing.T, s Store, policy, key string) string {
	t.Helper()
	items := []Item{{Key: key}}
	must(t, s.Get(t.Context(), policy, items))
	return string(items[0].Value)
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
