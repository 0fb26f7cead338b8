//go:build linux

package main

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// BenchmarkCommands runs dist/penstock as a user does, and reports the CPU time
// and peak memory of each run. Use it after make build:
//
//	go test ./cmd/penstock -run '^$' -bench Commands -benchtime 3x
func BenchmarkCommands(b *testing.B) {
	for _, size := range []inputs{{"small", 5, 5}, {"large", 5000, 50_000}} {
		b.Run(size.name, func(b *testing.B) {
			dir := size.write(b)
			for _, c := range [][2]string{
				{"check", "check policy.json"},
				{"check-yaml", "check policy.yaml"},
				{"explain", "explain policy.json -H x-api-key:key1 /v1/things1/7"},
				{"docs", "docs policy.json"},
				{"replay", "replay policy.json access.log"},
				{"import", "import openapi openapi.json"},
				{"import-yaml", "import openapi openapi.yaml"},
				{"import-into", "import openapi openapi.json --into policy.json"},
				{"export", "export openapi policy.json openapi.json"},
				{"export-yaml", "export openapi policy.json openapi.yaml"},
				{"render-envoy", "render envoy policy.json"},
				{"render-istio", "render istio operations.json --image r.example.com/p:1"},
				{"render-envoy-gateway", "render envoy-gateway operations.json --image r.example.com/p:1 --gateway eg"},
				{"test", "test scenario.yaml"},
				{"test-native", "test --native scenario.yaml"},
			} {
				b.Run(c[0], func(b *testing.B) { measure(b, dir, c[1], (*exec.Cmd).Run) })
			}
			const serve = "serve policy.json --listen 127.0.0.1:0"
			b.Run("serve-start", func(b *testing.B) { measure(b, dir, serve, serving(0)) })
			b.Run("serve-1000-requests", func(b *testing.B) { measure(b, dir, serve, serving(1000)) })
		})
	}
	for _, c := range [][2]string{{"version", "--version"}, {"module", "module -o -"}, {"image", "image -o -"}} {
		b.Run(c[0], func(b *testing.B) { measure(b, "", c[1], (*exec.Cmd).Run) })
	}
}

// measure leaves out a first run, which fills the cache of compiled modules.
func measure(b *testing.B, dir, arguments string, run func(*exec.Cmd) error) {
	built, err := filepath.Abs("../../dist/penstock")
	if err != nil {
		b.Fatal(err)
	}
	once := func() (cpu, peak int64) {
		var said strings.Builder
		cmd := exec.Command(built, strings.Fields(arguments)...)
		cmd.Dir, cmd.Stderr = dir, &said
		if err := run(cmd); err != nil {
			b.Fatalf("%v (make build makes the command)\n%s", err, &said)
		}
		used := cmd.ProcessState.SysUsage().(*syscall.Rusage)
		return used.Utime.Nano() + used.Stime.Nano(), used.Maxrss
	}
	once()
	var total, most int64
	for b.Loop() {
		cpu, peak := once()
		total, most = total+cpu, max(most, peak)
	}
	b.ReportMetric(float64(total)/1e6/float64(b.N), "cpu-ms")
	b.ReportMetric(float64(most)/1024, "peak-MiB") // Linux reports no less than this process's own
}

// serving waits for serve's curl lines, sends some requests, and stops it.
func serving(requests int) func(*exec.Cmd) error {
	return func(cmd *exec.Cmd) error {
		out, err := cmd.StdoutPipe()
		if err := errors.Join(err, cmd.Start()); err != nil {
			return err
		}
		first, err := bufio.NewReader(out).ReadString('\n')
		base := regexp.MustCompile(`http://\S+`).FindString(first)
		for i := 0; i < requests && err == nil; i++ {
			err = get(fmt.Sprintf("%s/v1/things%d/7", base, i%5), fmt.Sprint("key", i%5))
		}
		return errors.Join(err, cmd.Process.Signal(os.Interrupt), cmd.Wait())
	}
}

