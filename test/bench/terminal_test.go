package bench

import (
	"bytes"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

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

// cursorQuery is answered once all before it has been parsed.
const cursorQuery = "\x1b[6n"

// catScript prints each file that it is told, and says when the terminal has taken all of it.
const catScript = `#!/bin/bash
printf '>'; stty -echo; mkfifo "$0.go"
while read -r file <"$0.go"; do
	cat "$file"
	printf '` + cursorQuery + `'; read -r -d R
	echo >"$0.go"
done
`

// startBare runs a script on a PTY whose output is thrown away, which no terminal can beat by much.
func startBare(b *testing.B, script string) {
	program := exec.CommandContext(b.Context(), script)
	master, err := pty.Start(program)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		_ = program.Wait()
		master.Close()
	})
	master.Fd() // Blocking reads are the fastest.
	go func() {
		for buffer := make([]byte, 64<<10); ; {
			n, err := master.Read(buffer)
			if err != nil {
				return
			}
			if bytes.HasSuffix(buffer[:n], []byte(cursorQuery[1:])) {
				_, _ = master.WriteString("R")
			}
		}
	}()
}

func BenchmarkCat50MB(b *testing.B) {
	for _, kind := range [][2]string{
		{"ascii", logLine},
		{"colours", "\x1b[2m%08d\x1b[m \x1b[1;32mINFO\x1b[m the \x1b[38;5;208mrequest\x1b[m was served in \x1b[38;2;90;160;255mtwelve\x1b[m milliseconds"},
		{"cjk", "%08d 请求已在十二毫秒内由第二区域的缓存处理完毕、リクエストは正常に処理されました"},
	} {
		b.Run(kind[0], func(b *testing.B) {
			m, bare := harness.Solo(b), contender{name: "bare"}
			file := m.Write("big.log", text(kind[1], 50<<20))
			startBare(b, m.Write(bare.script(m, 0), catScript))
			times := map[string][]time.Duration{}
			all := append(startContenders(b, m, catScript), bare)
			for round := range 7 {
				for _, c := range all {
					// The peers take much longer, and are not close.
					if round >= 3 && c.name != "ours" && c.name != bare.name {
						continue
					}
					times[c.name] = append(times[c.name], timed(1, func(int) {
						tell(b, c.script(m, 0), file)
						hear(b, c.script(m, 0))
					})...)
				}
			}
			compare(b, bare.name, median(times["ours"]), median(times[bare.name]))
			b.ReportMetric(ms(median(times["tmux"])), "tmux-ms")
			b.ReportMetric(ms(median(times["zellij"])), "zellij-ms")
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
	ours, theirs := medians(500,
		installed(b, m, "panels", "screen", "--panel", "t"),
		func() { peer.do("capture-pane", "-p", "-t", "t") })
	compare(b, "tmux", ours, theirs)
}

func BenchmarkRunningTrue(b *testing.B) {
	m, peer := harness.Solo(b), startTmux(b)
	m.OK("new", "--name", "t", "--cmd", "bash")
	ours, theirs := medians(200,
		installed(b, m, "run", "t", "true"),
		func() {
			peer.do("send-keys", "-t", "first", "true; tmux -S "+peer.socket+" wait-for -S ran", "Enter")
			peer.do("wait-for", "ran")
			peer.do("capture-pane", "-p", "-t", "first")
		})
	compare(b, "tmux", ours, theirs)
}
