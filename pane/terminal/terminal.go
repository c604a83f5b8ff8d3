// Package terminal serves the short verbs with which agents and people open,
// drive and read any panel: new, ls, run, send, peek, log, wait and the like.
package terminal

import (
	"context"
	"sync"

	"panemesh/api"
	"panemesh/pane"
	"panemesh/pane/panel"
)

// Service serves the commands of this package.
type Service struct {
	Panes *pane.Service

	// naming keeps two terminals from taking one name.
	naming sync.Mutex
}

// Register adds the handlers.
func (s *Service) Register(h api.Handlers) {
	api.New.Serve(h, s.new)
	api.Shell.Serve(h, s.shell)
	api.Rename.Serve(h, pane.OnPanel(s.Panes, s.rename))
	api.Kill.Serve(h, pane.OnPanel(s.Panes, s.kill))
	api.Prune.Serve(h, s.prune)
	api.Resize.Serve(h, pane.OnPanel(s.Panes, resize))
	api.TagAdd.Serve(h, pane.OnPanel(s.Panes, s.addTags))
	api.TagRemove.Serve(h, pane.OnPanel(s.Panes, s.removeTags))

	api.Run.ServeStream(h, s.run)
	api.Send.Serve(h, pane.IntoPanel(s.Panes, send))
	api.SendKeys.Serve(h, pane.IntoPanel(s.Panes, sendKeys))
	api.Paste.Serve(h, pane.IntoPanel(s.Panes, paste))
	api.Signal.Serve(h, pane.IntoPanel(s.Panes, signal))
	api.LeaveNote.Serve(h, pane.OnPanel(s.Panes, note))

	api.Wait.Serve(h, pane.OnPanel(s.Panes, wait))
	api.Snapshot.Serve(h, pane.OnPanel(s.Panes, snapshot))
	api.Peek.Serve(h, pane.OnPanel(s.Panes, peek))
	api.Log.Serve(h, pane.OnPanel(s.Panes, log))
	api.Ls.Serve(h, s.list)
	api.TagList.Serve(h, s.listTagged)
	api.PeerTerminals.Serve(h, s.statuses)
}

func (s *Service) describe(ctx context.Context, p *panel.Panel) *api.TerminalResult {
	res := &api.TerminalResult{Outcome: api.Done, Terminal: s.Panes.Roster.TerminalRow(p.Record())}
	res.Status = p.Standing(ctx).Status
	return res
}
