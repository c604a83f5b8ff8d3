package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
)

func TestTerminalsHereAndThere(t *testing.T) {
	t.Parallel()
	laptop, devbox := harness.Pair(t)
	laptop.Write("bin/notify-send", "#!/bin/sh\necho \"$@\" >> ~/notified\n")
	laptop.Write("bin/osascript", "#!/bin/sh\necho \"$@\" >> ~/notified\n")
	for _, owner := range []*harness.Machine{laptop, devbox} {
		t.Run(owner.Name+" quickstart", func(t *testing.T) {
			t.Parallel()
			x := newTerm(t, laptop, "demo", "--machine", owner.Name)
			x.gives("echo $HOME", 0, owner.Home+"\n")
			x.Machine = owner.For(t)
			release := x.hold()
			x.Machine = laptop.For(t)
			x.waits(api.StatusTimeout, 124, "--idle", "10", "--timeout", "700ms")
			if rows := harness.JSON[api.LsResult](x.Machine, "ls", x.name).Terminals; rows[0].Status != api.StatusRunning {
				t.Errorf("ls says %s", rows[0].Status)
			}
			release()
			x.waits(api.StatusIdle, 0, "--idle", "100")
			if got := x.do("peek"); !strings.Contains(got, "released") {
				t.Errorf("peek shows %q", got)
			}

			x.do("send-keys", "echo 'test result:' ok >/dev/null", "Enter")
			x.waits(api.StatusFound, 0, "--until", "test result:")
			x.waits(api.StatusTimeout, 124, "--until", "test result:", "--output-only", "--timeout", "300ms")
			x.do("send-keys", "echo 'test result:' ok; seq 200", "Enter")
			if res := x.waits(api.StatusFound, 0, "--regex", "result: (ok|FAILED)", "--output-only"); res.Match != "test result: ok" {
				t.Errorf("the match is %q", res.Match)
			}
			x.do("kill")
			if got := x.do("log", "--cmd", "2"); got != "released\n" {
				t.Errorf("after the end, the log has %q", got)
			}
		})
		t.Run(owner.Name+" long log", func(t *testing.T) {
			t.Parallel()
			// It is streamed, in parts that may end inside a character.
			text := strings.Repeat("请求 \"é\" \\ <done>\n", 30_000)
			x := newTerm(t, laptop, "long", "--machine", owner.Name)
			x.do("run", "cat "+owner.Write("long.txt", text))
			res := harness.JSON[api.LogResult](x.Machine, "log", x.name, "--cmd", "last")
			if plain := x.do("log", "--cmd", "last"); plain != text || res.Output != text || res.TotalLines != 30_000 || !res.OK {
				t.Errorf("of %d bytes the text has %d, and the JSON %d in %d lines", len(text), len(plain), len(res.Output), res.TotalLines)
			}
		})
		t.Run(owner.Name+" hand-over", func(t *testing.T) {
			t.Parallel()
			const secret = "correct-horse-battery"
			x := newTerm(t, laptop, "handoff", "--machine", owner.Name)
			const ask = `sh -c 'printf "Password: "; stty -echo; IFS= read -r secret; stty echo; printf "\ninput received\n"'`
			if res := x.asks(ask, api.PromptSecret); !strings.HasSuffix(res.NextCommand, "--human --notify") {
				t.Errorf("for a secret, the next step is %q", res.NextCommand)
			}
			x.waits(api.StatusTimeout, 124, "--human", "--timeout", "50ms")
			notifying := x.WithEnv("PATH=" + laptop.Path("bin") + ":" + os.Getenv("PATH"))
			waiting := notifying.Start("wait", x.name, "--human", "--notify", "--json")
			harness.Eventually(t, "a notification", func() bool {
				told, _ := os.ReadFile(laptop.Path("notified"))
				return strings.Contains(string(told), x.name)
			})
			x.do("send", secret, "--enter")
			if res := harness.Decode[api.WaitResult](t, waiting.Wait().Stdout); res.ExitCode == nil && res.Status != api.StatusRunning || res.Output != "" {
				t.Errorf("the answer ended the wait with %+v", res)
			}
			x.waits(api.StatusDone, 0, "--done")
			x.do("note", "all", "yours")
			if res := x.waits(api.StatusHumanDone, 0, "--human"); res.Note.Text != "all yours" {
				t.Errorf("the note is %+v", res.Note)
			}
			x.waits(api.StatusTimeout, 124, "--human", "--timeout", "50ms")
			x.do("kill")
			_ = filepath.WalkDir(string(owner.Dir), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					if data, _ := os.ReadFile(path); strings.Contains(string(data), secret) {
						t.Errorf("%s holds what was typed", path)
					}
				}
				return nil
			})
		})
	}
}

