package life

import (
	"context"

	"panemesh/api"
	"panemesh/pane/script"
)

// A Pane has one panel for its run script, whose id comes from the Pane's.
func (s *Service) runScript(ctx context.Context, req *api.PaneRequest) (*api.Action[api.ScriptRun], error) {
	pane, release, err := s.takePane(ctx, req.Pane)
	if err != nil {
		return nil, err
	}
	defer release()
	scripts, err := script.Load(pane.WorktreePath)
	if err != nil {
		return nil, err
	}
	text := scripts.Of[script.Run]
	if text == "" {
		return nil, api.Errorf(api.CodeNotFound, "the Pane %s has no run script", pane.Name).
			WithNext(`put {"scripts": {"run": "COMMAND"}} in %s/pane.json`, pane.WorktreePath)
	}
	if err := s.Panes.ClosePanel(ctx, s.Panes.ScriptPanel(script.Run, pane.ID)); err != nil {
		return nil, err
	}
	p, err := s.Panes.StartScript(ctx, pane, script.Run, text, pane.ID)
	if err != nil {
		return nil, err
	}
	return done(api.ScriptRun{PanelRef: p.Ref(), Command: text, Source: scripts.Source, Port: pane.Port}, nil)
}

func (s *Service) stopScript(ctx context.Context, req *api.PaneRequest) (*api.Action[api.ScriptStop], error) {
	pane, release, err := s.takePane(ctx, req.Pane)
	if err != nil {
		return nil, err
	}
	defer release()
	record, ok := own[api.PanelRecord](s, s.Panes.ScriptPanel(script.Run, pane.ID))
	if !ok {
		return done(api.ScriptStop{PaneID: pane.ID}, nil)
	}
	p, err := s.Panes.Panel(ctx, api.Target{Panel: record.ID})
	if err != nil {
		return nil, err
	}
	// Even a script that has ended may have left a server in the background.
	return done(api.ScriptStop{PaneID: pane.ID, Stopped: record.Ended == nil}, p.End(ctx, api.EndClosed))
}
