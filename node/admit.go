package node

import (
	"context"
	"strings"

	"panemesh/api"
	"panemesh/api/wire"
)

// Call implements api.Caller for the socket and for peers. It is the one way to a handler.
func (n *Node) Call(ctx context.Context, c *api.Command, req api.Request, res api.Result, s api.IO) error {
	if visitor, ok := api.VisitorOf(ctx); ok {
		if err := n.admit(visitor, c, req); err != nil {
			n.audit.Begin(ctx, c, req)(nil, err)
			return err
		}
	}
	if !n.serving.TryRLock() {
		return n.cutShort(ctx, c, req, false)
	}
	defer n.serving.RUnlock()
	if n.stopping.Err() != nil {
		return n.cutShort(ctx, c, req, false)
	}
	if !c.AmongDaemons() {
		defer n.fleet.Attend()()
	}
	n.panes.Panels().AwaitStart(req.Head().From.PanelID)
	waiting, cancel := until(ctx, n.stopping)
	defer cancel()
	// A change runs to its end when its caller leaves, so that a retry finds an outcome.
	served, limit := waiting, n.stopping
	if c.Mutates() && !c.Interruptible {
		limit = n.halted
		served, cancel = until(context.WithoutCancel(ctx), limit)
		defer cancel()
	}
	err := n.route(served, waiting, c, req, res, s)
	if err != nil && (limit.Err() != nil || n.stopping.Err() != nil && n.handlers[c].Wait != nil) {
		return n.cutShort(ctx, c, req, true)
	}
	if private, ok := res.(api.Private); ok && api.IsGuest(ctx) {
		private.Redact()
	}
	return err
}

// until returns a context that also ends when limit does.
func until(ctx, limit context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(limit, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// admit applies a peer's access, and strips from its request what only a local caller may say.
func (n *Node) admit(visitor api.Visitor, c *api.Command, req api.Request) error {
	switch {
	case c.Place == api.AtSelf:
		return api.Errorf(api.CodeForbidden, "%s serves %s only to its own user, on the machine itself", n.fleet.Name(), c.Name)
	case visitor.Access == api.Read && (c.Access != api.Read || c.Mutates()):
		if strings.HasPrefix(visitor.Who, api.TokenHolder) {
			return api.Errorf(api.CodeForbidden, "%s only reads, and %s needs full access", visitor.Who, c.Name).WithNext("runpane workspace token full")
		}
		return api.Errorf(api.CodeForbidden, "%s lets %s read, and %s needs full access", n.fleet.Name(), visitor.Who, c.Name).
			WithNext("its owner can run `runpane workspace allow %s full`", visitor.Who)
	}
	head := req.Head()
	head.From.Dir = ""
	// What this machine has copied from its peers is not its to show.
	if c.Place == api.AtOwner && !visitor.Relayed || visitor.Access == api.Read {
		head.Machine = n.bus.MachineID()
	}
	return nil
}

// cutShort is the failure of a request that met a stopping daemon.
func (n *Node) cutShort(ctx context.Context, c *api.Command, req api.Request, begun bool) error {
	who, code := "the daemon", api.CodeNoDaemon
	if _, isPeer := api.VisitorOf(ctx); isPeer {
		who, code = n.fleet.Name(), api.CodeUnreachable
	}
	return wire.Explain(&wire.LinkError{Sent: begun, Err: api.Errorf(code, "it is stopping")}, who, code, c, req)
}

// nested is the Caller of handlers and chores. On behalf of a peer with full access it acts as the daemon.
type nested struct{ *Node }

// Call implements api.Caller.
func (n nested) Call(ctx context.Context, c *api.Command, req api.Request, res api.Result, s api.IO) error {
	if visitor, ok := api.VisitorOf(ctx); ok && visitor.Access == api.Full {
		ctx = api.WithoutVisitor(ctx)
	} else if ok {
		if err := n.admit(visitor, c, req); err != nil {
			return err
		}
	}
	return n.route(ctx, ctx, c, req, res, s)
}