func get(address, key string) error {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("x-api-key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", address, response.Status)
	}
	return err
}

// inputs are a policy, its specification, a scenario and 10,000 lines of log.
type inputs struct {
	name                string
	operations, entries int
}

func (in inputs) write(b *testing.B) string {
	dir := b.TempDir()
	// A file is its head, a row for each number, and its tail.
	type part struct {
		head, between string
		rows          int
		row           func(i int) string
	}
	write := func(name string, parts ...part) {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			b.Fatal(err)
		}
		w := bufio.NewWriter(file)
		for _, p := range parts {
			fmt.Fprint(w, p.head)
			for i := range p.rows {
				if i > 0 {
					fmt.Fprint(w, p.between)
				}
				fmt.Fprint(w, p.row(i))
			}
		}
		if err := errors.Join(w.Flush(), file.Close()); err != nil {
			b.Fatal(err)
		}
	}
	operation := func(i int) string {
		return fmt.Sprintf(`{"name": "get-thing%d", "match": "GET /v1/things%[1]d/{id}", "cost": %d}`, i, 1+i%5)
	}
	entry := func(i int) string {
		return fmt.Sprintf(`"sha256:%x": {"org": "org%d", "plan": "pro"}`, sha256.Sum256(fmt.Append(nil, "key", i)), i/10)
	}
	const (
		attributes = `{"key": "header:x-api-key", "org": "directory:org"}`
		limits     = `[{"name": "key", "per": "key", "limit": 3000, "window": "1m"}, {"name": "org", "per": "org", "limit": 100000, "window": "day"}]`
		schema     = `{"type": "object", "properties": {"id": {"type": "string", "description": "What names the thing."}, "size": {"type": "integer", "minimum": 0}, "tags": {"type": "array", "items": {"type": "string"}}}}`
	)
	// The large policy is too much for a Kubernetes resource, so one has few entries.
	for name, entries := range map[string]int{"policy.json": in.entries, "operations.json": 5} {
		write(name,
			part{`{"name": "api", "attributes": ` + attributes + `, "limits": ` + limits + `, "operations": [`, ",\n", in.operations, operation},
			part{`], "directory": {"key": "key", "entries": {`, ",\n", entries, entry}, part{head: "}}}\n"})
	}
	write("policy.yaml",
		part{"name: api\nattributes: " + attributes + "\nlimits: " + limits + "\noperations:\n  - ", "\n  - ", in.operations, operation},
		part{"\ndirectory:\n  key: key\n  entries:\n    ", "\n    ", in.entries, entry})
	write("openapi.json", part{`{"openapi": "3.1.0", "info": {"title": "API", "version": "1"}, "paths": {`, ",\n", in.operations, func(i int) string {
		return fmt.Sprintf(`"/v1/things%d/{id}": {"get": {"operationId": "getThing%[1]d", "x-cost": %d, "responses": {"200": {"description": "A thing.", "content": {"application/json": {"schema": %s}}}}}}`, i, 1+i%7, schema)
	}}, part{head: "}}\n"})
	write("openapi.yaml", part{"openapi: 3.1.0\ninfo: {title: API, version: '1'}\npaths:\n", "", in.operations, func(i int) string {
		return fmt.Sprintf("  /v1/things%d/{id}:\n    get:\n      operationId: getThing%[1]d\n      x-cost: %d\n      responses:\n        '200':\n"+
			"          description: A thing.\n          content:\n            application/json:\n              schema: %s\n", i, 1+i%7, schema)
	}})
	write("scenario.yaml", part{head: "policy: policy.json\nheaders: {x-api-key: key1}\nsteps:\n  - {send: GET /v1/things1/7, times: 100, expect: {status: 200}}\n"})
	write("access.log", part{"", "\n", 10_000, func(i int) string {
		return fmt.Sprintf(`{"start_time":"2027-01-01T00:00:%02dZ","method":"GET","path":"/v1/things%d/7","response_code":200,"key":"key%d"}`, i/200, i%in.operations, i%in.entries)
	}})
	return dir
}
