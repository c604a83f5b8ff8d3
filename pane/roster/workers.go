package roster

import (
	"slices"

	"panemesh/api"
	"panemesh/bus"
)

type heldWorker = bus.Held[api.WorkerRecord]

// Worker returns the worker that an id, a unique name or machine/name stands for. One that runs outranks those that have ended.
func (r *Roster) Worker(c api.Common, selector string) (heldWorker, error) {
	if _, origin, isID := api.ParseID(selector); isID {
		if worker, ok := bus.Get[api.WorkerRecord](r.Bus, origin, selector); ok {
			return worker, nil
		}
		c.Machine = origin
	}
	found, err := byName(r, c, "worker", selector, func(scope Scope, name string) []heldWorker {
		named := slices.DeleteFunc(bus.All[api.WorkerRecord](r.Bus), func(w heldWorker) bool {
			return !scope.Has(w.Origin) || w.Value.Name != name && w.Value.ID != name
		})
		running := slices.DeleteFunc(slices.Clone(named), func(w heldWorker) bool {
			panel, ok := bus.Get[api.PanelRecord](r.Bus, w.Origin, w.Value.PanelID)
			return !ok || hasEnded(panel)
		})
		if len(running) > 0 {
			return running
		}
		return named
	})
	if api.Is(err, api.CodeNotFound) {
		err = api.AsError(err).WithNext("runpane worker list")
	}
	return found, err
}

// Report returns the newest report of a panel, or nil.
func (r *Roster) Report(panelID string) *api.AgentReport {
	_, origin, _ := api.ParseID(panelID)
	if held, ok := bus.Get[api.ReportRecord](r.Bus, origin, panelID); ok {
		return &held.Value.AgentReport
	}
	return nil
}
