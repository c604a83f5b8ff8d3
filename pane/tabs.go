package pane

import "panemesh/api"

// Activate makes a panel or tab the active one of its Pane.
func (s *Service) Activate(paneID, panelID string) error {
	return s.UpdatePane(paneID, func(pane *api.PaneRecord) { pane.ActivePanel = panelID })
}

func (s *Service) closeTab(tab api.TabRecord) (*api.PanelsCloseResult, error) {
	ref := api.PanelRef{PanelID: tab.ID, PaneID: tab.PaneID, Machine: s.Machine()}
	if err := s.Bus.Delete(tab, api.Event{}); err != nil {
		return nil, err
	}
	return &api.PanelsCloseResult{Outcome: api.Done, PanelRef: ref, Closed: true}, s.deactivate(ref)
}
