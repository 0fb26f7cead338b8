package filter

import "time"

// Envoy acts on a reply or a resumption after the callback that asked for it,
// and starts on the next from inside the callbacks that the first one causes.
// Some 300 of them from one callback overflow the VM's stack, and that is a
// trap. So when one answer frees a crowd, most of it waits for quick ticks.
const (
	maxTurns  = 64
	quickTick = time.Millisecond
)

// waker lets a plugin's paused streams go on, a few to a callback.
type waker struct {
	turns   int // given since a callback that is known to be a new one
	backlog []sleeper

	period   time.Duration // of ordinary ticks
	lastTick int64
}

type sleeper struct {
	*stream
	id   uint32 // as it was: the stream may end, and be reused
	step func(*stream)
}

// wake runs a paused stream's next step, now or soon, unless the stream ends first.
func (s *stream) wake(step func(*stream)) {
	w := &s.waker
	if len(w.backlog) == 0 && w.takeTurn() {
		sleeper{s, s.id, step}.run()
		return
	}
	if len(w.backlog) == 0 {
		s.host.SetTickPeriod(quickTick)
	}
	w.backlog = append(w.backlog, sleeper{s, s.id, step})
}

func (s sleeper) run() {
	if s.stream.id == s.id && s.host.Enter(s.id) {
		s.step(s.stream)
		s.resume()
	}
}

func (w *waker) takeTurn() bool {
	w.turns++
	return w.turns <= maxTurns
}

// tick works on the backlog, and reports whether an ordinary tick is due.
func (w *waker) tick(h Host) (ordinary bool) {
	quick := len(w.backlog) > 0
	for w.turns = 0; len(w.backlog) > 0 && w.takeTurn(); w.backlog = w.backlog[1:] {
		w.backlog[0].run()
	}
	if quick && len(w.backlog) == 0 {
		w.backlog = nil
		h.SetTickPeriod(w.period)
	}
	now := h.Uptime()
	ordinary = !quick || now-w.lastTick >= w.period.Milliseconds()
	if ordinary {
		w.lastTick = now
	}
	return ordinary
}
