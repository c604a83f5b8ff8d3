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
	"strings"
	"sync/atomic"
	"time"

	"panemesh/api"
	"panemesh/api/wire/frame"
)

const (
	// firstPiece fits in any connection's buffer. The rest of a request is written while the answer is read.
	firstPiece = 8 << 10
	maxLine    = 512 << 20
	// finishLimit bounds the wait for the end of an answer whose result has come.
	finishLimit = 5 * time.Second
)

// exchange is one call.
type exchange struct {
	conns *conns
	fail  context.CancelCauseFunc
	guard *watchdog
	beat  time.Duration

	conn *conn
	// release parts the connection from the call's context, and reports whether it is still open.
	release      func() bool
	sent, reused bool

	// written closes when the writing of the request's JSON is over, and writeErr is how that went.
	written  chan struct{}
	writeErr error
	// input is nil for a call without one.
	input      *chunkWriter
	inputEnded atomic.Bool
}

func (x *exchange) run(ctx context.Context, cmd *api.Command, req api.Request, res api.Result, s api.IO) error {
	line, err := json.Marshal(req)
	if err != nil {
		return localError{err}
	}
	var request []byte
	if line = append(line, '\n'); s.In == nil {
		request = append(requestHead(cmd, len(line), x.beat), line...)
	} else {
		request = appendChunk(requestHead(cmd, -1, x.beat), line)
	}
	first := min(len(request), firstPiece)
	if err := x.begin(ctx, request[:first]); err != nil {
		return err
	}
	if x.written = make(chan struct{}); s.In != nil {
		x.input = &chunkWriter{w: x.conn}
	}
	if first == len(request) && s.In == nil {
		close(x.written)
	} else {
		// A read from a terminal cannot be interrupted, so this may outlive the
		// call; it ends at its next read, when it finds the request ended.
		go x.sendRest(request[first:], s.In)
	}

	response, failure, err := x.receive(res, s)
	switch {
	case !x.release() || err != nil || response.last:
		x.conn.Close()
	case s.In == nil || x.inputEnded.Load():
		x.finish(response)
	default:
		// The answer ends only when the daemon has seen the input end, which is a round trip away.
		go x.finish(response)
	}
	if failure != nil {
		return failure
	}
	return err
}

// begin writes the start of the request. A kept connection that takes none of it is passed over.
func (x *exchange) begin(ctx context.Context, start []byte) error {
	for ctx.Err() == nil {
		c, err := x.conns.take(ctx)
		if err != nil {
			return err
		}
		x.conn, x.reused, x.release = c, c.stirred != nil, context.AfterFunc(ctx, func() { c.Close() })
		if got, ok := ctx.Value(traceKey{}).(func(net.Conn)); ok {
			got(c.Conn)
		}
		x.guard.start()
		var n int
		n, x.writeErr = c.Write(start)
		// Even a new connection that takes nothing may hold the reason.
		if x.sent = n > 0 || !x.reused; x.sent {
			return nil
		}
		x.guard.pause()
		x.release()
		c.Close()
	}
	return ctx.Err()
}

// sendRest leaves a failure to write to the reader of the answer, who may learn why.
func (x *exchange) sendRest(rest []byte, in io.Reader) {
	if x.writeErr == nil && len(rest) > 0 {
		_, x.writeErr = x.conn.Write(rest)
	}
	if close(x.written); x.writeErr != nil || in == nil {
		return
	}
	if err := frame.SendInput(x.input, callersInput{in, &x.inputEnded}); errors.As(err, new(localError)) {
		x.fail(err)
	}
	x.input.Close()
}

// callersInput notes its end, and marks its failures as the caller's own.
type callersInput struct {
	io.Reader
	ended *atomic.Bool
}

func (in callersInput) Read(p []byte) (int, error) {
	n, err := in.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		in.ended.Store(true)
	} else if err != nil {
		err = localError{err}
	}
	return n, err
}

func (x *exchange) receive(res api.Result, s api.IO) (*response, *api.Error, error) {
	response, err := readResponse(bufio.NewReader(x.guard.watch(x.conn)))
	if err != nil {
		return nil, nil, err
	}
	if response.contentType != frame.MediaType {
		return nil, nil, refusal(response)
	}
	failure, err := readFrames(bufio.NewReader(response), res, s)
	return response, failure, err
}

// finish ends the request and the answer, which frees the connection for the next call.
func (x *exchange) finish(response *response) {
	limit := time.AfterFunc(finishLimit, func() { x.conn.Close() })
	<-x.written
	err := x.writeErr
	if err == nil && x.input != nil {
		err = x.input.Close()
	}
	if err == nil {
		_, err = response.Read(make([]byte, 1))
	}
	if limit.Stop() && errors.Is(err, io.EOF) && response.r.Buffered() == 0 {
		x.conns.keep(x.conn)
	} else {
		x.conn.Close()
	}
}

// NotAdmitted is the message of the error that a stranger gets.
const NotAdmitted = "it does not admit this machine"

// refusal reads an answer that was given before any command ran.
func refusal(response *response) error {
	var failure api.Failure
	if json.NewDecoder(io.LimitReader(response, 1<<20)).Decode(&failure) == nil && failure.Error != nil {
		return failure.Error
	}
	if strings.HasPrefix(response.status, "403") {
		return api.Errorf(api.CodeForbidden, NotAdmitted)
	}
	return fmt.Errorf("unexpected answer: %.80q", response.status)
}

// readFrames feeds the streams. At the last frame it fills in the result, or returns the command's failure.
func readFrames(r *bufio.Reader, res api.Result, s api.IO) (*api.Error, error) {
	var chunk []byte
	for {
		line, err := frame.NextLine(r, maxLine)
		if err != nil {
			return nil, err
		}
		if bytes.HasPrefix(line, []byte(frame.ResultOpens)) {
			// A result may be megabytes, which this scans half as often.
			return nil, json.Unmarshal(line, &struct {
				Result api.Result `json:"result"`
			}{res})
		}
		f, err := frame.Parse(line)
		switch {
		case err != nil || f.Error != nil:
			return f.Error, err
		case f.Result != nil:
			return nil, json.Unmarshal(f.Result, res)
		case f.Item != nil && s.Item != nil:
			if err := s.Item(f.Item); err != nil {
				return nil, localError{err}
			}
		}
		w, left := s.Out, f.Out
		if f.Err > 0 {
			w, left = s.Err, f.Err
		}
		for left > 0 {
			size := min(left, frame.MaxChunk)
			if int64(len(chunk)) < size {
				chunk = make([]byte, size)
			}
			if _, err := io.ReadFull(r, chunk[:size]); err != nil {
				return nil, err
			}
			if left -= size; w == nil {
				continue
			}
			if _, err := w.Write(chunk[:size]); err != nil {
				return nil, localError{err}
			}
		}
	}
}
