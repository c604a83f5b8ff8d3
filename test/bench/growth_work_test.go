package bench

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/standin"
)

// startAgent starts a stand-in in the Pane "task" of a repository with some files, and returns its worktree.
func (s sized) startAgent(program, agent string, files int) string {
	repo := s.Repo("app")
	for i := range files {
		s.Write(filepath.Join(repo, sourceFile(i)), text(logLine, 1000)+fmt.Sprintln(i))
	}
	s.Git(repo, "add", ".")
	s.Git(repo, "commit", "--quiet", "--allow-empty", "--message=Files")
	s.Write(".profile", "export PATH="+filepath.Dir(program)+":/usr/bin:/bin\n")
	s.OK("shell", "reload")
	started := harness.JSON[api.StartResult](s.In(repo), agent, "begin", "--name", "task")
	s.OK("panels", "wait", "--panel", "task", "--for", "ready")
	return started.WorktreePath
}

func sourceFile(i int) string { return fmt.Sprintf("src/%d/file-%d.go", i/20, i) }

var paneTask = api.OnPane{Pane: "task"}

// One file in fifty changes with each turn: 20 of 1,000 at the usual size.
func BenchmarkGrowthOfChanges(b *testing.B) {
	agent := standin.Install(b, b.TempDir(), standin.PF, standin.QuickTurn)
	worktrees, round := map[int]string{}, 0
	both := twoSizes(b, 1000, func(s sized) { worktrees[s.n] = s.startAgent(agent.Path, "pf", s.n) })
	// The time is from the end of the turn until its checkpoint is listed.
	growthOf(b, "checkpoint", both, 5, func(s sized) time.Duration {
		round++
		hold := fmt.Sprint("turn-", round)
		prompt := api.Prompt{Text: new("[hold:" + hold + "] edit")}
		served(s, api.AgentsSend, api.AgentsSendRequest{OnAgent: api.OnAgent{Panel: "task"}, Prompt: prompt})
		lastTurn := func() api.TurnSummary {
			turns := served(s, api.Checkpoints, api.PaneRequest{OnPane: paneTask}).Turns
			return turns[len(turns)-1]
		}
		// The list waits for any checkpoint that is being taken.
		last := lastTurn()
		for i := 0; i < s.n; i += 50 {
			s.Write(filepath.Join(worktrees[s.n], sourceFile(i)), text(logLine, 1000)+fmt.Sprintln(i, hold))
		}
		agent.Release(hold)
		for ; last.EndedAt.IsZero(); last = lastTurn() {
			time.Sleep(2 * time.Millisecond)
		}
		if last.Changes == nil || last.Changes.Files != s.n/50 {
			s.b.Fatalf("got %+v", last)
		}
		return time.Since(last.EndedAt)
	})
	diff := func(order api.DiffOrder) func(sized) time.Duration {
		return allOf(func(s sized) {
			res, err := api.Diff.Open(s.b.Context(), s.client, &api.DiffRequest{OnPane: paneTask, DiffOrder: order}, api.IO{Out: io.Discard})
			if err != nil || len(res.Files) != s.n/50 {
				s.b.Fatalf("got %+v, %v", res, err)
			}
		})
	}
	growthOf(b, "diff-of-a-turn", both, 5, diff(api.DiffOrder{Turn: api.LastTurn}))
	growthOf(b, "review", both, 5, diff(api.DiffOrder{}))
}

// The conversations are Claude Code's, of one Pane, and have 500 KB each.
func BenchmarkGrowthOfConversations(b *testing.B) {
	both := twoSizes(b, 10, func(s sized) {
		s.OK("repos", "add", "--path", s.Repo("app"), "--yes")
		s.OK("panes", "create", "--repo", "app", "--name", "task", "--tool-command", "cat", "--yes")
		worktree := listPanes(s.Machine).Panes[0].WorktreePath
		for i := range s.n {
			id := transcript.IDFrom(fmt.Sprint(i))
			message := func(role, text string) string {
				return fmt.Sprintf(`{"type":%q,"sessionId":%q,"cwd":%q,"message":{"content":[{"type":"text","text":%q}]}}`+"\n", role, id, worktree, text)
			}
			said := strings.Repeat(message("user", "go on")+message("assistant", text(logLine, 2000)), 200) + message("assistant", "the marmalade is done")
			s.Write(".claude/projects/task/"+id+".jsonl", said)
		}
	})
	growthOf(b, "find", both, 3, allOf(func(s sized) {
		if res := served(s, api.Find, api.FindRequest{Words: []string{"marmalade"}}); len(res.Found)+res.Omitted != s.n {
			s.b.Fatalf("%d of %d were found", len(res.Found)+res.Omitted, s.n)
		}
	}))
}

// The set-up is skills of five files each, 50 files at the usual size. One machine gets both sizes.
func BenchmarkGrowthOfASync(b *testing.B) {
	mesh := harness.Mesh(b, "usual", "tenfold", "devbox")
	both, round := [2]sized{sizedOf(b, mesh.Machines[0], 50), sizedOf(b, mesh.Machines[1], 500)}, 0
	sync := func(dryRun bool, changed func(sized) int) func(sized) time.Duration {
		return func(s sized) time.Duration {
			round++
			for i := range changed(s) {
				s.Write(fmt.Sprintf(".claude/skills/%s-%d/%d.md", s.Name, i/5, i), text(logLine, 4000)+fmt.Sprintln(round))
			}
			began := time.Now()
			res := served(s, api.Sync, api.SyncRequest{To: "devbox", Preview: api.Preview{DryRun: dryRun}})
			if len(res.Changes) < changed(s) {
				s.b.Fatalf("%d of %d files have changed", len(res.Changes), changed(s))
			}
			return time.Since(began)
		}
	}
	all := func(s sized) int { return s.n }
	growthOf(b, "first-preview", both, 3, sync(true, all))
	growthOf(b, "first", both, 1, sync(false, all))
	growthOf(b, "a-tenth-changed", both, 3, sync(false, func(s sized) int { return s.n / 10 }))
}
