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
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

//go:embed preload/clock.c
var clockSource []byte

// Clock moves the clocks of the Envoys that were started with it, through a
// preloaded clock_gettime. (libfaketime hangs Envoy.)
type Clock struct {
	env []string
	*readings
}

// readings is the struct of preload/clock.c, in a file that both sides map.
type readings struct{ wall, paused, ahead atomic.Int64 }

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
	const size = int64(unsafe.Sizeof(readings{}))
	if err := file.Truncate(size); err != nil {
		return nil, err
	}
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return &Clock{
		env:      []string{"LD_PRELOAD=" + library, "RIG_CLOCK=" + state},
		readings: (*readings)(unsafe.Pointer(&mapped[0])),
	}, nil
}

// Set freezes the wall clock at t. Ticks and timeouts keep running.
func (c *Clock) Set(t time.Time) { c.wall.Store(t.UnixNano()) }

// Now is the reading of a wall clock that has been Set.
func (c *Clock) Now() time.Time { return time.Unix(0, c.wall.Load()).UTC() }

// Step moves a wall clock that has been Set, and not the monotonic one.
func (c *Clock) Step(d time.Duration) { c.wall.Add(int64(d)) }

// Advance lets d pass on the wall clock and the monotonic one.
func (c *Clock) Advance(d time.Duration) {
	c.Step(d)
	c.Skip(d)
}

// Skip lets d pass on the monotonic clock alone. A timer that becomes due
// fires when its thread next wakes.
func (c *Clock) Skip(d time.Duration) {
	c.ahead.Add(int64(d))
	if c.paused.Load() != 0 {
		c.paused.Add(int64(d))
	}
}

// Pause stops the monotonic clock, so that ticks and timeouts come only by
// Advance and Skip, however slow the machine is.
func (c *Clock) Pause() {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	// Envoy may read the clock before it sees the pause, and must not see it step back.
	c.paused.Store(now.Nano() + c.ahead.Add(int64(time.Second)))
}

// Resume undoes Pause.
func (c *Clock) Resume() { c.paused.Store(0) }
