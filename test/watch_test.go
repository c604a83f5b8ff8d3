package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
)

// watched is a machine with a repository, on which a test makes things happen.
type watched struct{ *harness.Machine }

func watchable(m *harness.Machine) watched {
	m.OK("repos", "add", "--path", m.Repo("app"), "--yes")
	return watched{m}
}

// pane makes a Pane that runs a command, and returns its id and its panel's.
func (w watched) pane(name, command string) (paneID, panelID string) {
	item := harness.JSON[api.PanesCreateResult](w.Machine, "panes", "create", "--repo", "app", "--name", name, "--tool-command", command, "--yes").Items[0]
	return item.PaneID, item.PanelID
}

func wantWatchOutput(t *testing.T, got, format string, args ...any) {
	t.Helper()
	if want := fmt.Sprintf(format, args...); got != want {
		t.Fatalf("watch printed %q, want %q", got, want)
	}
}

func TestWatchNamedCursor(t *testing.T) {
	t.Parallel()
	m := watchable(harness.Solo(t))
	look := func() string { return m.OK("watch", "--as", "x", "--timeout-ms", "0") }
	state := harness.JSON[api.WorkspaceStateResult](m.Machine, "workspace", "state")
	wantWatchOutput(t, m.OK("watch", "--as", "x"), "RESET first-use epoch %s\n", state.Epoch)

	first, _ := m.pane("first  one", "cat")
	wantWatchOutput(t, look(), "NEW first one pane %s\n", first)
	second, _ := m.pane("second", "cat")
	m.Kill()
	if got := m.OK("watch", "--self-test", "--quiet", "--as", "x"); !strings.HasPrefix(got, "WATCH OK gen ") || strings.Count(got, "\n") != 1 {
		t.Errorf("the self-test printed %q", got)
	}
	wantWatchOutput(t, look(), "NEW second pane %s\n", second)
	wantWatchOutput(t, look(), "")

	entry := harness.JSON[api.WatchEntry](m.Machine, "watch", "--since", fmt.Sprint(state.Generation), "--limit", "1")
	if entry.PaneID != first || entry.Source != "session" || entry.RepoName != "app" || entry.Machine == "" {
		t.Errorf("the first entry is %+v", entry)
	}

	m.OK("daemon", "stop")
	harness.Eventually(t, "the daemon has stopped", func() bool { return m.DaemonPID() == 0 })
	blocks, _ := filepath.Glob(m.Dir.Join("journal", "store", "jetstream", "*", "streams", "*", "msgs", "*.blk"))
	block := []byte(m.Read(blocks[0]))
	block[bytes.Index(block, []byte("second"))] ^= 1
	if err := os.WriteFile(blocks[0], block, 0o600); err != nil {
		t.Fatal(err)
	}
	epoch := harness.JSON[api.WorkspaceStateResult](m.Machine, "workspace", "state").Epoch
	wantWatchOutput(t, look(), "RESET epoch-changed epoch %s\nCHANGED first one pane %s\nCHANGED second pane %s\n", epoch, first, second)
}

