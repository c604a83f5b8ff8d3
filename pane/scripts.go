package pane

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/exec"
	"panemesh/pane/panel"
	"panemesh/pane/script"
)

// RepoOf returns the repository of one of this machine's Panes.
func (s *Service) RepoOf(pane api.PaneRecord) (api.RepoRecord, error) {
	repo, ok := bus.Get[api.RepoRecord](s.Bus, s.Bus.MachineID(), strconv.Itoa(pane.RepoID))
	if !ok {
		return repo.Value, api.Errorf(api.CodeInvalid, "the Pane %s has no repository", pane.Name).WithNext("runpane panes list")
	}
	return repo.Value, nil
}

// StartScript starts a script in a panel, or returns the panel that the seed has already started.
func (s *Service) StartScript(ctx context.Context, pane api.PaneRecord, kind script.Kind, text, seed string) (*panel.Panel, error) {
	repo, err := s.RepoOf(pane)
	if err != nil {
		return nil, err
	}
	// A script is shared by everyone who has the repository, whatever their own shell.
	shell := "bash"
	if _, err := exec.LookPath(s.Login.Env(ctx), shell); err != nil {
		shell = "sh"
	}
	port := strconv.Itoa(pane.Port)
	return s.panels.Start(ctx, panel.Start{ID: s.ScriptPanel(kind, seed), PaneID: pane.ID, Program: panel.Program{
		Tool: api.Tool{Title: string(kind) + " script", Command: "exec " + exec.Quote(shell, "-c", text)}, Dir: pane.WorktreePath,
		Env: []string{
			"PANE_PORT=" + port, "PANE_ROOT_PATH=" + repo.Path, "CONDUCTOR_PORT=" + port, "CONDUCTOR_ROOT_PATH=" + repo.Path,
			"CONDUCTOR_WORKSPACE_PATH=" + pane.WorktreePath, "CONDUCTOR_WORKSPACE_NAME=" + pane.Name,
		},
	}})
}

// ScriptPanel is the id of the panel that StartScript makes of a seed.
func (s *Service) ScriptPanel(kind script.Kind, seed string) string {
	return s.panelID(seed + "/" + string(kind))
}

// RunScript runs a Pane's setup or archive script, if it has one, and waits for
// it. A failure stops nothing: it gives a warning, and the panel stays to be read.
func (s *Service) RunScript(ctx context.Context, pane api.PaneRecord, kind script.Kind, seed string, limit time.Duration) []api.Warning {
	scripts, err := script.Load(pane.WorktreePath)
	if text := scripts.Of[kind]; text != "" {
		var p *panel.Panel
		if p, err = s.StartScript(ctx, pane, kind, text, seed); err == nil {
			err = s.awaitScript(ctx, p, limit)
		}
	}
	if err == nil {
		return nil
	}
	return []api.Warning{{Code: string(kind) + "-script-failed", Message: fmt.Sprintf("the %s script failed: %v", kind, err)}}
}

func (s *Service) awaitScript(ctx context.Context, p *panel.Panel, limit time.Duration) error {
	id, timeUp := p.Record().ID, time.After(limit)
	for {
		changed := s.Bus.Changed()
		held, ok := bus.Get[api.PanelRecord](s.Bus, s.Bus.MachineID(), id)
		switch end := held.Value.Ended; {
		case !ok:
			return fmt.Errorf("its panel %s was closed", id)
		case end == nil:
		case end.ExitCode != nil && *end.ExitCode == 0:
			return s.panels.Remove(ctx, p)
		default:
			return fmt.Errorf("it %s, in panel %s:\n%s", end, id, p.Screen(15).Text)
		}
		select {
		case <-changed:
		case <-timeUp:
			return fmt.Errorf("it had not ended after %s, in panel %s:\n%s", limit, id, p.Screen(15).Text)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
