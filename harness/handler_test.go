package harness

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const bodyPolicy = `{"name": "api",
	"operations": [
		{"name": "query", "match": "POST /query", "clamps": {"field": "body:size", "max": 100, "default": 20}},
		{"name": "download", "match": "GET /download", "guards": {"check": "response_bytes", "max": 4}}],
	"limits": [{"name": "slots", "concurrent": 1}, {"name": "all", "limit": 1000, "window": "1h"}]}`

func serve(t *testing.T, upstream http.HandlerFunc) (*Proxy, *httptest.Server) {
	t.Helper()
	p := start(t, Config{Policy: []byte(bodyPolicy), Native: true})
	server := httptest.NewServer(p.Handler(upstream))
	t.Cleanup(server.Close)
	return p, server
}

func echo(w http.ResponseWriter, r *http.Request) {
	chunk := make([]byte, 64<<10)
	for {
		n, err := r.Body.Read(chunk)
		if n > 0 {
			_, _ = w.Write(chunk[:n])
			w.(http.Flusher).Flush()
		}
		if err != nil {
			return
		}
	}
}

func TestHandlerStreamsBothWays(t *testing.T) {
	_, server := serve(t, echo)
	body, upload := io.Pipe()
	go fmt.Fprintln(upload, "first")
	response := must(http.Post(server.URL, "text/plain", body))
	lines := bufio.NewReader(response.Body)
	equal(t, "line", must(lines.ReadString('\n')), "first\n")
	equal(t, "a second request meanwhile", must(http.Get(server.URL)).StatusCode, http.StatusTooManyRequests)

	const large = 5 << 20 // more than the proxy holds
	go func() {
		_, _ = upload.Write(make([]byte, large))
		upload.Close()
	}()
	equal(t, "the rest", must(io.Copy(io.Discard, lines)), large)
	equal(t, "a request afterwards", must(http.Get(server.URL)).StatusCode, http.StatusOK)
}

func TestHandlerForwardsWhatTheFilterMade(t *testing.T) {
	_, server := serve(t, echo)
	for range 3 { // on one connection
		response := must(http.Post(server.URL+"/query", "application/json", strings.NewReader(`{"size":5000}`)))
		equal(t, "body", string(must(io.ReadAll(response.Body))), `{"size":100}`)
	}
	refused := must(http.Post(server.URL+"/query", "application/json", strings.NewReader(`{"size"`)))
	equal(t, "status", refused.StatusCode, http.StatusBadRequest)
}

func TestHandlerBreaksWithTheStream(t *testing.T) {
	_, server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/down" {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, "abc")
		fmt.Fprint(w, "de")
		<-r.Context().Done()
	})
	body, err := io.ReadAll(must(http.Get(server.URL + "/download")).Body)
	equal(t, "body", string(body), "abc")
	equal(t, "error", err, io.ErrUnexpectedEOF)
	equal(t, "status", must(http.Get(server.URL+"/down")).StatusCode, http.StatusServiceUnavailable)
}

func TestHandlerPassesTrailers(t *testing.T) {
	_, server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Trailer", "Announced")
		fmt.Fprint(w, "hi")
		w.Header().Set("Announced", "1")
		w.Header().Set(http.TrailerPrefix+"Late", "2")
	})
	response := must(http.Get(server.URL))
	must(io.ReadAll(response.Body))
	equal(t, "trailers", fmt.Sprint(response.Trailer), "map[Announced:[1] Late:[2]]")
}

func TestHandlerHoldsASlotForAnUpgradedConnection(t *testing.T) {
	_, server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(err)
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.Copy(conn, conn)
	})
	request := must(http.NewRequest(http.MethodGet, server.URL, nil))
	request.Header = orders("connection: upgrade", "upgrade: echo")
	conn := must(http.DefaultClient.Do(request)).Body.(io.ReadWriteCloser)
	defer conn.Close()
	fmt.Fprintln(conn, "ping")
	equal(t, "echo", must(bufio.NewReader(conn).ReadString('\n')), "ping\n")
	equal(t, "a second request", must(http.Get(server.URL)).StatusCode, http.StatusTooManyRequests)
}
