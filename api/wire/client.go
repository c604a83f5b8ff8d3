package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"panemesh/api"
)

// Client calls one daemon. It implements api.Caller.
type Client struct {
	transport *http.Transport
	patience  time.Duration
}

// NewClient returns a client that gives up on a daemon which says nothing, not
// even a keep-alive, for as long as patience. dial must bound itself.
func NewClient(dial func(context.Context) (net.Conn, error), patience time.Duration) *Client {
	return &Client{patience: patience, transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		DisableCompression:  true,
		MaxIdleConnsPerHost: 4,
	}}
}

// CloseIdle drops the connections that are kept for later calls.
func (c *Client) CloseIdle() { c.transport.CloseIdleConnections() }

// LinkError says that no answer came.
type LinkError struct {
	// Sent is false when the daemon cannot have seen the request.
	Sent bool
	// Reused says that the connection was older than the request.
	Reused bool
	Err    error
}

func (e *LinkError) Error() string { return e.Err.Error() }
func (e *LinkError) Unwrap() error { return e.Err }

// ErrSilent is the cause of a LinkError when the connection is open but mute.
var ErrSilent = errors.New("it stopped answering")

// localError is a failure of the caller's own reader, writer or callback.
type localError struct{ error }

// Call implements api.Caller. It returns the daemon's *api.Error, a
// *LinkError, the context's error, or what one of the streams returned.
func (c *Client) Call(parent context.Context, cmd *api.Command, req api.Request, res api.Result, s api.IO) error {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	guard := &watchdog{patience: c.patience, bark: func() { cancel(ErrSilent) }}
	defer guard.stop()
	var sent, reused atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		sent.Store(true)
		reused.Store(info.Reused)
		guard.start()
	}})

	err := c.exchange(ctx, cancel, guard, cmd, req, res, s)
	var answered *api.Error
	var local localError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &local), errors.As(context.Cause(ctx), &local):
		return local.error
	case errors.As(err, &answered):
		return answered
	case parent.Err() != nil:
		return parent.Err()
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return &LinkError{Sent: sent.Load(), Reused: reused.Load(), Err: err}
}

func (c *Client) exchange(ctx context.Context, fail context.CancelCauseFunc, guard *watchdog,
	cmd *api.Command, req api.Request, res api.Result, s api.IO,
) error {
	head, err := json.Marshal(req)
	if err != nil {
		return localError{err}
	}
	var body io.Reader = bytes.NewReader(append(head, '\n'))
	contentType, endInput := "application/json", func() {}
	var inputOpen atomic.Bool
	if s.In != nil {
		inputOpen.Store(true)
		r, w := io.Pipe()
		body, contentType, endInput = io.MultiReader(body, r), Frames, func() { w.Close() }
		defer endInput()
		// The transport does not give up on a request while it waits for its body.
		defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
		// A read from a terminal cannot be interrupted, so this may outlive the
		// call; it ends at its next read, when it finds the pipe closed.
		go func() {
			if err := sendInput(w, s.In); errors.As(err, new(localError)) {
				fail(err)
			}
			inputOpen.Store(false)
			w.Close()
		}()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Ending the request closes its response. Call sees to that, unless it is detached.
	requesting, end := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, end)
	request, err := http.NewRequestWithContext(requesting, http.MethodPost, "http://panemesh"+cmd.Route(), body)
	if err != nil {
		return localError{err}
	}
	request.Header = http.Header{"Accept": {Frames}, "Content-Type": {contentType}, "User-Agent": {"runpane/" + api.Version}}
	response, err := c.transport.RoundTrip(request) //nolint:bodyclose // See end.
	if err != nil {
		return err
	}
	r := bufio.NewReader(guard.watch(response.Body))
	if response.Header.Get("Content-Type") != Frames {
		return refusal(response, r)
	}
	last, err := readFrames(r, s)
	if err != nil {
		return err
	}
	// Reaching the end of the body frees the connection for the next call. After an
	// input that ends only now, that takes a round trip, for which the caller need not wait.
	if inputOpen.Load() && detach() {
		limit := time.AfterFunc(c.patience, end)
		go func() {
			defer end()
			defer limit.Stop()
			_, _ = r.Peek(1)
		}()
	} else {
		endInput()
		_, _ = r.Peek(1)
	}
	if last.Error != nil {
		return last.Error
	}
	return json.Unmarshal(last.Result, res)
}

// refusal reads an answer that was given before any command ran.
func refusal(response *http.Response, body io.Reader) error {
	var failure api.Failure
	if json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(&failure) == nil && failure.Error != nil {
		return failure.Error
	}
	if response.StatusCode == http.StatusForbidden {
		return api.Errorf(api.CodeForbidden, "it does not admit this machine")
	}
	return fmt.Errorf("unexpected answer: %s", response.Status)
}

// readFrames feeds the streams and returns the last frame.
func readFrames(r *bufio.Reader, s api.IO) (frame, error) {
	var chunk []byte
	for {
		f, err := readFrame(r, maxLine)
		if err != nil || f.Result != nil || f.Error != nil {
			return f, err
		}
		if f.Item != nil && s.Item != nil {
			if err := s.Item(f.Item); err != nil {
				return f, localError{err}
			}
		}
		w, left := s.Out, f.Out
		if f.Err > 0 {
			w, left = s.Err, f.Err
		}
		for left > 0 {
			size := min(left, maxChunk)
			if int64(len(chunk)) < size {
				chunk = make([]byte, size)
			}
			if _, err := io.ReadFull(r, chunk[:size]); err != nil {
				return f, err
			}
			if left -= size; w == nil {
				continue
			}
			if _, err := w.Write(chunk[:size]); err != nil {
				return f, localError{err}
			}
		}
	}
}
