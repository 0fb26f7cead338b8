package alert

import (
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"penstock/internal/ledger/event"
	"penstock/internal/ledger/store"
)

// The sample is a bbolt file with two events: one whose webhook has failed once,
// and one still in the outbox. Files like it are in use, so it is never rewritten.
func TestOpensAFileOfFormat1(t *testing.T) {
	sample, err := os.Open("testdata/format1.db.gz")
	must(t, err)
	defer sample.Close()
	unzipped, err := gzip.NewReader(sample)
	must(t, err)
	data, err := io.ReadAll(unzipped)
	must(t, err)
	path := filepath.Join(t.TempDir(), "ledger.db")
	must(t, os.WriteFile(path, data, 0o600))

	w := newWorld(t)
	w.store, err = store.OpenBolt(path)
	must(t, err)
	defer w.store.Close()
	page, err := event.Read(t.Context(), w.store, "api", event.Query{Attributes: map[string]string{"org": "acme"}, Size: 10})
	if err != nil || len(page.Events) != 2 || page.Events[1].Used != 8000 || !page.Events[1].Time.Equal(w.now) {
		t.Errorf("got the feed %+v, %v", page, err)
	}
	ch, _ := hook(t, func(http.ResponseWriter, *http.Request) {})
	w.after(time.Minute, w.courier(ch), "delivered", "delivered")
	if n, err := w.store.Sweep(t.Context(), "api", w.now.Add(event.Retention).UnixMilli(), 100); n != 4 || err != nil {
		t.Errorf("swept %d keys, %v; want two events and their index entries", n, err)
	}
}
