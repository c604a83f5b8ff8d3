package pane

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/pane/panel"
)

// opening is a panel that has just been started.
type opening struct {
	*panel.Panel
	launch     panel.Launch
	promptFile string
	// association is that of a new Pane.
	association *api.Association
}

func (s *Service) panelID(seed string) string {
	return api.MakeID(api.KindPanel, s.Bus.MachineID(), seed)
}

// withoutInput separates what a tool runs from its first prompt.
func withoutInput(tool api.Tool) api.Tool {
	tool.InitialInput, tool.AsFilePointer = "", false
	return tool
}

// checkTool finds out, before anything is made, whether a tool can be started.
func (s *Service) checkTool(ctx context.Context, tool api.Tool, dir string) (panel.Launch, error) {
	prompt := tool.InitialInput
	if tool.AsFilePointer {
		prompt = ""
	}
	return s.panels.Plan(ctx, panel.Program{Tool: withoutInput(tool), Dir: dir}, prompt)
}

func (s *Service) openPanel(ctx context.Context, pane api.PaneRecord, tool api.Tool, files []api.Attachment, seed string) (opening, error) {
	return s.openPanelIn(ctx, pane, tool, Site{}, files, seed)
}

func (s *Service) openPanelIn(ctx context.Context, pane api.PaneRecord, tool api.Tool, site Site, files []api.Attachment, seed string) (o opening, err error) {
	if pane.IsScratch() {
		if pane.WorktreePath, err = os.UserHomeDir(); err != nil {
			return o, err
		}
	}
	dir, env := filepath.Join(pane.WorktreePath, site.Dir), append([]string{"PANE_PORT=" + strconv.Itoa(pane.Port)}, site.Env...)
	if site.Dir != "" {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return o, err
		}
	}
	if pane.Session != "" {
		env = append(env, "PANE_ORCHESTRATION_SESSION_ID="+pane.Session)
	}
	start := panel.Start{
		ID: s.panelID(seed), PaneID: pane.ID, Turn: s.panels.TurnID(seed),
		Program: panel.Program{Tool: withoutInput(tool), Dir: dir, Resume: site.Conversation, Env: env},
	}
	if o.launch, err = s.checkTool(ctx, tool, pane.WorktreePath); err != nil {
		return o, err
	}
	if start.Prompt, o.promptFile, err = s.compose(pane.ID, seed, tool.InitialInput, tool.AsFilePointer, files); err != nil {
		return o, err
	}
	o.Panel, err = s.panels.Start(ctx, start)
	return o, err
}

// describe waits for the program, if that was asked for, and says how the panel has fared.
func (o opening) describe(ctx context.Context, how api.Opening, active bool) api.Opened {
	id := o.Record().ID
	opened := api.Opened{
		PanelID: id, Tool: &o.launch.ToolInfo, Active: active, Focused: how.Focus, PromptFile: o.promptFile,
		Warnings: o.launch.Warnings, NextCommand: "runpane panels screen --panel " + id,
	}
	if how.WaitReady {
		// Only the end of ctx can fail it, which the caller reports.
		opened.Readiness, _ = o.WaitReady(ctx, how.ReadyTimeout.Or(defaultReadyLimit))
		if opened.InitialInput = o.FirstPrompt(); !opened.Readiness.OK {
			opened.NextCommand = opened.Readiness.NextCommand
		}
	}
	return opened
}

func (s *Service) createPanel(ctx context.Context, req *api.PanelsCreateRequest) (*api.PanelsCreateResult, error) {
	pane, err := s.Pane(req.Pane)
	if err != nil {
		return nil, err
	}
	o, err := s.openPanel(ctx, pane, req.Tool(), nil, seedOf(req))
	if err != nil {
		return nil, err
	}
	record := o.Record()
	active := req.Focus || !req.NoFocus && req.Source != "agent" || len(s.Roster.Panels(pane.ID)) == 1
	if active {
		if err := s.Activate(pane.ID, record.ID); err != nil {
			return nil, err
		}
	}
	res := &api.PanelsCreateResult{PaneID: pane.ID, Machine: s.Machine(), Title: record.Title, Opened: o.describe(ctx, req.Opening, active)}
	res.OK = res.Readiness == nil || res.Readiness.OK
	return res, ctx.Err()
}

func (s *Service) closePanel(ctx context.Context, req *api.PanelRequest) (*api.PanelsCloseResult, error) {
	if tab, ok := bus.Get[api.TabRecord](s.Bus, s.Bus.MachineID(), req.Panel); ok {
		return s.closeTab(tab.Value)
	}
	p, err := s.Panel(ctx, req.Target())
	if err != nil {
		return nil, err
	}
	return &api.PanelsCloseResult{Outcome: api.Done, PanelRef: p.Ref(), Closed: true}, s.Remove(ctx, p)
}

// Remove ends a panel and deletes it, with its logs.
func (s *Service) Remove(ctx context.Context, p *panel.Panel) error {
	ref := p.Ref()
	if err := s.panels.Remove(ctx, p); err != nil {
		return err
	}
	return s.deactivate(ref)
}

// deactivate gives a Pane another active panel, if it had the one that is gone.
func (s *Service) deactivate(ref api.PanelRef) error {
	return s.UpdatePane(ref.PaneID, func(pane *api.PaneRecord) {
		if pane.ActivePanel != ref.PanelID {
			return
		}
		pane.ActivePanel = ""
		if left := s.Roster.Panels(pane.ID); len(left) > 0 {
			pane.ActivePanel = left[0].Value.ID
		}
	})
}