func TestWatchFollowsThroughRestarts(t *testing.T) {
	t.Parallel()
	m := watchable(harness.Solo(t))
	named := m.WithEnv("PANE_PANEL_ID=monitor").Start("watch", "--follow", "--heartbeat", "1")
	unnamed := m.Start("watch", "--follow", "--json")
	named.WaitLine("WATCH OK gen")
	named.WaitLine("HEARTBEAT gen")
	unnamed.WaitLine(`"kind":"_ok"`)
	stop := func() {
		m.OK("daemon", "stop")
		named.WaitLine("WATCH ERROR daemon-unavailable: ")
		unnamed.WaitLine(`"kind":"_error"`)
		if m.DaemonPID() != 0 {
			t.Error("a follower undid `daemon stop`")
		}
		m.OK("daemon", "start")
		named.WaitLine("WATCH RECONNECTED gen")
	}
	crash := func() {
		m.Kill()
		harness.Eventually(t, "a follower starts the daemon again", func() bool { return m.DaemonPID() != 0 })
	}
	for i, interrupt := range []func(){stop, crash} {
		interrupt()
		id, _ := m.pane(fmt.Sprint("after", i), "cat")
		named.WaitLine("NEW after", id)
		unnamed.WaitLine(`"kind":"pane.created"`, id)
	}
	if out := unnamed.Stop().Stdout; strings.Count(out, "pane.created") != 2 || strings.Contains(out, "_reset") {
		t.Errorf("the unnamed follower printed:\n%s", out)
	}

	named.WaitLine("HEARTBEAT gen") // It has acknowledged all by now.
	named.WaitLine("HEARTBEAT gen")
	wantWatchOutput(t, m.OK("watch", "--as", "monitor", "--timeout-ms", "0"), "")
	if r := named.Wait(); r.Code != 2 || !strings.Contains(r.Stderr, "superseded") || strings.Count(r.Stdout, "NEW") != 2 || strings.Count(r.Stdout, "RESET") != 1 {
		t.Errorf("the superseded follower: %v", r)
	}
}

func TestWatchCoversTheMesh(t *testing.T) {
	t.Parallel()
	laptop, other := harness.Pair(t)
	here, devbox := watchable(laptop), watchable(other)
	there := laptop.Start("workspace", "devbox", "watch", "--follow", "--include-shells", "--until", "panel.exited")
	links := laptop.Start("watch", "--follow", "--kinds", "machine.up,machine.down")
	there.WaitLine("WATCH OK")
	links.WaitLine("WATCH OK")

	here.pane("near", "exit 1")
	pane, panel := devbox.pane("far", "exit 7")
	r := there.Wait()
	_, lines, _ := strings.Cut(r.Stdout, "\n")
	wantWatchOutput(t, fmt.Sprint(r.Code, " ", lines), "0 NEW far pane %s\nEXIT far pane %[1]s panel %s code 7\n", pane, panel)

	devbox.Kill()
	links.WaitLine("DOWN devbox machine ")
	state := harness.JSON[api.WorkspaceStateResult](laptop, "workspace", "state", "--machine", "devbox")
	if len(state.Entries) != 1 || !state.Entries[0].Stale || len(state.Unreachable) != 1 {
		t.Errorf("with devbox down, the state is %+v", state)
	}
	devbox.OK("daemon", "start")
	links.WaitLine("UP devbox machine ")
}

func TestWatchFailures(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	for args, want := range map[string]string{
		"--json --no-such-flag":          "WATCH ERROR invalid-argument: ",
		"--kinds agent.redy":             "WATCH ERROR invalid-argument: ",
		"--as x --since 3":               "WATCH ERROR invalid-argument: ",
		"--as=":                          "WATCH ERROR invalid-argument: ",
		"--as a/b":                       "WATCH ERROR invalid-argument: ",
		"--settle 1s":                    "WATCH ERROR invalid-argument: ",
		"--follow --since 1 --settle 1s": "WATCH ERROR invalid-argument: ",
		"--all-managed --pane x":         "WATCH ERROR invalid-argument: ",
		"--follow --pane nothing":        "WATCH ERROR not-found: ",
		"--repo nothing --json":          `{"kind":"_error","code":"not-found"`,
	} {
		r := m.Run(append([]string{"watch"}, strings.Fields(args)...)...)
		if r.Code != 2 || !strings.HasPrefix(r.Stdout, want) || !strings.HasPrefix(r.Stderr, want) {
			t.Errorf("%s: %v", args, r)
		}
	}
	for args, code := range map[string]int{
		"--timeout-ms 50":                 0,
		"--timeout 50ms":                  124,
		"--until pane.gone --timeout 0":   124,
		"--follow --quiet --timeout 0.05": 124,
	} {
		if r := m.Run(append([]string{"watch"}, strings.Fields(args)...)...); r.Code != code || r.Stdout != "" {
			t.Errorf("%s: %v", args, r)
		}
	}
}
