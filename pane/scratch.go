package pane

import (
	"context"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/pane/panel"
)

// Scratch returns this machine's Pane for terminals that belong to no repository, and makes it if need be.
func (s *Service) Scratch() (api.PaneRecord, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	id := api.MakeID(api.KindPane, s.Bus.MachineID(), api.ScratchName)
	if held, ok := bus.Get[api.PaneRecord](s.Bus, s.Bus.MachineID(), id); ok {
		return held.Value, nil
	}
	pane := api.PaneRecord{ID: id, Name: api.ScratchName, CreatedAt: time.Now().UTC()}
	var err error
	if pane.Port, err = freePort(pane, bus.Own[api.PaneRecord](s.Bus), listening); err != nil {
		return pane, err
	}
	return pane, s.Bus.Put(pane, api.Event{Kind: api.EventPaneCreated})
}

// OpenTerminal starts a panel in a Pane, in dir if that is given. A retry of the request gets the same panel.
func (s *Service) OpenTerminal(ctx context.Context, req api.Request, pane api.PaneRecord, tool api.Tool, dir string) (*panel.Panel, []api.Warning, error) {
	if dir != "" {
		pane.WorktreePath = dir
	}
	o, err := s.openPanel(ctx, pane, tool, nil, seedOf(req))
	return o.Panel, o.launch.Warnings, err
}

// PanelIDFor is the id of the panel that a request opens, or that an earlier attempt at it opened.
func (s *Service) PanelIDFor(req api.Request) string { return s.panelID(seedOf(req)) }
