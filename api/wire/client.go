// Package wire carries commands over HTTP, the same way on a unix socket and on the tailnet.
//
// A request is a POST of its JSON to the command's route. A unary command answers with
// JSON. A stream, and anything asked for with `Accept: application/x-panemesh-frames`,
// answers in the format of package frame. This package is the caller's side.
package wire

import (
	"context"
	"errors"
	"net"
	"time"

	"panemesh/api"
	"panemesh/api/wire/frame"
)

// Client calls one daemon. It implements api.Caller.
type Client struct {
	conns    conns
	patience time.Duration
}

// NewClient returns a client that gives up on a daemon which says nothing, not
// even a keep-alive, for as long as patience. dial must bound itself, unless the call has a Pulse.
func NewClient(dial func(context.Context) (net.Conn, error), patience time.Duration) *Client {
	return &Client{conns: conns{dial: dial}, patience: patience}
}

// CloseIdle drops the connections that are kept for later calls.
func (c *Client) CloseIdle() { c.conns.closeIdle() }

type traceKey struct{}

// WithTrace has a call made with the context report the connection that it is about to use.
func WithTrace(ctx context.Context, got func(net.Conn)) context.Context {
	outer, _ := ctx.Value(traceKey{}).(func(net.Conn))
	return context.WithValue(ctx, traceKey{}, func(c net.Conn) {
		if got(c); outer != nil {
			outer(c)
		}
	})
}

type beatKey struct{}

// WithBeat has a call made with the context ask for keep-alives only that often, and be as much more patient.
func WithBeat(ctx context.Context, beat time.Duration) context.Context {
	return context.WithValue(ctx, beatKey{}, beat)
}

type pulseKey struct{}

// WithPulse has a call made with the context, its dial included, wait out a stall for as long as there is a pulse.
func WithPulse(ctx context.Context, pulse Pulse) context.Context {
	return context.WithValue(ctx, pulseKey{}, pulse)
}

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
	x := &exchange{conns: &c.conns, fail: cancel}
	x.beat, _ = ctx.Value(beatKey{}).(time.Duration)
	x.guard = &watchdog{patience: c.patience + max(x.beat-frame.Beat, 0), bark: func() { cancel(ErrSilent) }}
	defer x.guard.stop()
	if x.guard.pulse, _ = ctx.Value(pulseKey{}).(Pulse); x.guard.pulse != nil {
		x.guard.start()
	}

	err := x.run(ctx, cmd, req, res, s)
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
	return &LinkError{Sent: x.sent, Reused: x.reused, Err: err}
}
