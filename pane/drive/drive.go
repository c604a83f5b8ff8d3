// Package drive serves the commands that drive and read a terminal whatever runs in it:
// typing, `run`, the waits, snapshots and the history. It works from the marks that a
// panel has read from its shell, and keeps no state of its own.
package drive

import (
	"cmp"
	"context"

	"panemesh/api"
	"panemesh/pane/panel"
)

// Service serves the commands of this package.
type Service struct {
	Panel      panel.Finder
	LoginShell func() string
}

// Register adds the handlers.
func (d *Service) Register(h api.Handlers) {
	api.Run.ServeStream(h, d.run)
	api.Run.ThenWait(h, d.awaitRun)
	api.PanelsInput.Serve(h, panel.Into(d.Panel, input))
	api.Send.Serve(h, panel.Into(d.Panel, send))
	api.SendKeys.Serve(h, panel.Into(d.Panel, sendKeys))
	api.Paste.Serve(h, panel.Into(d.Panel, paste))
	api.Signal.Serve(h, panel.Into(d.Panel, signal))
	api.LeaveNote.Serve(h, panel.On(d.Panel, note))

	api.Wait.Serve(h, panel.On(d.Panel, wait))
	api.PanelsWait.Serve(h, panel.On(d.Panel, waitForPanel))
	api.PanelsHeed.Serve(h, panel.On(d.Panel, heed))

	api.PanelsScreen.Serve(h, panel.On(d.Panel, readScreen))
	api.Snapshot.Serve(h, panel.On(d.Panel, snapshot))
	api.Peek.Serve(h, panel.On(d.Panel, peek))
	api.PanelsOutput.Serve(h, panel.On(d.Panel, output))
	api.Log.ServeStream(h, d.log)
}

func heed(_ context.Context, p *panel.Panel, _ *api.PanelRequest) (*api.Ack, error) {
	p.HeedStillness()
	return &api.Ack{Outcome: api.Done}, nil
}

func readScreen(ctx context.Context, p *panel.Panel, req *api.PanelsScreenRequest) (*api.PanelsScreenResult, error) {
	return p.ScreenFor(ctx, cmp.Or(req.Limit, screenLines)), nil
}
