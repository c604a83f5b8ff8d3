package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"panemesh/test/harness"
)

// tmux is a server of its own, with terminals as large and as long as ours.
type tmux struct {
	b      *testing.B
	socket string
}

func startTmux(b *testing.B) tmux {
	harness.Need(b, "tmux")
	dir := b.TempDir()
	config := filepath.Join(dir, "tmux.conf")
	if err := os.WriteFile(config, []byte("set -g history-limit 10000\nset -g status off\nset -g default-size 120x40\n"), 0o600); err != nil {
		b.Fatal(err)
	}
	t := tmux{b, filepath.Join(dir, "socket")}
	t.do("-u", "-f", config, "new-session", "-d", "-s", "first", "bash --norc")
	b.Cleanup(func() { t.do("kill-server") })
	return t
}

func (t tmux) do(args ...string) string {
	return run(t.b, exec.Command("tmux", append([]string{"-S", t.socket}, args...)...))
}

// zellijLeave detaches from the session of startZellij.
const zellijLeave = "\x1b0"

// startZellij makes a session from the tabs of a layout, in a window of some size. When the texts show it
// detaches, and returns the command that attaches again.
func startZellij(b *testing.B, m *harness.Machine, tabs string, cols, rows int, texts ...string) (attach func() *exec.Cmd) {
	harness.Need(b, "zellij")
	sockets, err := os.MkdirTemp("", "zellij") // A socket's path must be short.
	if err != nil {
		b.Fatal(err)
	}
	m.Write("zellij/layouts/default.kdl", "layout {\n"+tabs+"}\n")
	m.Write("zellij/config.kdl", `show_startup_tips false
show_release_notes false
session_serialization false
keybinds { normal { bind "Alt 1" { GoToTab 1; }; bind "Alt 2" { GoToTab 2; }; bind "Alt 0" { Detach; }; }; }
`)
	zellij := func(args ...string) *exec.Cmd {
		cmd := exec.Command("zellij", args...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + m.Home, "TMPDIR=" + sockets, "ZELLIJ_SOCKET_DIR=" + sockets, "ZELLIJ_CONFIG_DIR=" + m.Path("zellij")}
		return cmd
	}
	b.Cleanup(func() {
		run(b, zellij("kill-session", "t"))
		os.RemoveAll(sockets)
	})
	attach = func() *exec.Cmd { return zellij("attach", "--create", "t") }
	first := openDeskOf(b, attach(), cols, rows)
	first.await(texts...)
	first.press(zellijLeave)
	_ = first.viewer.Wait()
	return attach
}

// A contender runs scripts in terminals of 120x40. Its attach shows the first of them.
type contender struct {
	name   string
	attach func() *exec.Cmd
}

// script is where a contender's copy of a script is. What it needs lies beside it, under longer names.
func (c contender) script(m *harness.Machine, n int) string {
	return m.Path(fmt.Sprint(c.name, "-", n, ".sh"))
}

// startContenders runs the scripts in Panemesh, tmux and zellij. The first must print ">".
func startContenders(b *testing.B, m *harness.Machine, scripts ...string) []contender {
	peer := startTmux(b)
	ours := contender{"ours", func() *exec.Cmd { return m.Cmd("attach", "t0") }}
	tmux := contender{"tmux", func() *exec.Cmd { return exec.Command("tmux", "-S", peer.socket, "attach", "-t", "t0") }}
	zellij, tabs := contender{name: "zellij"}, ""
	for n, script := range scripts {
		name := fmt.Sprint("t", n)
		m.OK("new", "--name", name, "--cmd", m.Write(ours.script(m, n), script))
		peer.do("new-session", "-d", "-s", name, m.Write(tmux.script(m, n), script))
		tabs += fmt.Sprintf("tab focus=%t { pane command=%q borderless=true; }\n", n == 0, m.Write(zellij.script(m, n), script))
	}
	zellij.attach = startZellij(b, m, tabs, 120, 40, ">")
	return []contender{ours, tmux, zellij}
}
