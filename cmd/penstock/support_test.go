package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"penstock/internal/ledger"
	"penstock/internal/ledger/ledgertest"
)

// TestSupport gives each script a filled ledger, which must never be sent a key.
func TestSupport(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/support",
		Setup: func(env *testscript.Env) error {
			tokens := ledger.Tokens{Proxy: "for-proxies", Operator: "for-operators"}
			filled := ledger.New(ledger.Options{Store: ledgertest.Store(t), Now: ledgertest.Now, Tokens: tokens})
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if request, err := httputil.DumpRequest(r, true); err != nil || bytes.Contains(request, []byte("sk_live")) {
					t.Errorf("the ledger was sent a key (%v):\n%s", err, request)
				}
				filled.ServeHTTP(w, r)
			}))
			env.Defer(server.Close)
			env.Setenv("PENSTOCK_LEDGER", server.URL)
			env.Setenv(ledger.OperatorTokenEnv, tokens.Operator+"\n")
			env.Setenv("KEY", ledgertest.Key)
			env.Setenv("MARKUP", ledgertest.Markup)
			return nil
		},
	})
}
