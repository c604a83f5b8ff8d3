//go:build linux

package bench

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/ptytest"
)

// slowLink is two machines with 80 ms of delay and 1 % loss each way.
type slowLink struct {
	laptop, devbox harness.Distant
	roundTrip      time.Duration
}

// BenchmarkSlowLink reports times as multiples of the link's measured round trip.
func BenchmarkSlowLink(b *testing.B) {
	var l slowLink
	l.laptop, l.devbox = harness.DistantPair(b, harness.SlowLink)
	l.roundTrip = l.measure(b)

	for _, m := range []harness.Distant{l.laptop, l.devbox} {
		m.OK("repos", "add", "--path", m.Repo("app"), "--yes")
	}
	l.devbox.OK("new", "--name", "shell", "--cmd", "bash")
	pane := harness.JSON[api.PanesCreateResult](l.laptop.Machine, "panes", "create", "--machine", "devbox", "--repo", "app", "--name", "p", "--yes").Items[0]
	l.laptop.OK("run", "shell", "seq -f %099.0f 100")
	commands := []struct {
		name string
		args []string
	}{
		{"exec", []string{"workspace", "devbox", "exec", "--", "true"}},
		{"screen", []string{"panels", "screen", "--panel", "shell"}},
		{"run", []string{"run", "shell", "true"}},
		{"rename", []string{"panes", "rename", "--pane", pane.PaneID, "--yes", "--name"}},
	}
	do := func(b *testing.B, args []string) {
		if args[len(args)-1] == "--name" {
			args = append(slices.Clip(args), api.NewToken())
		}
		run(b, l.laptop.Command(b.Context(), args...))
	}
	for _, c := range commands {
		b.Run(c.name, func(b *testing.B) { l.report(b, timed(21, func(int) { do(b, c.args) })) })
	}
	b.Run("exec-with-open-input", l.execWithOpenInput)
	b.Run("exec-after-a-cut-stream", func(b *testing.B) {
		var times []time.Duration
		for range 11 {
			// A stream that its caller leaves takes its connection along.
			stream := l.laptop.For(b).Start("workspace", "devbox", "exec", "--", "echo up; sleep 60")
			stream.WaitLine("up")
			stream.Stop()
			times = append(times, timed(1, func(int) { do(b, commands[0].args) })...)
		}
		l.report(b, times)
	})
	b.Run("key-echo", l.keyEcho)
	b.Run("state-to-watch-line", l.stateToWatchLine)
	b.Run("handoff", l.handoff)
	b.Run("after-two-idle-minutes", func(b *testing.B) {
		// That is longer than a WireGuard session lasts.
		time.Sleep(130 * time.Second)
		for _, c := range commands {
			b.ReportMetric(l.trips(timed(1, func(int) { do(b, c.args) })[0]), c.name+"-round-trips")
		}
		b.ReportMetric(0, "ns/op")
	})
}

func (l *slowLink) trips(d time.Duration) float64 { return float64(d) / float64(l.roundTrip) }

func (l *slowLink) report(b *testing.B, times []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(l.roundTrip.Seconds()*1000, "link-ms")
	b.ReportMetric(l.trips(median(times)), "round-trips")
	b.ReportMetric(l.trips(slices.Max(times)), "worst-round-trips")
}

// measure times the echo of a byte over the kernel's TCP.
func (l *slowLink) measure(b *testing.B) time.Duration {
	var listener net.Listener
	if err := l.devbox.Host.Do(func() (err error) {
		listener, err = net.Listen("tcp4", netip.AddrPortFrom(l.devbox.Host.Addr, 0).String())
		return err
	}); err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	var conn net.Conn
	if err := l.laptop.Host.Do(func() (err error) {
		conn, err = net.Dial("tcp4", listener.Addr().String())
		return err
	}); err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	served, err := listener.Accept()
	if err != nil {
		b.Fatal(err)
	}
	go func() {
		defer served.Close()
		_, _ = io.Copy(served, served)
	}()
	return median(timed(15, func(int) {
		_, err := conn.Write([]byte{0})
		if err == nil {
			_, err = conn.Read(make([]byte, 1))
		}
		if err != nil {
			b.Fatal(err)
		}
	}))
}

// execWithOpenInput is how an agent's tool runs a command: with a pipe that it never closes.
func (l *slowLink) execWithOpenInput(b *testing.B) {
	r, w, err := os.Pipe()
	if err != nil {
		b.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	l.report(b, timed(21, func(int) {
		cmd := l.laptop.Command(b.Context(), "workspace", "devbox", "exec", "--", "true")
		cmd.Stdin = r
		run(b, cmd)
	}))
}

func (l *slowLink) keyEcho(b *testing.B) {
	panel := harness.JSON[api.PanelRef](l.laptop.For(b), "new", "--machine", "devbox", "--cmd", "printf ready:; exec cat").PanelID
	var viewer *ptytest.Program
	first := timed(1, func(int) {
		viewer = ptytest.Start(b, l.laptop.For(b).WithEnv("TERM=xterm-256color").Cmd("attach", panel))
		viewer.AwaitText("ready:")
	})
	l.report(b, timed(61, func(n int) {
		viewer.Press("x")
		viewer.AwaitText("ready:" + strings.Repeat("x", n+1))
	}))
	b.ReportMetric(l.trips(first[0]), "first-screen-round-trips")
}

func (l *slowLink) stateToWatchLine(b *testing.B) {
	pipe := l.devbox.Path("reports")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		b.Fatal(err)
	}
	l.laptop.For(b).OK("new", "--machine", "devbox", "--cmd", "cat "+pipe)
	reports, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	if err != nil {
		b.Fatal(err)
	}
	defer reports.Close()
	watch := ptytest.Start(b, l.laptop.For(b).Cmd("watch", "--follow", "--kinds", "agent.busy,agent.ready"))
	watch.AwaitText("WATCH OK")
	l.report(b, timed(21, func(n int) {
		fmt.Fprintf(reports, "\x1b]7501;state=%s\x1b\\", []string{"working", "done"}[n%2])
		watch.Await("the line", func() bool { return strings.Count(watch.Text(), " panel ") > n })
	}))
}

// handoff carries a commit and a changed file. What the same handoff takes within one machine is reported too.
func (l *slowLink) handoff(b *testing.B) {
	laptop := l.laptop.For(b).In("app")
	note := strings.Join([]string{"", "Goal", "Current state", "Done and verified", "In progress", "Next steps",
		"Decisions and constraints", "Open questions", "How to verify", "Git state"}, "\nNone\n## ") + "\nNone\n"
	carry := func(to string) (times []time.Duration) {
		for range 5 {
			laptop.Git("app", "commit", "--all", "--allow-empty", "--message", "More")
			laptop.Write("app/README.md", api.NewToken())
			times = append(times, timed(1, func(int) {
				laptop.WithStdin(note).OK("handoff", to, "--carry", "--note-file", "-", "--tool-command", "echo listening; exec cat")
			})...)
		}
		return times
	}
	l.report(b, carry("devbox"))
	b.ReportMetric(l.trips(median(carry("here"))), "local-round-trips")
}
