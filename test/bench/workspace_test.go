package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"panemesh/term/screen"
	"panemesh/test/harness"
)

// desk is a person's terminal, of which a test can await any text.
type desk struct {
	b      *testing.B
	viewer *exec.Cmd
	pty    *os.File
	// drawn has a word after each piece of output.
	drawn chan struct{}

	mu     sync.Mutex
	screen *screen.Terminal
	bytes  int
}

const deskCols, deskRows = 200, 50

func openDesk(b *testing.B, viewer *exec.Cmd) *desk { return openDeskOf(b, viewer, deskCols, deskRows) }

func openDeskOf(b *testing.B, viewer *exec.Cmd, cols, rows int) *desk {
	viewer.Env = append(viewer.Environ(), "TERM=xterm-256color")
	master, err := pty.StartWithSize(viewer, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)})
	if err != nil {
		b.Fatal(err)
	}
	d := &desk{b: b, viewer: viewer, pty: master, drawn: make(chan struct{}, 1)}
	d.screen = screen.New(cols, rows, screen.Options{Reply: func(answer []byte) { _, _ = master.Write(answer) }})
	go func() {
		for buffer := make([]byte, 64<<10); ; {
			n, err := master.Read(buffer)
			if err != nil {
				return
			}
			d.mu.Lock()
			d.screen.Write(buffer[:n])
			d.bytes += n
			d.mu.Unlock()
			select {
			case d.drawn <- struct{}{}:
			default:
			}
		}
	}()
	b.Cleanup(d.close)
	return d
}

func (d *desk) close() {
	_ = d.viewer.Process.Kill()
	_ = d.viewer.Wait()
	d.pty.Close()
}

func (d *desk) look() (text string, bytes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var rows []string
	for _, row := range d.screen.Screen() {
		rows = append(rows, row.Text)
	}
	return strings.Join(rows, "\n"), d.bytes
}

func (d *desk) await(texts ...string) {
	limit := time.After(harness.Patience)
	for _, text := range texts {
		for shown, _ := d.look(); !strings.Contains(shown, text); shown, _ = d.look() {
			select {
			case <-d.drawn:
			case <-limit:
				d.b.Fatalf("waited in vain for %q:\n%s", text, shown)
			}
		}
	}
}

// press types keys, and times how long it takes until some texts show.
func (d *desk) press(keys string, texts ...string) time.Duration {
	time.Sleep(15 * time.Millisecond) // Faster than anybody types.
	began := time.Now()
	if _, err := d.pty.WriteString(keys); err != nil {
		d.b.Fatal(err)
	}
	d.await(texts...)
	return time.Since(began)
}

// A multiplexer has two tabs of four splits, which show a0> to a3> and b0> to b3>. The keys go to a0.
type multiplexer struct {
	name string
	// attach returns the command that shows it.
	attach func() *exec.Cmd
	// tabKeys go to each tab, and leave ends a viewer in good order.
	tabKeys [2]string
	leave   string
}

func prompts(tab string) []string { return []string{tab + "0>", tab + "1>", tab + "2>", tab + "3>"} }

// splitScript is what runs in a split. The last of the first tab floods while a file exists.
const splitScript = `#!/bin/sh
printf '%s>' "$1"
[ "$1" = a3 ] || exec cat
while :; do
	until [ -e "$0.flood" ]; do sleep 0.2; done
	while [ -e "$0.flood" ]; do cat "$0.log"; done
	printf '\033[H\033[2Jcalm a3>'
done
`

func ourWorkspace(b *testing.B, m *harness.Machine, script string) multiplexer {
	for _, tab := range []string{"a", "b"} {
		m.OK("new", "--name", tab+"0", "--cmd", script+" "+tab+"0")
		for i, place := range [][2]string{{"0", "right"}, {"0", "below"}, {"1", "below"}} {
			name := fmt.Sprint(tab, i+1)
			m.OK("layout", "split", tab+place[0], "--side", place[1], "--name", name, "--cmd", script+" "+name)
		}
	}
	ours := multiplexer{name: "ours", attach: func() *exec.Cmd { return m.Cmd() }, tabKeys: [2]string{"\x021", "\x022"}, leave: "\x02d"}
	// From now on it opens in the first split, and not in the list.
	first := openDesk(b, ours.attach())
	first.await("a0>")
	first.press("\r" + ours.leave)
	_ = first.viewer.Wait()
	return ours
}

