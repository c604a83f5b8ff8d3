// Package client is the complete caller of a daemon. It gives changes their operation ids and
// repeats them under those, takes up waits that a restart or a sleep has cut, and fans a request
// out over terminals. The command line, the workspace, the MCP tools and the page all call through it.
package client

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"panemesh/api"
	"panemesh/api/retry"
	"panemesh/api/wire"
)

// Client implements api.Caller. Calls may be made from several goroutines.
type Client struct {
	// Daemon makes one attempt at a call.
	Daemon api.Caller
	// From is where the caller stands. It is put in every request.
	From api.Standpoint
	// RepeatChanges repeats every change that was cut off, for a person
	// at a screen, who has no way to give its operation id again.
	RepeatChanges bool
	// OnLost, if set, hears why a call is about to be repeated, once for each call.
	OnLost func(error)
}

const (
	// agentPatience and personPatience are how long a change is repeated once it has been cut off.
	agentPatience  = time.Minute
	personPatience = 10 * time.Second
	// maxFailedStarts keeps a daemon that cannot be started from being waited for until the deadline.
	maxFailedStarts = 25
)

// Call implements api.Caller. A command that waits has one time-out for all of its attempts.
func (c *Client) Call(ctx context.Context, cmd *api.Command, req api.Request, res api.Result, s api.IO) error {
	err := c.call(ctx, cmd, req, res, s)
	if c.RepeatChanges && err != nil && api.AsError(err).Repeatable {
		return api.AsError(err).WithNext("when it answers again, see whether that was done")
	}
	return err
}

func (c *Client) call(ctx context.Context, cmd *api.Command, req api.Request, res api.Result, s api.IO) error {
	once := func() error { return c.once(ctx, cmd, req, res, s) }
	switch cmd {
	case api.AgentsSend.Command:
		if send := req.(*api.AgentsSendRequest); send.Wait {
			return c.sendPrompt(ctx, *send, res.(*api.AgentsSendResult))
		}
	case api.AgentsWait.Command:
		return c.waitForAgents(ctx, req.(*api.AgentsWaitRequest), res.(*api.AgentsWaitResult))
	case api.Ask.Command:
		return c.ask(ctx, *req.(*api.AskRequest), res)
	case api.Run.Command:
		return c.run(ctx, *req.(*api.RunRequest), res)
	case api.Wait.Command:
		return c.waitForTerminal(ctx, *req.(*api.WaitRequest), res)
	case api.WorkerWait.Command:
		return c.waitForWorker(ctx, *req.(*api.WorkerWaitRequest), res)
	case api.WorkerRun.Command, api.WorkerReport.Command, api.Report.Command:
		// An agent seldom tries these twice.
		return c.repeat(ctx, agentPatience, once)
	}
	if c.RepeatChanges && getsOpID(cmd) && cmd.Shape != api.Duplex {
		return c.repeat(ctx, personPatience, once)
	}
	return once()
}

// repeat is persist for a change. One such as a start can take minutes, so the patience counts from the end of its first attempt.
func (c *Client) repeat(ctx context.Context, patience time.Duration, call func() error) error {
	first := call()
	tries := 0
	return c.persist(ctx, time.Now().Add(patience), notBegun, func() error {
		if tries++; tries == 1 {
			return first
		}
		return call()
	})
}

func getsOpID(cmd *api.Command) bool { return cmd.Mutates() && cmd.Effect != api.OnceIfAsked }

// once makes one attempt. The operation id that it gives a change stays in the request, for the next.
func (c *Client) once(ctx context.Context, cmd *api.Command, req api.Request, res api.Result, s api.IO) error {
	head := req.Head()
	head.From = c.From
	if head.OpID == "" && getsOpID(cmd) {
		head.OpID = api.NewOpID()
	}
	return c.Daemon.Call(ctx, cmd, req, res, s)
}

// IsLost reports whether a call failed because a daemon, here or there, was away or went away.
func IsLost(err error) bool {
	return api.Is(err, api.CodeOutcomeUnknown, api.CodeNoDaemon, api.CodeUnreachable)
}

// stage says whether the other machine is known to be at work on a call. Only then is it worth waiting for.
type stage bool

const (
	notBegun stage = false
	begun    stage = true
)

// persist repeats a call that is lost, until the deadline.
func (c *Client) persist(ctx context.Context, deadline time.Time, known stage, call func() error) error {
	var unknown error
	var began time.Time
	failures, failedStarts := 0, 0
	mayPass := func(err error) bool {
		if unknown == nil && api.Is(err, api.CodeOutcomeUnknown) {
			unknown = err
			known = begun
		}
		failedStarts++
		if !api.Is(err, api.CodeNoDaemon) || time.Since(began) > personPatience {
			failedStarts = 0
		}
		if !IsLost(err) || failedStarts > maxFailedStarts || known == notBegun && api.Is(err, api.CodeUnreachable) {
			return false
		}
		failures++
		if failures == 1 && c.OnLost != nil && time.Now().Before(deadline) {
			c.OnLost(err)
		}
		return true
	}
	err := retry.While(ctx, deadline, mayPass, func() error {
		began = time.Now()
		return call()
	})
	// A later attempt that reached nobody would say that nothing was changed.
	if unknown != nil && IsLost(err) {
		return unknown
	}
	return err
}

// Socket is the way to this machine's daemon, as a Client's Daemon.
type Socket struct{ *wire.Client }

// NewSocket returns a Socket that connects with dial, which must bound itself.
func NewSocket(dial func(context.Context) (net.Conn, error)) Socket {
	// The daemon sends a keep-alive every second, so only a frozen one is mute for this long.
	const patience = 15 * time.Second
	return Socket{wire.NewClient(dial, patience)}
}

// Call implements api.Caller. When no answer comes, the error says whether the command can have taken effect.
func (s Socket) Call(ctx context.Context, cmd *api.Command, req api.Request, res api.Result, streams api.IO) error {
	// The socket of a daemon that was killed takes connections for a moment longer. On a unix
	// socket a reset says that the request was never read, so the next daemon can be given it.
	const dying = 2 * time.Second
	unread := func(err error) bool {
		var link *wire.LinkError
		return errors.As(err, &link) && !link.Answered && streams.In == nil && errors.Is(err, syscall.ECONNRESET)
	}
	err := retry.While(ctx, time.Now().Add(dying), unread, func() error { return s.Client.Call(ctx, cmd, req, res, streams) })
	return wire.Explain(err, "the daemon", api.CodeNoDaemon, cmd, req)
}
