//go:build linux

package rig

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

//go:embed preload/clock.c
var clockSource []byte

// Clock moves the clocks of the Envoys that were started with it, through a
// preloaded clock_gettime. (libfaketime hangs Envoy.)
type Clock struct {
	env   []string
	wall  *atomic.Int64
	ahead *atomic.Int64
}

// NewClock compiles the preloaded library into dir. The clock tells the real
// time until it is Set.
func NewClock(dir string) (*Clock, error) {
	library, state := filepath.Join(dir, "clock.so"), filepath.Join(dir, "clock")
	cc := exec.Command("cc", "-shared", "-fPIC", "-O2", "-o", library, "-x", "c", "-")
	cc.Stdin = bytes.NewReader(clockSource)
	if out, err := cc.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("compiling the movable clock: %w\n%s", err, out)
	}
	file, err := os.Create(state)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(16); err != nil {
		return nil, err
	}
	mapped, err := syscall.Mmap(int(file.Fd()), 0, 16, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return &Clock{
		env:   []string{"LD_PRELOAD=" + library, "RIG_CLOCK=" + state},
		wall:  (*atomic.Int64)(unsafe.Pointer(&mapped[0])),
		ahead: (*atomic.Int64)(unsafe.Pointer(&mapped[8])),
	}, nil
}

// Set freezes the wall clock at t. Ticks and timeouts keep running.
func (c *Clock) Set(t time.Time) { c.wall.Store(t.UnixNano()) }

// Now is the reading of a wall clock that has been Set.
func (c *Clock) Now() time.Time { return time.Unix(0, c.wall.Load()).UTC() }

// Advance lets d pass on the wall clock and the monotonic one. A timer that
// becomes due fires when its thread next wakes.
func (c *Clock) Advance(d time.Duration) {
	c.wall.Add(int64(d))
	c.ahead.Add(int64(d))
}
