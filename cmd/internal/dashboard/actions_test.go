package dashboard

import (
	"context"
	"strings"
	"testing"

	"panemesh/api"
)

func TestABlockedArrivalIsToldAndNotOfferedAgain(t *testing.T) {
	daemon := api.Handlers{}
	api.HandOff.Serve(daemon, func(_ context.Context, req *api.HandoffRequest) (*api.HandoffResult, error) {
		if !req.Live || req.Pane != "pane0" || req.Machine != "devbox" {
			t.Errorf("the request is %+v", req)
		}
		blocked := api.Arrival{Blocked: &api.Blocker{Message: "it asks for trust", SuggestedCommand: "runpane attach there"}}
		return &api.HandoffResult{Handoff: &api.Handoff{State: api.HandoffDone, Arrival: blocked, Warnings: []string{"a file stayed"}}}, nil
	})
	m := &model{Config: Config{Caller: daemon}, feeds: feeds{ctx: t.Context()}}
	fleet := fleetOf(1, "p")
	fleet.Machines = []api.Located{{Machine: "devbox"}}
	m.take(api.OverviewUpdate{Overview: fleet})
	m.handOff(m.rows[0])
	run, _ := m.form.advance()
	m.form = nil
	m.conclude(run().(outcome))
	for _, want := range []string{"Handed p0 off to devbox.", "it asks for trust", "runpane attach there", "a file stayed"} {
		if !strings.Contains(m.status.text, want) || m.status.style != yellow || m.form != nil {
			t.Errorf("want a warning with %q and no form, got %+v and %+v", want, m.status, m.form)
		}
	}
}
