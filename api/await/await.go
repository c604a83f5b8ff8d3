// Package await waits for agents through their owners. All that a wait has learnt stays with
// whoever waits, so any daemon on the way may restart or sleep meanwhile.
package await

import (
	"context"
	"sync"
	"time"

	"panemesh/api"
)

// Ask puts one request to the owner of its agent or turn. It may change the request.
type Ask func(context.Context, *api.AgentsAwaitRequest) (*api.AgentsAwaitResult, error)

// Agents waits at the owner of each agent, and returns the first that has something to say.
func Agents(ctx context.Context, req *api.AgentsWaitRequest, ask Ask) (*api.AgentsWaitResult, error) {
	deadline, waits := time.Now().Add(req.Limit()), awaitsOf(req)
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	type outcome struct {
		res *api.AgentsWaitResult
		err error
	}
	outcomes := make(chan outcome, len(waits))
	for _, wait := range waits {
		group.Go(func() {
			res, err := atOwner(ctx, ask, wait, deadline)
			outcomes <- outcome{res, err}
		})
	}
	first := <-outcomes
	return first.res, first.err
}

func awaitsOf(req *api.AgentsWaitRequest) (waits []api.AgentsAwaitRequest) {
	base := api.AgentsAwaitRequest{Common: api.Common{Machine: req.Machine}, Turn: req.Turn, Until: []api.AgentState{api.Idle, api.Blocked}}
	if req.Turn != "" {
		return append(waits, base)
	}
	if req.Until != nil {
		base.Until = nil
	}
	for _, word := range req.Until {
		state, _, _ := api.ParseState(word)
		base.Until = append(base.Until, state)
	}
	for _, selector := range req.Panels {
		base.OnAgent = api.OnAgent{Panel: selector}
		waits = append(waits, base)
	}
	for _, selector := range req.Panes {
		base.OnAgent = api.OnAgent{Pane: selector}
		waits = append(waits, base)
	}
	return waits
}

// reconnectEvery is how often a wait tries again to reach an owner that it has lost.
const reconnectEvery = 500 * time.Millisecond

// atOwner first learns where the agent stands, so that the wait proper can be
// taken up again, missing nothing, when the owner restarts or sleeps.
func atOwner(ctx context.Context, ask Ask, wait api.AgentsAwaitRequest, deadline time.Time) (*api.AgentsWaitResult, error) {
	baseline, err := ask(ctx, new(wait))
	if err != nil {
		return nil, err
	}
	if !baseline.TimedOut {
		return &baseline.AgentsWaitResult, nil
	}
	wait.OnAgent, wait.After = api.OnAgent{Panel: baseline.PanelID}, &baseline.Seq
	for {
		wait.Timeout = api.MillisOf(max(0, time.Until(deadline)))
		res, err := ask(ctx, new(wait))
		if err == nil {
			res.Baseline = baseline.Baseline
			return &res.AgentsWaitResult, nil
		}
		if !api.Is(err, api.CodeUnreachable) || time.Now().After(deadline) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(reconnectEvery):
		}
	}
}
