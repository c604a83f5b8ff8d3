package handoff

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/internal/durable"
	"panemesh/pane"
)

func TestAnArrivingAgentStaysInItsWorktree(t *testing.T) {
	r := newRig(t)
	for _, dir := range []string{"../../app", "/app", "a/../.."} {
		req := &api.HandoffArriveRequest{Task: api.Task{Panels: []api.Launch{{Dir: dir}}}}
		if err := r.plant(t.Context(), new(arrival), req, func() {}); err == nil || !strings.Contains(err.Error(), "outside its worktree") {
			t.Errorf("%s: %v", dir, err)
		}
	}
	home := api.PaneRecord{WorktreePath: t.TempDir()}
	r.must(os.Symlink("..", filepath.Join(home.WorktreePath, "up")))
	for _, dir := range []string{"up", "up/app"} {
		start := &pane.Start{Launch: api.Launch{Dir: dir}}
		if err := r.brief(t.Context(), new(arrival), new(api.HandoffArriveRequest), 0, start, home); !api.Is(err, api.CodeInvalid) {
			t.Errorf("%s: %v", dir, err)
		}
	}
	r.must(makeInside(home.WorktreePath, "web/src"))
}

func TestAnArrivingConversationReplacesNoOtherFile(t *testing.T) {
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("CODEX_HOME", "")
	r := newRig(t)
	dir, id := t.TempDir(), transcript.IDFrom("a")
	project := filepath.Join(os.Getenv("HOME"), ".claude/projects", transcript.Project(dir))
	rollout := filepath.Join(os.Getenv("HOME"), ".codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-"+id+".jsonl")
	files := map[string]string{filepath.Join(project, "memory/MEMORY.md"): "mine\n", rollout: "mine\n"}
	for path, text := range files {
		r.must(durable.WriteFile(path, []byte(text)))
	}
	for _, name := range []string{"sent", api.CompanionName("sent", 0)} {
		r.must(durable.WriteFile(r.inbox().Path(name), []byte("theirs\n")))
	}
	for _, conversation := range []string{"memory", id} {
		launch := api.Launch{Tool: api.Tool{Agent: "claude"}, Conversation: conversation, Belongings: api.Belongings{Companions: []string{"MEMORY.md"}}}
		_, err := r.install(t.Context(), launch, "sent", dir, false)
		r.must(err)
	}
	files[filepath.Join(project, id, "MEMORY.md")] = "theirs\n"
	misnamed := api.Launch{Tool: api.Tool{Agent: "codex"}, Conversation: transcript.IDFrom("b"), Transcript: rollout}
	if _, err := r.install(t.Context(), misnamed, "sent", dir, false); !api.Is(err, api.CodeInvalid) {
		t.Errorf("got %v", err)
	}
	for path, want := range files {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s has %q: %v", path, got, err)
		}
	}
}
