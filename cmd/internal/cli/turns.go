package cli

import (
	"cmp"
	"context"
	"time"

	"panemesh/api"
	"panemesh/api/await"
)

func init() {
	drive(api.AgentsSend, sendPrompt)
	show(api.AgentsSend, showSent)
	drive(api.AgentsWait, waitForAgent)
	show(api.AgentsWait, showWaited)
	drive(api.Ask, askQuestion)
	show(api.Ask, showAsked)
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
	return s.printWithExit(res, waitExit(res.TurnResult != nil && res.TimedOut))
}

// waitForAgent keeps each agent's baseline here, so that a change while this machine's daemon is away still counts.
func waitForAgent(ctx context.Context, s *session, req *api.AgentsWaitRequest) error {
	if err := s.open(); err != nil {
		return err
	}
	deadline := time.Now().Add(req.Limit())
	res, err := await.Agents(ctx, req, func(ctx context.Context, wait *api.AgentsAwaitRequest) (res *api.AgentsAwaitResult, err error) {
		end := time.Now().Add(wait.Timeout.Duration())
		err = persist(ctx, deadline, func() (err error) {
			res, err = api.AgentsAwait.Call(ctx, s, wait)
			wait.Timeout = *millisUntil(end)
			return err
		})
		return res, err
	})
	if err != nil {
		return err
	}
	return s.printWithExit(res, waitExit(res.TimedOut))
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
			req.Patience = api.Patience{TimeoutMs: millisUntil(deadline)}
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.printWithExit(res, waitExit(res.TimedOut))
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
