package cli

import (
	"cmp"
	"context"
	"time"

	"panemesh/api"
)

func init() {
	drive(api.AgentsSend, sendPrompt)
	show(api.AgentsSend, showSent)
	drive(api.AgentsWait, waitForAgent)
	show(api.AgentsWait, showWaited)
	drive(api.Ask, askQuestion)
	show(api.Ask, showAsked)
}

// printWaited prints the result of a wait, and gives a time-out its own exit code.
func (s *session) printWaited(res api.Result, timedOut bool) error {
	err := s.print(res)
	if timedOut {
		return exitWith(exitTimeout, nil)
	}
	return err
}

// persist repeats a call whose daemon, here or there, went away in the middle of it.
func persist(ctx context.Context, deadline time.Time, call func() error) error {
	// A daemon that cannot be started is not waited for until the deadline.
	const retryEvery, startPatience = 500 * time.Millisecond, 20
	first, failedStarts := call(), 0
	for err, began := first, time.Now(); ; err = call() {
		if failedStarts++; !api.Is(err, api.CodeNoDaemon) || time.Since(began) > startPatience*retryEvery {
			failedStarts = 0
		}
		lost := api.Is(err, api.CodeOutcomeUnknown, api.CodeNoDaemon)
		unsure := api.Is(first, api.CodeOutcomeUnknown) && api.Is(err, api.CodeUnreachable)
		if !lost && !unsure {
			return err
		}
		if began = time.Now(); began.After(deadline) || failedStarts > startPatience {
			return first
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryEvery):
		}
	}
}

func sendPrompt(ctx context.Context, s *session, req *api.AgentsSendRequest) error {
	var deadline time.Time
	if req.Wait {
		deadline = time.Now().Add(req.Limit())
	}
	var res *api.AgentsSendResult
	// The request keeps its operation id, so a repeat only takes up the wait.
	err := persist(ctx, deadline, func() (err error) {
		res, err = api.AgentsSend.Call(ctx, s, req)
		return err
	})
	if err != nil {
		return err
	}
	return s.printWaited(res, res.TurnResult != nil && res.TimedOut)
}

func waitForAgent(ctx context.Context, s *session, req *api.AgentsWaitRequest) error {
	var res *api.AgentsWaitResult
	deadline := time.Now().Add(req.Limit())
	// A change of state while the daemon was away would be missed, so only a turn is asked for again.
	retryUntil := deadline
	if req.Turn == "" {
		retryUntil = time.Time{}
	}
	err := persist(ctx, retryUntil, func() (err error) {
		res, err = api.AgentsWait.Call(ctx, s, req)
		req.Patience = api.Patience{TimeoutMs: new(api.MillisOf(max(0, time.Until(deadline))))}
		return err
	})
	if err != nil {
		return err
	}
	return s.printWaited(res, res.TimedOut)
}

func askQuestion(ctx context.Context, s *session, req *api.AskRequest) error {
	// A question that is waited for goes with its daemon, so the next one is asked it again, under the same id.
	var deadline time.Time
	if req.Wait && req.OpID == "" {
		deadline, req.ID = time.Now().Add(req.Limit()), cmp.Or(req.ID, "q-"+api.NewToken())
	}
	var res *api.AskResult
	err := persist(ctx, deadline, func() (err error) {
		if res, err = api.Ask.Call(ctx, s, req); !deadline.IsZero() {
			req.Patience = api.Patience{TimeoutMs: new(api.MillisOf(max(0, time.Until(deadline))))}
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.printWaited(res, res.TimedOut)
}

func showSent(p *page, r *api.AgentsSendResult) {
	showWarnings(p, r.Warnings)
	if r.TurnResult != nil {
		showTurn(p, r.PanelID, r.Turn, *r.TurnResult)
		return
	}
	showSubmission(p, r.OK, api.Sent{PanelRef: r.PanelRef}, api.Submission{Delivery: r.Delivery, Turn: r.Turn})
	if r.Blocked != "" {
		p.remark("%s", r.Blocked)
	}
	p.next(r.Next)
}

func showWaited(p *page, r *api.AgentsWaitResult) {
	switch {
	case r.Edge != nil:
		p.line("%s: %s, was %s", r.PanelID, r.Edge.To.Word(), r.Edge.From.Word())
		showQuestion(p, r.PanelID, r.Question)
	case r.TimedOut && r.Turn == "":
		p.remark("Timed out. %s was %s when the wait began, and only a change ends it.", r.PanelID, r.Baseline.Word())
	default:
		showTurn(p, r.PanelID, r.Turn, r.TurnResult)
	}
}

// showTurn keeps standard output for the reply, or the question.
func showTurn(p *page, panelID, turn string, r api.TurnResult) {
	p.text(r.LastMessage)
	showQuestion(p, panelID, r.Question)
	status := "runpane agents status --panel " + panelID
	switch r.TurnOutcome {
	case api.ReasonDone, api.OutcomeBlocked:
		return
	case "":
		p.remark("Timed out. The turn goes on.")
		status = "runpane agents wait --turn " + turn
	case api.ReasonError:
		p.remark("The turn ended in an error.")
	case api.ReasonInterrupted:
		p.remark("The turn was interrupted.")
	case api.OutcomeExited:
		p.remark("The agent has exited.")
	default:
		p.remark("The agent gave no sign of working on the prompt.")
	}
	p.next(status)
}

func showAsked(p *page, r *api.AskResult) {
	switch {
	case r.Answer != nil:
		p.line("%s", *r.Answer)
	case r.OK:
		p.line("Asked %s in %s.", r.Question.ID, r.PanelID)
	case r.TimedOut:
		p.remark("Timed out. Nobody answered, and the question is withdrawn.")
	default:
		p.remark("The question was withdrawn before anybody answered.")
	}
}
