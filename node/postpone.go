package node

import (
	"context"

	"panemesh/api"
)

// postpone leaves in the outbox a request that can wait for a machine which is asleep.
func (n *Node) postpone(ctx context.Context, failure error, machine string, c *api.Command, req api.Request, res api.Result) error {
	if ctx.Value(fromOutbox{}) != nil {
		return failure
	}
	if patient, ok := req.(api.Patient); !ok || !patient.WaitsForMachine() || !api.Is(failure, api.CodeUnreachable, api.CodeOutcomeUnknown) {
		return failure
	}
	// An agent that is asking something, or holds a draft, will take it later.
	id, err := n.outbox.Post(c, req, api.CodeRefused)
	*res.Head() = api.Done
	res.(api.Postponable).Postpone(api.Postponed{OpID: id, Machine: n.fleet.Locate(machine).Machine})
	return err
}

// courier is the outbox's Caller. Its calls are never postponed: the outbox would take that for a delivery.
type courier struct{ *Node }

type fromOutbox struct{}

// Call implements api.Caller.
func (n courier) Call(ctx context.Context, c *api.Command, req api.Request, res api.Result, s api.IO) error {
	return n.route(context.WithValue(ctx, fromOutbox{}, true), c, req, res, s)
}
