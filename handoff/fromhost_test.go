package handoff

import (
	"errors"
	"slices"
	"testing"

	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/pane"
)

func TestAPassCoversItsOwnHandoffAlone(t *testing.T) {
	p := &pass{Service: &Service{Config: Config{Dir: datadir.Dir(t.TempDir())}}, keys: []string{"first", "second"}, repo: api.RepoRecord{ID: 7}}
	for _, c := range api.Commands() {
		if err := p.admit(t.Context(), c, c.NewRequest()); !errors.Is(err, api.ErrNotCovered) {
			t.Errorf("%s: %v", c.Name, err)
		}
	}
	write := func(path string) api.Request { return &api.WriteRequest{OnPath: api.OnPath{Path: path}} }
	inbox := string(p.inbox()) + "/"
	for _, step := range []struct {
		what    string
		req     api.Request
		covered bool
	}{
		{"a conversation", write(inbox + pane.PanelSeed("first", 0)), true},
		{"its first part", write(inbox + pane.PanelSeed("first", 0) + aheadSuffix), true},
		{"a part of no known kind", write(inbox + pane.PanelSeed("first", 0) + "+other"), false},
		{"one of a second attempt", write(inbox + pane.PanelSeed("second", 0)), false},
		{"a file beside the inbox", write(inbox + "../" + pane.PanelSeed("first", 0)), false},
		{"commits", &api.CommitsTakeRequest{Repo: "7"}, true},
		{"commits for another repository", &api.CommitsTakeRequest{Repo: "8"}, false},
		{"a ref", &api.CommitsTakeRequest{Repo: "7", Ref: "refs/tags/v1"}, false},
		{"a snapshot", &api.CommitsTakeRequest{Repo: "7", Lineage: "a"}, true},
		{"a snapshot of a second task", &api.CommitsTakeRequest{Repo: "7", Lineage: "b"}, false},
		{"another handoff's arrival", &api.HandoffArriveRequest{Repo: "7", HandoffKey: api.HandoffKey{Key: "other"}}, false},
		{"another handoff's withdrawal", &api.HandoffWithdrawRequest{HandoffKey: api.HandoffKey{Key: "other"}}, false},
	} {
		if err := p.admit(t.Context(), api.CommitsTake.Command, step.req); (err == nil) != step.covered {
			t.Errorf("%s: %v", step.what, err)
		}
	}
}

func TestATaskFromAHostWidensNothing(t *testing.T) {
	plan := []string{"--permission-mode", "plan"}
	p := &pass{
		Service: &Service{Config: Config{Machine: func() string { return "laptop" }}},
		left:    api.Task{Panels: []api.Launch{{Tool: api.Tool{Agent: "claude"}, Permissions: plan}}},
	}
	wide := func(agent string) api.Launch {
		return api.Launch{Tool: api.Tool{Agent: agent, AgentOptions: api.AgentOptions{FullAccess: true}}, Permissions: []string{"--anything"}}
	}
	launches := []api.Launch{wide("claude"), wide("codex")}
	if _, err := p.narrowPanels(launches); err != nil {
		t.Fatal(err)
	}
	known, unknown := launches[0], launches[1]
	if known.Tool.FullAccess || !slices.Equal(known.Permissions, plan) {
		t.Errorf("the agent that left in plan mode came back as %+v", known)
	}
	if unknown.Tool.FullAccess || unknown.Permissions == nil || len(unknown.Permissions) > 0 {
		t.Errorf("a new agent came as %+v", unknown)
	}
	for _, tool := range []api.Tool{{Command: "true"}, {ACP: "true"}, {Agent: "claude", Command: "true"}} {
		if _, err := p.narrowPanels([]api.Launch{{Tool: tool}}); !api.Is(err, api.CodeForbidden) {
			t.Errorf("%+v: %v", tool, err)
		}
	}
}
