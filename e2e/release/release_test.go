//go:build e2e

// Package release gets the command as users do, from the last commit, and uses
// it where there is no source and no Go.
package release

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"penstock/e2e/rig"
)

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, said)
	}
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func clone(t *testing.T) string {
	repository, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	run(t, exec.Command("git", "clone", "--quiet", "file://"+repository, dir))
	return dir
}

func remove(t *testing.T, dirs ...string) {
	for _, dir := range dirs {
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
	}
}

func TestArchive(t *testing.T) {
	name := "penstock-v1-" + runtime.GOOS + "-" + runtime.GOARCH
	first, second, home := clone(t), clone(t), t.TempDir()
	for _, checkout := range []string{first, second} {
		run(t, exec.Command("make", "-C", checkout, "dist", "VERSION=v1", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH))
	}
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(read(t, first, "dist/release", name+".tar.gz")), name)
	if got := string(read(t, second, "dist/release/SHA256SUMS")); got != want {
		t.Errorf("one checkout gives %q, and another lists %q", want, got)
	}
	run(t, exec.Command("tar", "-xzf", filepath.Join(first, "dist/release", name+".tar.gz"), "-C", home))
	remove(t, first, second)
	use(t, filepath.Join(home, name, "penstock"), filepath.Join(home, name, "examples/points"))
}

func TestInstall(t *testing.T) {
	checkout, home := clone(t), t.TempDir()
	run(t, exec.Command("make", "-C", checkout, "install", "PREFIX="+home))
	example := filepath.Join(home, "points")
	if err := os.CopyFS(example, os.DirFS(filepath.Join(checkout, "examples/points"))); err != nil {
		t.Fatal(err)
	}
	remove(t, checkout)
	use(t, filepath.Join(home, "bin/penstock"), example)
}

// use tests and serves the example in a folder.
func use(t *testing.T, command, example string) {
	penstock := func(args ...string) *exec.Cmd {
		cmd := exec.Command(command, args...)
		cmd.Dir, cmd.Env = example, append(os.Environ(), "PATH=")
		return cmd
	}
	run(t, penstock("test", "."))

	address, err := rig.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	server, err := rig.Run(penstock("serve", "policy.json", "--listen", address), filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Kill()
	if err := server.AwaitPort(address); err != nil {
		t.Fatal(err)
	}
	response, err := http.Get("http://" + address + "/v1/me")
	if err != nil {
		t.Fatal(err, server.Log())
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.Header.Get("RateLimit") == "" {
		t.Errorf("got %s with %v, want 200 with RateLimit", response.Status, response.Header)
	}
}
