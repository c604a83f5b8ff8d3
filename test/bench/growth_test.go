package bench

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/api/wire"
	"panemesh/internal/datadir"
	"panemesh/test/harness"
	"panemesh/test/standin"
)

// The Growth benchmarks do one job at a usual size and at ten times that, each on a daemon of its own, and
// report the ratio as x-at-10x. Above 10, the cost grows faster than the work. They call the daemon's
// socket, since the time that a process takes to start would hide the growth.

// sized is a machine whose things are n in number or size.
type sized struct {
	*harness.Machine
	b      *testing.B
	n      int
	client *wire.Client
}

func sizedOf(b *testing.B, m *harness.Machine, n int) sized {
	return sized{m, b, n, wire.NewClient(func(ctx context.Context) (net.Conn, error) { return m.Dir.Dial(ctx, datadir.Daemon) }, harness.Patience)}
}

// twoSizes prepares a machine for the usual size, and one for ten times that.
func twoSizes(b *testing.B, usual int, prepare func(sized)) (both [2]sized) {
	for i, n := range []int{usual, 10 * usual} {
		both[i] = sizedOf(b, harness.Solo(b), n)
		both[i].OK("daemon", "start")
		prepare(both[i])
	}
	return both
}

type requestOf[Req any] interface {
	*Req
	api.Request
}

// served calls a command and demands success. Any goroutine may use it.
func served[Req any, P requestOf[Req], Res api.Result](s sized, op api.Op[P, Res], req Req) Res {
	res, err := op.Call(s.b.Context(), s.client, &req)
	if err != nil || !res.Head().OK {
		s.b.Errorf("%s at size %d: %v, %.500s", op.Command.Name, s.n, err, fmt.Sprintf("%+v", res))
		return op.Command.NewResult().(Res)
	}
	return res
}

// growthOf reports on a job that times itself. The sizes take turns, so that both meet the same load.
func growthOf(b *testing.B, name string, both [2]sized, rounds int, job func(sized) time.Duration) {
	b.Run(name, func(b *testing.B) {
		var times [2][]time.Duration
		for range rounds {
			for i, s := range both {
				s.b, s.Machine = b, s.For(b)
				times[i] = append(times[i], job(s))
			}
		}
		usual, tenfold := median(times[0]), median(times[1])
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(usual.Seconds()*1000, "usual-ms")
		b.ReportMetric(tenfold.Seconds()*1000, "tenfold-ms")
		b.ReportMetric(float64(tenfold)/float64(usual), "x-at-10x")
	})
}

// allOf times the whole of a job.
func allOf(job func(sized)) func(sized) time.Duration {
	return func(s sized) time.Duration {
		began := time.Now()
		job(s)
		return time.Since(began)
	}
}

// oneCall times one request.
func oneCall[Req any, P requestOf[Req], Res api.Result](op api.Op[P, Res], req Req) func(sized) time.Duration {
	return allOf(func(s sized) { served(s, op, req) })
}

// fromEvent starts n waiters, and times an event until the last of them has returned.
func (s sized) fromEvent(wait func(i int), event func()) time.Duration {
	var waiting sync.WaitGroup
	for i := range s.n {
		waiting.Go(func() { wait(i) })
		time.Sleep(time.Millisecond)
	}
	// Nothing shows that a waiter has begun, and one that is late only makes the time longer.
	time.Sleep(200 * time.Millisecond)
	began := time.Now()
	event()
	waiting.Wait()
	return time.Since(began)
}

var terminalT = api.OnTerminal{Terminal: "t"}

func BenchmarkGrowthOfInput(b *testing.B) {
	agent := standin.Install(b, b.TempDir(), standin.PF, standin.QuickTurn)
	both := twoSizes(b, 100_000, func(s sized) {
		s.OK("new", "--name", "t", "--cmd", "stty raw -echo; echo listening; exec cat >/dev/null")
		s.OK("wait", "t", "--until", "listening")
		s.OK("new", "--name", "agent", "--cmd", agent.Path)
		s.OK("panels", "wait", "--panel", "agent", "--for", "ready")
	})
	words := func(s sized) *string { return new(strings.Repeat("some word\n", s.n/10)) }
	growthOf(b, "send", both, 9, allOf(func(s sized) {
		served(s, api.Send, api.SendRequest{OnTerminals: api.OnTerminals{OnTerminal: terminalT}, Text: *words(s)})
	}))
	growthOf(b, "paste", both, 9, allOf(func(s sized) {
		served(s, api.Paste, api.PasteRequest{OnTerminals: api.OnTerminals{OnTerminal: terminalT}, Text: words(s)})
	}))
	growthOf(b, "prompt", both, 3, allOf(func(s sized) {
		// The stand-in itself is too slow for a longer paste.
		prompt := api.Prompt{Text: new((*words(s))[:s.n/50])}
		served(s, api.AgentsSend, api.AgentsSendRequest{OnAgent: api.OnAgent{Panel: "agent"}, Prompt: prompt, Wait: true})
	}))
}

