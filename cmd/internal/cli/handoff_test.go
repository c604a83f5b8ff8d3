package cli

import (
	"strings"
	"testing"

	"panemesh/api"
)

func TestOnlyAnUnfinishedHandoffAsksToStayAwake(t *testing.T) {
	for state, want := range map[string]bool{api.HandoffDone: false, api.HandoffWaiting: true} {
		var p page
		item := api.Handoff{State: state, Repo: &api.HandoffRepo{}, Arrival: api.Arrival{Pane: &api.HandoffPane{}}}
		showHandoffGroup(&p, &api.HandoffResult{HandoffGroup: &api.HandoffGroup{Items: []api.Handoff{item}}})
		if got := p.out.String(); strings.Contains(got, "keep this machine awake") != want || strings.Contains(got, "lid can close") {
			t.Errorf("for a handoff that is %s: %q", state, got)
		}
	}
}
