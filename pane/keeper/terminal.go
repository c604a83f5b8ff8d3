package keeper

import (
	"encoding/json"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	chunkSize = 64 << 10
	// drainChunks covers more than a PTY or a pipe holds, yet ends under a flood.
	drainChunks = 32
)

type output struct {
	file *os.File
	kind Kind
}

// terminal is one program, from its start until its exit is on disk.
type terminal struct {
	id      string
	pid     int
	log     *liveLog
	input   *os.File
	tty     *os.File // nil on pipes
	outputs []output

	// reaped is set once pid may name another process.
	reaped atomic.Bool
	reason atomic.Pointer[string]
	// done closes when the exit is logged and all is put away.
	done    chan struct{}
	workers sync.WaitGroup

	// order is held from reading output to logging it, so nothing gets in between.
	order      sync.Mutex
	cols, rows int
	ended      bool

	// turn is held while input is written.
	turn    chan struct{}
	replies replyQueue
}

// pump logs an output until it is closed.
func (t *terminal) pump(o output) {
	raw, err := o.file.SyscallConn()
	if err != nil {
		return
	}
	// It fails only when the file is closed, which is the order to stop.
	_ = raw.Read(func(fd uintptr) bool {
		for {
			t.order.Lock()
			err := t.logChunk(int(fd), o.kind)
			t.order.Unlock()
			if err != nil {
				return !errors.Is(err, unix.EAGAIN)
			}
		}
	})
}

// logChunk logs what can be read without waiting. It returns nil if there may be more.
func (t *terminal) logChunk(fd int, kind Kind) (err error) {
	if t.ended {
		return ErrEnded
	}
	pooled := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(pooled)
	buf, filled := pooled[:chunkSize], recordHead
	for filled < len(buf) && err == nil {
		var n int
		switch n, err = unix.Read(fd, buf[filled:]); {
		case errors.Is(err, unix.EINTR):
			err = nil
		case n == 0:
			err = ErrEnded
		case n > 0:
			filled += n
		}
	}
	if filled > recordHead {
		t.log.append(kind, buf[:filled])
	}
	return err
}

// afterOutput runs a step once all that the program has written so far is logged.
func (t *terminal) afterOutput(step func() error) error {
	t.order.Lock()
	defer t.order.Unlock()
	if t.ended {
		return ErrEnded
	}
	for _, o := range t.outputs {
		// An output that fails has nothing more to give.
		_ = control(o.file, func(fd int) (err error) {
			for i := 0; i < drainChunks && err == nil; i++ {
				err = t.logChunk(fd, o.kind)
			}
			return err
		})
	}
	return step()
}

func (t *terminal) note(data []byte) error {
	return t.afterOutput(func() error {
		t.log.append(Note, newRecord(data))
		return nil
	})
}

func (t *terminal) resize(cols, rows int) error {
	if err := checkSize(cols, rows); err != nil {
		return err
	}
	return t.afterOutput(func() error {
		if t.tty != nil {
			if err := control(t.input, func(fd int) error { return setSize(fd, cols, rows) }); err != nil {
				return err
			}
		}
		if cols != t.cols || rows != t.rows {
			t.cols, t.rows = cols, rows
			t.log.append(Resize, sizeRecord(cols, rows))
		}
		return nil
	})
}

func (t *terminal) state() (ttyState, error) {
	s := ttyState{Group: t.pid, Leader: t.pid}
	if t.reaped.Load() {
		return s, ErrEnded
	}
	if t.tty == nil {
		return s, nil
	}
	err := control(t.input, func(fd int) error {
		// The ioctl fills four bytes, which are the low ones wherever we run.
		if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group > 1 {
			s.Group = group
		}
		modes, err := unix.IoctlGetTermios(fd, getTermios)
		if err == nil {
			s.Echo, s.Canonical = modes.Lflag&unix.ECHO != 0, modes.Lflag&unix.ICANON != 0
		}
		return err
	})
	return s, err
}

func (t *terminal) signal(sig syscall.Signal) error {
	s, err := t.state()
	if err != nil {
		return err
	}
	// A group that has just emptied needs no signal.
	if err := unix.Kill(-s.Group, sig); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}

// finish logs the last output and the exit, and hangs up on whatever still has the terminal.
func (t *terminal) finish(status syscall.WaitStatus) {
	ending := Ending{Code: status.ExitStatus()}
	if status.Signaled() {
		ending = Ending{Code: 128 + int(status.Signal()), Signal: unix.SignalName(status.Signal())}
	}
	if reason := t.reason.Load(); reason != nil {
		ending.Reason = *reason
	}
	_ = t.afterOutput(func() error { // Only this step ends a terminal, so it cannot be refused.
		text, _ := json.Marshal(ending) // Numbers and strings always encode.
		t.log.append(Exit, newRecord(text))
		t.ended = true
		return nil
	})
	t.replies.close()
	t.closeFiles()
	t.workers.Wait()
}

func (t *terminal) closeFiles() {
	t.input.Close()
	t.tty.Close()
	for _, o := range t.outputs {
		o.file.Close()
	}
}