func TestTerminalVerbs(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	m.OK("repos", "add", "--path", m.Repo("app"), "--yes")
	created := harness.JSON[api.PanesCreateResult](m, "panes", "create", "--repo", "app", "--name", "fix", "--yes").Items[0]
	test := func(name string, run func(*testing.T, term)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newTerm(t, m, name))
		})
	}
	test("names", func(t *testing.T, x term) {
		x.Fails(api.CodeConflict, "new", "--name", "names")
		x.Fails(api.CodeConflict, "new", "--name", "fix")
		x.Fails(api.CodeInvalid, "new", "--name", "a/b")
		x.Fails(api.CodeNotFound, "new", "--cwd", "nowhere")
		x.Fails(api.CodeRefused, "prune", "names")
		x.OK("shell", "fix", "--name", "inside")
		inside := harness.JSON[api.LsResult](x.Machine, "ls", "inside").Terminals[0].PanelID
		x.OK("panes", "create", "--repo", "app", "--name", "inside", "--tool-command", "cat", "--yes")
		x.Fails(api.CodeAmbiguous, "send", "inside", "y")
		x.OK("rename", inside, "renamed")
		term{x.Machine, t, "renamed"}.gives("pwd -P", 0, created.WorktreePath+"\n")
		x.OK("kill", "renamed")
		again := newTerm(t, m, "renamed", "--cwd", "app")
		again.gives("ls", 0, "README.md\n")
		again.do("kill")
		if res := harness.JSON[api.PruneResult](x.Machine, "prune", "--older-than", "1d"); len(res.Pruned) != 0 {
			t.Errorf("young terminals were pruned: %+v", res)
		}
		if res := harness.JSON[api.PruneResult](x.Machine, "prune", "renamed", "--dry-run"); len(res.Pruned) != 1 || res.Bytes == 0 {
			t.Errorf("a dry run gave %+v", res)
		}
		again.do("prune")
		again.do("prune")
		x.Fails(api.CodeNotFound, "log", "renamed")
		x.Read(filepath.Join(created.WorktreePath, "README.md"))
		if got := x.OK("panes", "list", "--repo", "app"); strings.Contains(got, api.ScratchName) {
			t.Errorf("the scratch Pane is listed in a repository:\n%s", got)
		}
	})
	t.Run("survivor", func(t *testing.T) {
		t.Parallel()
		x := newTerm(t, m, "survivor", "--cmd", `sh -c 'trap "" HUP; sleep 600 &'`)
		x.waits(api.StatusExited, 1, "--until", "never")
		res := harness.JSON[api.PruneResult](x.Machine, "prune", "--dry-run")
		if slices.ContainsFunc(res.Pruned, func(row api.Terminal) bool { return row.Name == "survivor" }) || len(res.Warnings) == 0 {
			t.Errorf("with a job left running, a dry run gave %+v", res)
		}
		if res := harness.JSON[api.PruneResult](x.Machine, "prune", "survivor", "--dry-run"); len(res.Pruned) != 1 {
			t.Errorf("by name, a dry run gave %+v", res)
		}
	})
	test("tags", func(t *testing.T, x term) {
		other := newTerm(t, m, "tags2")
		x.OK("tag", "add", "tags", "ci", "#one")
		x.OK("tag", "add", "tags2", "ci")
		x.OK("run", "#one", "true")
		x.Fails(api.CodeAmbiguous, "send", "#ci", "x")
		if got := x.OK("run", "#ci", "echo both", "--all"); got != "both\nboth\n" {
			t.Errorf("--all printed %q", got)
		}
		x.OK("tag", "rm", "#ci", "one", "--all")
		x.Fails(api.CodeNotFound, "peek", "#one")
		x.Fails(api.CodeConfirmation, "kill", "#ci", "--all")
		x.OK("kill", "#ci", "--all", "--yes")
		other.waits(api.StatusExited, 1, "--until", "never")
	})
	test("own", func(t *testing.T, x term) {
		for _, command := range []string{
			"run own true", "send own x", "send-keys own x", "paste own x", "signal own freeze",
			"panels input --panel own --text x --yes", "panels submit --panel own --text x --yes", "agents send --panel own --text x --yes",
		} {
			if res, exit := x.run("runpane " + command); exit != 1 || !strings.Contains(res.Output, "the terminal that this command runs in") {
				t.Errorf("%s: exit %d, %q", command, exit, res.Output)
			}
		}
	})
	t.Run("keys", func(t *testing.T) {
		t.Parallel()
		x := newTerm(t, m, "keys", "--cmd", `stty raw -echo; printf '\033[?2004hready'; cat -v`)
		x.waits(api.StatusFound, 0, "--until", "ready")
		x.Fails(api.CodeInvalid, "send-keys", "keys", "lost", "C-nothing")
		x.Fails(api.CodeInvalid, "send", "keys", "lost", "--key", "Entre")
		x.Fails(api.CodeInvalid, "paste", "keys", "lost\x1b[201~")
		x.do("send-keys", "C-a", "M-x", "S-Tab", "C-Up", "F5", "word", "enter")
		x.do("paste", "a\nb")
		x.waits(api.StatusFound, 0, "--until", "ready^A^[x^[[Z^[[1;5A^[[15~word^M^[[200~a^Mb^[[201~")
		x.waits(api.StatusQuiet, 0, "--idle", "10")
	})
	test("screen", func(t *testing.T, x term) {
		x.do("resize", "20x5")
		x.Fails(api.CodeInvalid, "resize", "screen", "0x5")
		x.gives("stty size", 0, "5 20\n")
		long := strings.Repeat("w", 30)
		x.gives(`PS1=; seq 9; printf '\033[1;31mR\033[m\n`+long+`\n'`, 0, "1\n2\n3\n4\n5\n6\n7\n8\n9\nR\n"+long+"\n")
		for flags, want := range map[string][]string{
			"--tail=3 --unwrap": {"R", long},
			"--scrollback=1":    {"8", "9", "R", long[:20], long[20:], ""},
		} {
			if got := harness.JSON[api.SnapshotResult](x.Machine, strings.Fields("snapshot screen "+flags)...); !slices.Equal(got.Lines, want) || !got.Truncated {
				t.Errorf("%s gave %q", flags, got.Lines)
			}
		}
		if got := harness.JSON[api.SnapshotResult](x.Machine, "peek", "screen", "--screen", "--tail=9"); !slices.Equal(got.Lines, []string{"9", "R", long[:20], long[20:]}) {
			t.Errorf("the tail of the screen is %q", got.Lines)
		}
		cell := harness.JSON[api.SnapshotResult](x.Machine, "snapshot", "screen", "--cells").Cells[1]
		if cell.Text != "R" || cell.Row != 1 || cell.Fg != "1" || !slices.Equal(cell.Attrs, []string{"bold"}) {
			t.Errorf("the red cell is %+v", cell)
		}
	})
	test("signals", func(t *testing.T, x term) {
		release := x.hold()
		x.do("signal", "freeze")
		release()
		x.waits(api.StatusTimeout, 124, "--done", "--timeout", "300ms")
		x.Fails(api.CodeRefused, "run", "signals", "true")
		x.do("signal", "resume")
		if res := x.waits(api.StatusDone, 0, "--done"); *res.ExitCode != 4 || res.Output != "released\n" {
			t.Errorf("after a freeze: %+v", res)
		}
		x.run(`sh -c 'printf "\033[?1049h\nstarted\n"; exec sleep 600'`, "--timeout", "0")
		x.waits(api.StatusFound, 0, "--regex", "^started")
		x.Fails(api.CodeInvalid, "signal", "signals", "LOUDLY")
		x.do("signal", "terminate")
		if res := x.waits(api.StatusDone, 0, "--done"); *res.ExitCode != 143 {
			t.Errorf("after SIGTERM: %+v", res)
		}
		x.gives("echo visible", 0, "visible\n")
		if got := x.do("log"); !strings.Contains(got, "\nvisible\n") {
			t.Errorf("after a full-screen program was killed, the log has %q", got)
		}
	})
	test("marks", func(t *testing.T, x term) {
		release := x.hold()
		if got := x.Run("panels", "wait", "--panel", "marks", "--for", "idle", "--timeout-ms", "1200"); got.Code != 1 {
			t.Errorf("a silent command counted as idle: %v", got)
		}
		release()
		x.OK("panels", "wait", "--panel", "marks", "--for", "idle")
	})
	test("secrets", func(_ *testing.T, x term) {
		x.Write(string(x.Dir)+"/config.toml", "[terminals]\nsecret_prompt = '(?i)^wachtwoord'\n")
		for _, command := range []string{"read -p 'Wachtwoord ' a", "read -s a"} {
			x.asks(command, api.PromptSecret)
			x.do("send", "--enter")
			x.waits(api.StatusDone, 0, "--done")
		}
	})
	t.Run("agent", func(t *testing.T) {
		t.Parallel()
		m := m.For(t)
		m.OK("panels", "create", "--pane", "fix", "--agent", "claude", "--tool-command", "cat", "--title", "helper", "--yes")
		m.Fails(api.CodeRefused, "run", "helper", "true")
		m.OK("agents", "set", "helper", "--name", "rev")
		m.OK("kill", "rev")
		m.OK("new", "--name", "rev", "--cmd", "cat")
		m.OK("send", "rev", "y")
	})
}

func TestLineForAShellThatIsStarting(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	// Like some themes, it swallows what is typed while it starts.
	m.Write(".bashrc", "if [ -t 0 ]; then echo loading; read -t 1.5 swallowed; fi\n")
	m.OK("repos", "add", "--path", m.Repo("app"), "--yes")
	m.OK("panes", "create", "--repo", "app", "--name", "first", "--prompt", "echo $((6*7))", "--yes")
	m.OK("panels", "create", "--pane", "first", "--tool-command", "bash", "--title", "second", "--no-focus", "--yes")
	m.OK("panels", "submit", "--panel", "second", "--text", "echo $((6*7))", "--yes")
	for _, name := range []string{"first", "second"} {
		term{m, t, name}.waits(api.StatusFound, 0, "--regex", "^42$", "--timeout", "1m")
	}
}
