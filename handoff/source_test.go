package handoff

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/bus"
)

func TestRecordHoldsNoScreen(t *testing.T) {
	r := newRig(t)
	j := job{Handoff: api.Handoff{
		ID: idOf(r.Bus.MachineID(), "op"), State: api.HandoffFailed, Warnings: []string{"the setup script failed, in panel p:\nSECRET"},
		Arrival: api.Arrival{
			Error: api.Errorf(api.CodeFailed, "it exited before it took over:\nSECRET"), Blocked: &api.Blocker{Kind: "agent-prompt", Message: "SECRET?"},
		},
	}}
	r.must(r.store(newTask(j), &j))
	status, err := r.status(t.Context(), new(api.HandoffStatusRequest))
	r.must(err)
	for want, h := range map[int]api.Handoff{0: bus.Own[api.Handoff](r.Bus)[0], 3: status.Handoff} {
		if text, _ := json.Marshal(h); strings.Count(string(text), "SECRET") != want {
			t.Errorf("want %d screens in %s", want, text)
		}
	}
}

func TestIgnoredOptionsAreNamed(t *testing.T) {
	var j job
	j.Order.Tool.AgentOptions = api.AgentOptions{Model: "m", FullAccess: true}
	j.warnOfIgnoredOptions(new(leaving))
	if len(j.Warnings) != 2 || !strings.HasPrefix(j.Warnings[0], "--model") || !strings.HasPrefix(j.Warnings[1], "--full-access") {
		t.Errorf("got %q", j.Warnings)
	}
}

func TestGroupSaysWhatStays(t *testing.T) {
	r := newRig(t)
	self := r.Bus.MachineID()
	pane := api.HandoffPane{ID: api.MakeID(api.KindPane, self, "task"), PanelID: api.MakeID(api.KindPanel, self, "task")}
	r.must(r.Bus.Put(api.PaneRecord{ID: pane.ID, Name: "task", RepoID: 1}, api.Event{}))
	r.must(r.Bus.Put(api.PanelRecord{ID: pane.PanelID, PaneID: pane.ID, Title: "late", Agent: new(api.AgentRecord)}, api.Event{}))
	r.must(r.Bus.Put(api.SessionRecord{ID: api.MakeID(api.KindSession, self, "team"), Name: "team"}, api.Event{}))
	handlers := api.Handlers{}
	api.HandoffStart.Serve(handlers, func(_ context.Context, req *api.HandoffStartRequest) (*api.HandoffResult, error) {
		j := job{Handoff: api.Handoff{Mode: api.HandoffLive, Source: api.HandoffSource{PaneID: req.PaneID}, Arrival: api.Arrival{Pane: new(api.HandoffPane)}}}
		return &api.HandoffResult{Handoff: &j.Handoff}, r.finish(t.Context(), &j)
	})
	r.Caller = handlers

	away, err := r.handOffAll(t.Context(), &api.HandoffRequest{All: true}, api.HandoffStartRequest{HandoffOrder: api.HandoffOrder{To: "laptop"}}, api.IO{})
	r.must(err)
	if !slices.Equal(away.Staying, []string{"late in task"}) || !strings.Contains(strings.Join(away.Items[0].Warnings, ""), pane.PanelID) {
		t.Errorf("got %+v", away.HandoffGroup)
	}
	here, err := r.handOffAll(t.Context(), &api.HandoffRequest{Session: "team"}, api.HandoffStartRequest{HandoffOrder: api.HandoffOrder{To: self}}, api.IO{})
	if r.must(err); here.LidCanClose {
		t.Error("the lid can close on the machine that has the work")
	}
}

func TestAPaneIsNotLeftLeavingForGood(t *testing.T) {
	r := newRig(t)
	pane := api.PaneRecord{ID: api.MakeID(api.KindPane, r.Bus.MachineID(), "task"), Moved: &api.Move{Handoff: "forgotten"}}
	r.must(r.Bus.Put(pane, api.Event{}))
	r.settleMarks(t.Context())
	r.must(r.Panes.CheckLeaving(t.Context(), pane.ID))
}