// Each Pane has a terminal, a tag and a report, and is a member of one Session.
func BenchmarkGrowthOfPanes(b *testing.B) {
	both := twoSizes(b, 30, func(s sized) {
		s.OK("repos", "add", "--path", s.Repo("app"), "--yes")
		s.OK("sessions", "create", "--name", "all", "--from-json", s.Write("session.json", `{"launchCommand": "cat"}`))
		for i := range s.n {
			name := fmt.Sprint("pane", i)
			s.OK("panes", "create", "--repo", "app", "--name", name, "--title", fmt.Sprint("term", i+1), "--tool-command", "cat", "--session", "all", "--yes")
			served(s, api.TagAdd, api.TagRequest{OnTerminals: api.OnTerminals{OnTerminal: api.OnTerminal{Terminal: name}}, Tags: []string{name}})
			served(s, api.Report, api.ReportRequest{OnSelf: api.OnSelf{Panel: name}, State: api.ReportDone})
		}
	})
	session := api.SessionRequest{OnSession: api.OnSession{Session: "all"}}
	growthOf(b, "panes-list", both, 25, oneCall(api.PanesList, api.PanesListRequest{}))
	growthOf(b, "ls", both, 25, oneCall(api.Ls, api.LsRequest{}))
	growthOf(b, "overview", both, 25, oneCall(api.OverviewOf, api.OverviewRequest{}))
	growthOf(b, "workspace-state", both, 25, oneCall(api.WorkspaceState, api.RepoFilterRequest{}))
	growthOf(b, "by-name", both, 25, oneCall(api.Peek, api.PeekRequest{OnTerminal: api.OnTerminal{Terminal: "pane7"}}))
	growthOf(b, "by-tag", both, 25, oneCall(api.Peek, api.PeekRequest{OnTerminal: api.OnTerminal{Terminal: "#pane7"}}))
	growthOf(b, "session", both, 25, oneCall(api.SessionsGet, session))
	growthOf(b, "session-overview", both, 3, oneCall(api.SessionsOverview, session))
	growthOf(b, "next-free-name", both, 5, oneCall(api.New, api.NewRequest{Command: "true"}))
}

func BenchmarkGrowthOfWaiters(b *testing.B) {
	both, round := twoSizes(b, 50, func(s sized) { s.OK("new", "--name", "t", "--cmd", "cat") }), 0
	growthOf(b, "wait", both, 9, func(s sized) time.Duration {
		round++
		word := fmt.Sprint("round-", round)
		return s.fromEvent(
			func(int) { served(s, api.Wait, api.WaitRequest{OnTerminal: terminalT, Until: word}) },
			func() {
				served(s, api.Send, api.SendRequest{OnTerminals: api.OnTerminals{OnTerminal: terminalT}, Text: word, Enter: true})
			})
	})
	growthOf(b, "watch", both, 3, func(s sized) time.Duration {
		now := served(s, api.DaemonStatus, api.Empty{}).Generation
		return s.fromEvent(
			func(int) { served(s, api.Watch, api.WatchRequest{Since: &now, Kinds: []string{api.EventAgentReport}}) },
			func() {
				served(s, api.Report, api.ReportRequest{OnSelf: api.OnSelf{Panel: "t"}, State: api.ReportDone})
			})
	})
}

func BenchmarkGrowthOfLocks(b *testing.B) {
	ttl := api.MillisOf(time.Hour)
	acquire := func(s sized, lock api.OnLock) {
		served(s, api.LockAcquire, api.LockAcquireRequest{OnLock: lock, TTL: &ttl, Wait: ttl})
	}
	release := func(s sized, lock api.OnLock) { served(s, api.LockRelease, api.LockReleaseRequest{OnLock: lock}) }
	both := twoSizes(b, 50, func(s sized) {
		for i := range s.n {
			acquire(s, api.OnLock{Name: fmt.Sprint("held", i), Note: "holder"})
		}
	})
	first := api.OnLock{Name: "db", Note: "first"}
	growthOf(b, "list", both, 25, oneCall(api.LockList, api.LockListRequest{}))
	growthOf(b, "acquire-and-release", both, 25, allOf(func(s sized) { acquire(s, first); release(s, first) }))
	growthOf(b, "queue", both, 9, func(s sized) time.Duration {
		acquire(s, first)
		return s.fromEvent(func(i int) {
			mine := api.OnLock{Name: "db", Note: fmt.Sprint("waiter", i)}
			acquire(s, mine)
			release(s, mine)
		}, func() { release(s, first) })
	})
}

