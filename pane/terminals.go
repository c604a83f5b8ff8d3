package pane

import (
	"cmp"
	"context"

	"panemesh/api"
	"panemesh/pane/panel"
)

func screenOf(_ context.Context, p *panel.Panel, req *api.PanelsScreenRequest) (*api.PanelsScreenResult, error) {
	return p.Screen(cmp.Or(req.Limit, 80)), nil
}

func outputOf(ctx context.Context, p *panel.Panel, req *api.PanelsOutputRequest) (*api.PanelsOutputResult, error) {
	return p.Output(ctx, cmp.Or(req.Limit, 200))
}

func waitFor(ctx context.Context, p *panel.Panel, req *api.PanelsWaitRequest) (*api.PanelsWaitResult, error) {
	return p.Wait(ctx, req)
}

func typeInto(ctx context.Context, p *panel.Panel, req *api.PanelsInputRequest) (*api.PanelsInputResult, error) {
	sent, err := p.Input(ctx, req)
	return &api.PanelsInputResult{Outcome: api.Done, Sent: sent}, err
}

// deliver submits the prompt of a request.
func (s *Service) deliver(ctx context.Context, p *panel.Panel, seed string, prompt api.Prompt, agentOnly bool) (r panel.Receipt, promptFile string, err error) {
	text, promptFile, err := s.compose(p.Record().PaneID, seed, *prompt.Text, prompt.AsFilePointer, prompt.Attachments)
	if err != nil {
		return r, "", err
	}
	r, err = p.Submit(ctx, panel.Prompt{
		Turn: s.panels.TurnID(seed), Text: text, AgentOnly: agentOnly,
		Interrupt: prompt.Interrupt, AllowShell: prompt.AllowShell, Expect: prompt.ExpectAgent,
	})
	return r, promptFile, err
}

func (s *Service) submit(ctx context.Context, p *panel.Panel, req *api.PanelsSubmitRequest) (*api.PanelsSubmitResult, error) {
	r, promptFile, err := s.deliver(ctx, p, seedOf(req), req.Prompt, false)
	res := &api.PanelsSubmitResult{
		Outcome: api.Outcome{OK: r.OK}, Sent: r.Sent, Enter: "cr", Submission: r.Submission, PromptFile: promptFile, Warnings: r.Warnings,
	}
	if r.SequenceName == "tab" {
		res.Enter = "tab"
	}
	return res, err
}

func (s *Service) submitComposer(ctx context.Context, p *panel.Panel, req *api.PanelsSubmitComposerRequest) (*api.PanelsSubmitComposerResult, error) {
	r, err := p.SubmitComposer(ctx, req, s.panels.TurnID(seedOf(req)))
	return &api.PanelsSubmitComposerResult{
		Outcome: api.Outcome{OK: r.OK}, Sent: r.Sent, Strategy: cmp.Or(req.Strategy, "auto"), Submission: r.Submission,
	}, err
}