func tmuxWorkspace(b *testing.B, script string) multiplexer {
	peer := startTmux(b)
	peer.do("set", "-g", "status", "on", ";", "new-session", "-d", "-s", "t", script+" a0", ";", "new-window", "-d", "-t", "t:1", script+" b0")
	for window, tab := range []string{"a", "b"} {
		for i := 1; i < 4; i++ {
			peer.do("split-window", "-d", "-t", fmt.Sprint("t:", window), fmt.Sprint(script, " ", tab, i), ";", "select-layout", "-t", fmt.Sprint("t:", window), "tiled")
		}
	}
	attach := func() *exec.Cmd { return exec.Command("tmux", "-u", "-S", peer.socket, "attach", "-t", "t") }
	return multiplexer{name: "tmux", attach: attach, tabKeys: [2]string{"\x020", "\x021"}, leave: "\x02d"}
}

func zellijWorkspace(b *testing.B, m *harness.Machine, script string) multiplexer {
	var tabs string
	for _, tab := range []string{"a", "b"} {
		split := func(n int) string {
			return fmt.Sprintf("pane command=%q name=\"split\" focus=%t { args \"%s%d\"; }\n", script, n == 0, tab, n)
		}
		tabs += "tab {\npane split_direction=\"vertical\" {\npane {\n" + split(0) + split(2) + "}\npane {\n" + split(1) + split(3) + "}\n}\n" +
			"pane size=1 borderless=true { plugin location=\"compact-bar\"; }\n}\n"
	}
	attach := startZellij(b, m, tabs, deskCols, deskRows, prompts("a")...)
	return multiplexer{name: "zellij", attach: attach, tabKeys: [2]string{"\x1b1", "\x1b2"}, leave: zellijLeave}
}

func (d *desk) typeLines() time.Duration {
	var times []time.Duration
	for range 4 {
		line := "a0>"
		for i := range 50 {
			key := string(rune('a' + i%26))
			line += key
			times = append(times, d.press(key, line))
		}
		d.press("\x15", "a0>  ")
	}
	return median(times)
}

// BenchmarkWorkspace has four splits in a window of 200x50, and each multiplexer in turn.
func BenchmarkWorkspace(b *testing.B) {
	m := harness.Solo(b)
	scripts := map[string]string{}
	for _, name := range []string{"ours", "tmux", "zellij"} {
		scripts[name] = m.Write(name+".sh", splitScript)
		m.Write(name+".sh.log", text(logLine, 1<<20))
	}
	b.ReportMetric(0, "ns/op")
	for _, x := range []multiplexer{ourWorkspace(b, m, scripts["ours"]), tmuxWorkspace(b, scripts["tmux"]), zellijWorkspace(b, m, scripts["zellij"])} {
		var starts, switches []time.Duration
		for range 11 {
			began := time.Now()
			d := openDesk(b, x.attach())
			d.await(prompts("a")...)
			starts = append(starts, time.Since(began))
			d.press(x.leave)
			_ = d.viewer.Wait()
		}
		d := openDesk(b, x.attach())
		d.await(prompts("a")...)
		for range 25 {
			switches = append(switches, d.press(x.tabKeys[1], prompts("b")...), d.press(x.tabKeys[0], prompts("a")...))
		}
		quiet := d.typeLines()
		flag := m.Write(scripts[x.name]+".flood", "")
		time.Sleep(time.Second)
		flooded := d.typeLines()
		os.Remove(flag)
		d.await("calm a3>")

		time.Sleep(2 * time.Second)
		_, before := d.look()
		time.Sleep(10 * time.Second)
		_, after := d.look()
		d.close()

		b.ReportMetric(ms(median(starts)), x.name+"-first-frame-ms")
		b.ReportMetric(ms(median(switches)), x.name+"-switch-ms")
		b.ReportMetric(ms(quiet), x.name+"-echo-ms")
		b.ReportMetric(ms(flooded-quiet), x.name+"-flood-adds-ms")
		b.ReportMetric(float64(after-before), x.name+"-idle-bytes")
	}
}