// counter counts the bytes that are written to it.
type counter int

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}

func BenchmarkGrowthOfALog(b *testing.B) {
	both := twoSizes(b, 3<<20, func(s sized) {
		s.OK("new", "--name", "t", "--cmd", "cat "+s.Write("big.log", text(logLine, s.n))+"; echo the-end; exec cat")
		s.OK("wait", "t", "--until", "the-end")
	})
	growthOf(b, "peek", both, 25, oneCall(api.Peek, api.PeekRequest{OnTerminal: terminalT}))
	growthOf(b, "log", both, 3, oneCall(api.Log, api.LogRequest{OnTerminal: terminalT}))
	growthOf(b, "grep", both, 3, oneCall(api.Log, api.LogRequest{OnTerminal: terminalT, Grep: "777 INFO"}))
	growthOf(b, "whole", both, 3, allOf(func(s sized) {
		var streamed counter
		res, err := api.Log.Open(s.b.Context(), s.client, &api.LogRequest{OnTerminal: terminalT, Range: "1:end", Streams: true}, api.IO{Out: &streamed})
		if err != nil || int(streamed)+len(res.Output) < s.n*9/10 {
			s.b.Fatalf("%d of %d bytes were streamed: %v", streamed, s.n, err)
		}
	}))
	b.Run("memory-of-whole", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		for i, name := range []string{"usual", "tenfold"} {
			daemon := both[i].DaemonPID()
			before, most := residentMB(b, daemon), 0.0
			printing := both[i].Command(b.Context(), "log", "t", "--range", "1:end")
			out, _ := printing.StdoutPipe()
			if err := printing.Start(); err != nil {
				b.Fatal(err)
			}
			var printer float64
			for _, err := io.CopyN(io.Discard, out, 1<<20); err == nil; _, err = io.CopyN(io.Discard, out, 1<<20) {
				most = max(most, residentMB(b, daemon)-before)
				printer = max(printer, residentMB(b, printing.Process.Pid))
			}
			if err := printing.Wait(); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(most, name+"-daemon-added-MB")
			b.ReportMetric(printer, name+"-runpane-MB")
		}
	})
	growthOf(b, "output", both, 3, allOf(func(s sized) {
		served(s, api.PanelsOutput, api.PanelsOutputRequest{OnPanel: api.OnPanel{Panel: "t"}, Limit: s.n / 200})
	}))
}

func BenchmarkGrowthOfACopy(b *testing.B) {
	both, round := twoSizes(b, 200, func(s sized) {
		for i := range s.n {
			s.Write(fmt.Sprintf("tree/%d/%d", i/20, i), text(logLine, 2000))
		}
	}), 0
	growthOf(b, "files", both, 3, allOf(func(s sized) {
		round++
		served(s, api.WorkspaceCopy, api.CopyRequest{Paths: []string{s.Path("tree"), s.Path(fmt.Sprint("copy", round))}, Recursive: true})
	}))
}

func BenchmarkGrowthOfABacklog(b *testing.B) {
	both := twoSizes(b, 500, func(s sized) {
		s.OK("new", "--name", "t", "--cmd", "cat")
		for range s.n {
			served(s, api.Report, api.ReportRequest{OnSelf: api.OnSelf{Panel: "t"}, State: api.ReportDone})
		}
		// A daemon that has just started reads both backlogs from the disk, not the shorter one from memory.
		s.OK("daemon", "stop")
		s.OK("daemon", "start")
	})
	growthOf(b, "watch", both, 5, allOf(func(s sized) {
		req := api.WatchRequest{Start: "earliest", Kinds: []string{api.EventAgentReport}, Wait: new(api.Millis)}
		for seen := 0; seen < s.n; {
			res := served(s, api.Watch, req)
			if len(res.Entries) == 0 {
				s.b.Fatalf("the backlog ended after %d of %d events", seen, s.n)
			}
			seen, req.Resume = seen+len(res.Entries), res.Resume
		}
	}))
}
