package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/test/harness"
)

// tmux is a person's terminal: a real tmux, on a socket of its own, that runs `runpane attach`.
type tmux struct {
	t      *testing.T
	m      *harness.Machine
	socket string
}

// attachScript says how attach ended, and whether it left the tty's settings as they were.
const attachScript = `before=$(stty -g); sh -c 'echo $$ >"$0"; exec "$@"' "$0" "$@"; code=$?
[ "$(stty -g)" = "$before" ] && echo "exit $code, tty restored"; exec cat`

func attachInTmux(t *testing.T, m *harness.Machine, cols, rows int, args ...string) *tmux {
	t.Helper()
	return runInTmux(t, m, cols, rows, append([]string{"attach"}, args...)...)
}

func runInTmux(t *testing.T, m *harness.Machine, cols, rows int, args ...string) *tmux {
	t.Helper()
	harness.Need(t, "tmux")
	// A socket's path must be short.
	dir, err := os.MkdirTemp("", "tmux")
	if err != nil {
		t.Fatal(err)
	}
	x := &tmux{t: t, m: m.For(t), socket: filepath.Join(dir, "s")}
	t.Cleanup(func() {
		x.run("kill-server")
		os.RemoveAll(dir)
	})
	start := []string{
		"set", "-s", "set-clipboard", "on", ";", "set", "-s", "extended-keys", "on", ";", "set", "-g", "status", "off", ";",
		"new-session", "-d", "-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows), "sh", "-c", attachScript, x.socket + ".pid",
	}
	x.run(append(start, x.m.Cmd(args...).Args...)...)
	x.await("the first frame", func() bool {
		return x.format("#{pane_title}") != x.format("#{host}") || strings.Contains(x.screen(), "exit")
	})
	return x
}

func (x *tmux) run(args ...string) string {
	x.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", x.socket}, args...)...)
	cmd.Env, cmd.Dir = append(x.m.Cmd().Env, "LC_ALL=C.UTF-8"), x.m.Home
	out, err := cmd.CombinedOutput()
	if err != nil {
		x.t.Fatalf("tmux %v: %v: %s", args, err, out)
	}
	return strings.TrimRight(string(out), "\n")
}

func (x *tmux) keys(keys ...string)         { x.run(append([]string{"send-keys"}, keys...)...) }
func (x *tmux) format(format string) string { return x.run("display-message", "-p", format) }

func (x *tmux) screen(flags ...string) string {
	return x.run(append([]string{"capture-pane", "-p"}, flags...)...)
}

// pid is that of attach.
func (x *tmux) pid() int {
	text, _ := os.ReadFile(x.socket + ".pid")
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		x.t.Fatal(err)
	}
	return pid
}

func (x *tmux) await(what string, holds func() bool) {
	x.t.Helper()
	for deadline := time.Now().Add(harness.Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			x.t.Fatalf("waited in vain for %s; tmux shows:\n%s", what, x.screen())
		}
	}
}

func (x *tmux) awaitText(text string) {
	x.t.Helper()
	x.await(text, func() bool { return strings.Contains(x.screen("-J"), text) })
}

// awaitSnapshot waits until tmux and the daemon agree on a screen that holds a text.
func (x *tmux) awaitSnapshot(panel, text string) {
	x.t.Helper()
	var want string
	defer func() {
		if x.t.Failed() {
			x.t.Logf("the snapshot is:\n%s", want)
		}
	}()
	x.await("the snapshot with "+text, func() bool {
		want = strings.TrimRight(x.m.OK("snapshot", panel), "\n")
		return strings.Contains(want, text) && x.screen() == want
	})
}

// awaitRestored waits for the end of attach, and checks that it has undone every mode.
func (x *tmux) awaitRestored(code int) {
	x.t.Helper()
	x.awaitText(fmt.Sprintf("exit %d, tty restored", code))
	const modes = "#{alternate_on}#{mouse_any_flag}#{mouse_sgr_flag}#{keypad_flag}#{keypad_cursor_flag} #{cursor_flag}#{wrap_flag} #{==:#{pane_title},#{host}}"
	if got := x.format(modes); got != "00000 11 1" {
		x.t.Errorf("attach left %s as %s", modes, got)
	}
}

func viewersOf(m *harness.Machine, panel string) api.ViewersResult {
	return harness.JSON[api.ViewersResult](m, "panels", "viewers", "--panel", panel)
}
