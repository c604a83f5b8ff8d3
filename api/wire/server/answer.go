package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"panemesh/api"
	"panemesh/api/wire/frame"
)

// answer writes the frames of one response, from any goroutine.
type answer struct {
	w       http.ResponseWriter
	control *http.ResponseController
	gone    context.CancelFunc
	beat    time.Duration

	mu     sync.Mutex
	timer  *time.Timer
	closed bool
}

func (a *answer) write(f *frame.Frame, data []byte) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.closed:
		return io.ErrClosedPipe
	case f == nil:
		a.timer.Reset(a.beat)
		_, err = io.WriteString(a.w, "\n")
	default:
		err = frame.Write(a.w, *f, data)
	}
	if err == nil {
		err = a.control.Flush()
	}
	if err != nil {
		a.closed = true
		a.gone()
	}
	return err
}

func (a *answer) keepAlive() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.timer = time.AfterFunc(a.beat, func() { _ = a.write(nil, nil) })
}

func (a *answer) item(raw json.RawMessage) error { return a.write(&frame.Frame{Item: raw}, nil) }

// finish writes the last frame. It leaves with the end of the response, in one
// packet, unless the response must wait for the caller to end its input.
func (a *answer) finish(res api.Result, err error, flush bool) {
	var last frame.Frame
	if err == nil {
		last.Result, err = json.Marshal(res)
	}
	if err != nil {
		last.Error = api.AsError(err)
	}
	if a.close() && frame.Write(a.w, last, nil) == nil && flush {
		_ = a.control.Flush()
	}
}

// close shuts out other writers, and reports whether it was the one to do so.
func (a *answer) close() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.timer != nil {
		a.timer.Stop()
	}
	wasOpen := !a.closed
	a.closed = true
	return wasOpen
}

// channel is a handler's Out or Err.
type channel struct {
	a     *answer
	isErr bool
}

func (c channel) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	f := frame.Frame{Out: int64(len(p))}
	if c.isErr {
		f = frame.Frame{Err: int64(len(p))}
	}
	if err := c.a.write(&f, p); err != nil {
		return 0, err
	}
	return len(p), nil
}
