package bench

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"panemesh/term/screen"
	"panemesh/test/harness"
)

// keyboard is a person's terminal, in which a program shows a terminal that runs cat.
type keyboard struct {
	b      *testing.B
	pty    *os.File
	screen *screen.Terminal
	buffer []byte
	line   string
}

func sitAt(b *testing.B, viewer *exec.Cmd) *keyboard {
	viewer.Env = append(viewer.Environ(), "TERM=xterm-256color")
	master, err := pty.StartWithSize(viewer, &pty.Winsize{Cols: 120, Rows: 40})
	if err != nil {
		b.Fatal(err)
	}
	// A viewer that hangs is killed, which ends the read that waits for it.
	limit := time.AfterFunc(10*time.Minute, func() { _ = viewer.Process.Kill() })
	b.Cleanup(func() {
		limit.Stop()
		_ = viewer.Process.Kill()
		_ = viewer.Wait()
		master.Close()
	})
	k := &keyboard{b: b, pty: master, buffer: make([]byte, 32<<10), line: ">"}
	k.screen = screen.New(120, 40, screen.Options{Reply: func(answer []byte) { _, _ = master.Write(answer) }})
	k.awaitLine()
	return k
}

// awaitLine returns when the last piece of output that completes the line was read.
func (k *keyboard) awaitLine() (at time.Time) {
	for strings.TrimRight(k.screen.Screen()[0].Text, " ") != k.line {
		n, err := k.pty.Read(k.buffer)
		if at = time.Now(); err != nil {
			k.b.Fatalf("waiting for %q: %v", k.line, err)
		}
		k.screen.Write(k.buffer[:n])
	}
	return at
}

// press types a key, after which the line should read as given, and times its echo.
func (k *keyboard) press(key, line string) time.Duration {
	time.Sleep(15 * time.Millisecond) // Faster than anybody types, and than a key repeats.
	k.line = line
	began := time.Now()
	if _, err := k.pty.WriteString(key); err != nil {
		k.b.Fatal(err)
	}
	return k.awaitLine().Sub(began)
}

func (k *keyboard) typeALine() (times []time.Duration) {
	for i := range 100 {
		key := string(rune('a' + i%26))
		times = append(times, k.press(key, k.line+key))
	}
	k.press("\x15", ">")
	return times
}

const (
	echoScript = "#!/bin/sh\nprintf '>'; exec cat\n"
	// floodScript floods from each line on its FIFO until its flag is gone.
	floodScript = `#!/bin/sh
mkfifo "$0.go"
while read -r file <"$0.go"; do
	while [ -e "$0.flag" ]; do cat "$file"; done
	echo >"$0.go"
done
`
)

// tell writes a line to the FIFO of a script.
func tell(b *testing.B, script, line string) {
	harness.Eventually(b, "the script is listening", func() bool { _, err := os.Stat(script + ".go"); return err == nil })
	if err := os.WriteFile(script+".go", []byte(line+"\n"), 0); err != nil {
		b.Fatal(err)
	}
}

// hear waits for the script to write there.
func hear(b *testing.B, script string) {
	if _, err := os.ReadFile(script + ".go"); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkKeyToEcho types 1,000 keys into each contender, in turns of 100. The flood is in a terminal that is not shown.
func BenchmarkKeyToEcho(b *testing.B) {
	for _, load := range []string{"quiet", "flood"} {
		b.Run(load, func(b *testing.B) {
			m := harness.Solo(b)
			file := m.Write("big.log", text(logLine, 1<<20))
			all := startContenders(b, m, echoScript, floodScript)
			keyboards, times := make([]*keyboard, len(all)), make([][]time.Duration, len(all))
			for i, c := range all {
				keyboards[i] = sitAt(b, c.attach())
			}
			for range 10 {
				for i, c := range all {
					if load == "quiet" {
						times[i] = append(times[i], keyboards[i].typeALine()...)
						continue
					}
					flood := c.script(m, 1)
					flag := m.Write(flood+".flag", "")
					tell(b, flood, file)
					times[i] = append(times[i], keyboards[i].typeALine()...)
					os.Remove(flag)
					hear(b, flood)
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, c := range all {
				slices.Sort(times[i])
				b.ReportMetric(ms(median(times[i])), c.name+"-p50-ms")
				b.ReportMetric(ms(times[i][len(times[i])*99/100]), c.name+"-p99-ms")
			}
		})
	}
}
