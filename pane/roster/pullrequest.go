package roster

import (
	"panemesh/api"
	"panemesh/bus"
)

// PullRequest returns that of a Pane on any machine, as its owner last saw it.
func (r *Roster) PullRequest(paneID string) (api.PullRequest, bool) {
	_, origin, _ := api.ParseID(paneID)
	held, ok := bus.Get[api.PullRequest](r.Bus, origin, paneID)
	return held.Value, ok
}
