package roster

import (
	"slices"

	"panemesh/api"
	"panemesh/bus"
)

// Tabs returns the tabs of a Pane, or with no id those of all, oldest first.
func (r *Roster) Tabs(paneID string) []bus.Held[api.TabRecord] {
	tabs := slices.DeleteFunc(bus.All[api.TabRecord](r.Bus), func(t bus.Held[api.TabRecord]) bool { return paneID != "" && t.Value.PaneID != paneID })
	slices.SortStableFunc(tabs, func(a, b bus.Held[api.TabRecord]) int { return a.Value.CreatedAt.Compare(b.Value.CreatedAt) })
	return tabs
}

// withTabs adds a Pane's tabs to the rows of its terminals.
func (r *Roster) withTabs(pane api.PaneRecord, rows []api.Panel) []api.Panel {
	for _, held := range r.Tabs(pane.ID) {
		tab := held.Value
		row := api.Panel{
			ID: tab.ID, PanelID: tab.ID, PaneID: pane.ID, Type: tab.Type(), Title: tab.Title, Active: tab.ID == pane.ActivePanel,
			Initialized: true, CreatedAt: tab.CreatedAt, LastActiveAt: held.At, Located: r.Machines.Locate(held.Origin),
		}
		if len(rows) > 0 {
			row.Position = rows[len(rows)-1].Position + 1
		}
		rows = append(rows, row)
	}
	return rows
}
