package api

import (
	"context"
	"reflect"
)

// Handler serves one command on the machine where it belongs. The request has
// been validated, and the caller admitted.
type Handler func(ctx context.Context, req Request, s IO) (Result, error)

// Handlers is a daemon's handler for each command. Every package that serves
// commands adds its own, in a method Register.
type Handlers map[*Command]Handler

// Serve sets the handler of a unary command.
func (o Op[Req, Res]) Serve(h Handlers, serve func(context.Context, *Req) (*Res, error)) {
	o.ServeStream(h, func(ctx context.Context, req *Req, _ IO) (*Res, error) { return serve(ctx, req) })
}

// ServeStream sets the handler of a command that has streams.
func (o Op[Req, Res]) ServeStream(h Handlers, serve func(context.Context, *Req, IO) (*Res, error)) {
	h[o.Command] = func(ctx context.Context, req Request, s IO) (Result, error) {
		res, err := serve(ctx, any(req).(*Req), s)
		if err != nil {
			return nil, err
		}
		return any(res).(Result), nil
	}
}

// Call implements Caller, with no routing and no memory of operations.
func (h Handlers) Call(ctx context.Context, c *Command, req Request, res Result, s IO) error {
	serve := h[c]
	if serve == nil {
		return Errorf(CodeUnsupported, "this daemon does not serve %s", c.Name)
	}
	if err := c.Validate(req); err != nil {
		return err
	}
	got, err := serve(ctx, req, s)
	if err == nil {
		reflect.ValueOf(res).Elem().Set(reflect.ValueOf(got).Elem())
	}
	return err
}
