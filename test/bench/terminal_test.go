package bench

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"

	"panemesh/test/harness"
)

// text is lines of a kind, numbered so that no two are the same, up to a size.
func text(format string, size int) string {
	var all strings.Builder
	for i := 0; all.Len() < size; i++ {
		fmt.Fprintf(&all, format+"\n", i)
	}
	return all.String()
}

const logLine = "%08d INFO the request was served in twelve milliseconds, from the cache of the second region"

// show starts a terminal that prints a file, and returns when its last line is on the screen.
func show(m *harness.Machine, name, file string) {
	m.OK("new", "--name", name, "--cmd", "cat "+file+"; echo the-end; exec cat")
	m.OK("panels", "wait", "--panel", name, "--contains", "the-end", "--timeout-ms", "5m")
}

func (t tmux) show(name, file string) {
	t.do("new-session", "-d", "-s", name, "cat "+file+"; echo the-end; tmux -S "+t.socket+" wait-for -S "+name+"; exec cat")
	t.do("wait-for", name)
}

// discard reads a file through a PTY and does nothing with it, which no terminal can beat by much.
func discard(b *testing.B, file string) {
	cat := exec.Command("cat", file)
	master, err := pty.Start(cat)
	if err != nil {
		b.Fatal(err)
	}
	defer master.Close()
	_, _ = io.Copy(io.Discard, master) // Linux ends it with an error.
	if err := cat.Wait(); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkCat50MB(b *testing.B) {
	for _, kind := range [][2]string{
		{"ascii", logLine},
		{"colours", "\x1b[2m%08d\x1b[m \x1b[1;32mINFO\x1b[m the \x1b[38;5;208mrequest\x1b[m was served in \x1b[38;2;90;160;255mtwelve\x1b[m milliseconds"},
		{"cjk", "%08d 请求已在十二毫秒内由第二区域的缓存处理完毕、リクエストは正常に処理されました"},
	} {
		b.Run(kind[0], func(b *testing.B) {
			m, peer, n := harness.Solo(b), startTmux(b), 0
			file := m.Write("big.log", text(kind[1], 50<<20))
			m.OK("new", "--name", "warm", "--cmd", "cat")
			ours, theirs := medians(5,
				func() { n++; show(m, fmt.Sprint("t", n), file) },
				func() { peer.show(fmt.Sprint("t", n), file) })
			compare(b, "tmux", ours, theirs)
			b.ReportMetric(ms(median(timed(5, func(int) { discard(b, file) }))), "bare-pty-ms")
		})
	}
}

func BenchmarkMemoryOfAFullTerminal(b *testing.B) {
	const terminals = 50
	m, peer := harness.Solo(b), startTmux(b)
	file := m.Write("lines.log", text(logLine, 10_100*len(logLine)*11/10))
	show(m, "warm", file)
	peer.show("warm", file)
	server, _ := strconv.Atoi(peer.do("display-message", "-p", "#{pid}"))
	ours, theirs := residentMB(b, m.DaemonPID(), m.KeeperPID()), residentMB(b, server)
	for i := range terminals {
		show(m, fmt.Sprint("t", i), file)
		peer.show(fmt.Sprint("t", i), file)
	}
	ours, theirs = (residentMB(b, m.DaemonPID(), m.KeeperPID())-ours)/terminals, (residentMB(b, server)-theirs)/terminals
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "MB")
	b.ReportMetric(theirs, "tmux-MB")
	b.ReportMetric(ours/theirs, "x-tmux")
}

func BenchmarkReadingAScreen(b *testing.B) {
	m, peer := harness.Solo(b), startTmux(b)
	file := m.Write("lines.log", text(logLine, 8000))
	show(m, "t", file)
	peer.show("t", file)
	// Like tmux it is an installed copy. The file that the linker wrote lies in smaller pages, and starts more slowly.
	installed := filepath.Join(b.TempDir(), "runpane")
	run(b, exec.Command("install", harness.Program(b, "runpane"), installed))
	ours, theirs := medians(500,
		func() {
			cmd := m.Command(b.Context(), "panels", "screen", "--panel", "t")
			cmd.Path = installed
			run(b, cmd)
		},
		func() { peer.do("capture-pane", "-p", "-t", "t") })
	compare(b, "tmux", ours, theirs)
}

func BenchmarkRunningTrue(b *testing.B) {
	m, peer := harness.Solo(b), startTmux(b)
	m.OK("new", "--name", "t", "--cmd", "bash")
	ours, theirs := medians(200,
		func() { run(b, m.Command(b.Context(), "run", "t", "true")) },
		func() {
			peer.do("send-keys", "-t", "first", "true; tmux -S "+peer.socket+" wait-for -S ran", "Enter")
			peer.do("wait-for", "ran")
			peer.do("capture-pane", "-p", "-t", "first")
		})
	compare(b, "tmux", ours, theirs)
}
