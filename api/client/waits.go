package client

import (
	"cmp"
	"context"
	"time"

	"panemesh/api"
)

// The functions of this file take their requests by value, since they change them from one attempt to the next.

func timeLeft(deadline time.Time) time.Duration { return max(0, time.Until(deadline)) }

func secondsUntil(deadline time.Time) *api.Seconds {
	return new(api.Seconds(timeLeft(deadline).Seconds()))
}

// endNotSeen is the failure of a wait that follows a change, which must not read as if nothing was done.
func endNotSeen(err error, done, next string) error {
	if !IsLost(err) {
		return err
	}
	return api.Errorf(api.CodeOutcomeUnknown, "%s, but its end was not seen: %v", done, err).WithNext("%s", next)
}

// sendPrompt delivers under the operation id and waits apart from it, so that a
// repeat finds the delivery, and neither a time-out nor an interruption is remembered.
func (c *Client) sendPrompt(ctx context.Context, req api.AgentsSendRequest, res *api.AgentsSendResult) error {
	send := func() error { return c.once(ctx, api.AgentsSend.Command, &req, res, api.IO{}) }
	deadline := time.Now().Add(req.Limit())
	req.Wait = false
	req.Patience = api.Patience{}
	if err := c.persist(ctx, deadline, notBegun, send); err != nil || !res.HasTurn() {
		return err
	}
	turn := api.AgentsAwaitRequest{Common: api.Common{Machine: req.Machine}, Turn: res.Turn}
	waited, err := c.await(ctx, turn, deadline, deadline, begun)
	if err != nil {
		return endNotSeen(err, "the turn has begun", "runpane agents wait --turn "+res.Turn)
	}
	res.AddTurn(&waited.AgentsWaitResult)
	return nil
}

// ask puts a question that is waited for again, under the same id, since it goes with its daemon.
func (c *Client) ask(ctx context.Context, req api.AskRequest, res api.Result) error {
	if !req.Wait || req.OpID != "" {
		return c.once(ctx, api.Ask.Command, &req, res, api.IO{})
	}
	req.ID = cmp.Or(req.ID, "q-"+api.NewToken())
	deadline := time.Now().Add(req.Limit())
	return c.persist(ctx, deadline, notBegun, func() error {
		req.Patience = api.Patience{Timeout: secondsUntil(deadline)}
		return c.once(ctx, api.Ask.Command, &req, res, api.IO{})
	})
}

// run never types the command twice: when a daemon goes away, it only asks again how the command ended.
func (c *Client) run(ctx context.Context, req api.RunRequest, res api.Result) error {
	deadline := time.Now().Add(req.Limit())
	var typed *api.RunTyped
	err := c.once(ctx, api.Run.Command, &req, res, api.IO{Item: api.Items(func(item api.RunTyped) error {
		typed = &item
		return nil
	})})
	if typed == nil || !IsLost(err) {
		return err
	}
	req.Typed = typed
	req.Terminal = typed.PanelID
	req.OpID = ""
	err = c.persist(ctx, deadline, begun, func() error {
		req.Timeout = secondsUntil(deadline)
		return c.once(ctx, api.Run.Command, &req, res, api.IO{Item: api.Items(func(api.RunTyped) error { return nil })})
	})
	return endNotSeen(err, "the command was typed", "runpane wait "+typed.PanelID+" --done")
}

func (c *Client) waitForTerminal(ctx context.Context, req api.WaitRequest, res api.Result) error {
	deadline := time.Now().Add(req.Limit())
	return c.persist(ctx, deadline, notBegun, func() error {
		req.Timeout = secondsUntil(deadline)
		return c.once(ctx, api.Wait.Command, &req, res, api.IO{})
	})
}

// waitForWorker waits for a machine that is asleep from the start too, since the worker was begun earlier.
func (c *Client) waitForWorker(ctx context.Context, req api.WorkerWaitRequest, res api.Result) error {
	deadline := time.Now().Add(req.Limit())
	return c.persist(ctx, deadline, begun, func() error {
		err := c.once(ctx, api.WorkerWait.Command, &req, res, api.IO{})
		req.Timeout = secondsUntil(deadline)
		return err
	})
}
