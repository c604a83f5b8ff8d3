package wire

import (
	"io"
	"sync"
	"time"
)

// watchdog barks when a caller has waited too long for a byte. It counts ticks
// rather than reading the clock, so time for which this process was itself
// stopped or asleep is not held against the other side.
type watchdog struct {
	patience time.Duration
	bark     func()

	mu      sync.Mutex
	timer   *time.Timer
	waiting bool
	silence time.Duration
	stopped bool
}

// tickEvery is half a second, or more for one that is very patient.
func (w *watchdog) tickEvery() time.Duration { return max(500*time.Millisecond, w.patience/8) }

func (w *watchdog) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting, w.silence = true, 0
	if w.timer == nil && !w.stopped {
		w.timer = time.AfterFunc(w.tickEvery(), w.tick)
	}
}

func (w *watchdog) pause() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting, w.silence = false, 0
}

func (w *watchdog) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting {
		w.silence += w.tickEvery()
	}
	switch {
	case w.stopped:
	case w.silence >= w.patience:
		w.bark()
	default:
		w.timer.Reset(w.tickEvery())
	}
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	if w.timer != nil {
		w.timer.Stop()
	}
}

// watch counts only the time spent in r.Read: a slow consumer is no dead link.
func (w *watchdog) watch(r io.Reader) io.Reader { return watched{w, r} }

type watched struct {
	w *watchdog
	r io.Reader
}

func (x watched) Read(p []byte) (int, error) {
	x.w.start()
	n, err := x.r.Read(p)
	x.w.pause()
	return n, err
}
