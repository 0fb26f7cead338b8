// Package page is the ledger's read-only support page. Its files are served as
// they are and hold no data: the browser asks the support API, with the
// operator's token if one is needed.
package page

import (
	"embed"
	"net/http"
)

//go:embed index.html assets
var files embed.FS

// With Trusted Types required, the browser refuses to read any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler serves / and /assets/.
var Handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-cache")
	http.FileServerFS(files).ServeHTTP(w, r)
})
