package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/mesh/sandbox"
	"panemesh/test/harness"
)

// addPanes makes a repository with Panes, named for the machine, that each run a command or else a shell.
func addPanes(b *testing.B, m *harness.Machine, count int, command string) {
	m.OK("repos", "add", "--path", m.Repo("app"), "--yes")
	for i := range count {
		args := []string{"panes", "create", "--repo", "app", "--name", fmt.Sprint(m.Name, "-", i), "--yes"}
		if command != "" {
			args = append(args, "--tool-command", command)
		}
		m.OK(args...)
	}
}

// cpuTime is what a process has used so far.
func cpuTime(b *testing.B, pid int) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		b.Skip("this benchmark needs Linux's /proc: ", err)
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * 10 * time.Millisecond
}

// wakeUps counts how often the threads of a process have gone to sleep, and so have been woken.
func wakeUps(pid int) (total int) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	for _, thread := range threads {
		status, _ := os.ReadFile(thread)
		_, rest, _ := strings.Cut(string(status), "\nvoluntary_ctxt_switches:")
		var count int
		_, _ = fmt.Sscan(rest, &count) // A thread that has just ended counts for nothing.
		total += count
	}
	return total
}

// atRest returns the percentage of a core that each process takes, and its wake-ups a second.
func atRest(b *testing.B, span time.Duration, pids []int) (cpu, wakes []float64) {
	for _, pid := range pids {
		cpu = append(cpu, cpuTime(b, pid).Seconds())
		wakes = append(wakes, float64(wakeUps(pid)))
	}
	time.Sleep(span)
	for i, pid := range pids {
		cpu[i] = 100 * (cpuTime(b, pid).Seconds() - cpu[i]) / span.Seconds()
		wakes[i] = (float64(wakeUps(pid)) - wakes[i]) / span.Seconds()
	}
	return cpu, wakes
}

// BenchmarkIdle puts all 200 shells on one machine of three, which has a standby. It reports the costliest daemon and that
// machine's keeper, over the two minutes in which the collector runs once and each tunnel gets new keys.
func BenchmarkIdle(b *testing.B) {
	w := harness.Mesh(b, "laptop", "devbox", "spare")
	w.Machines[0].OK("standby", "devbox")
	addPanes(b, w.Machines[0], 200, "")
	time.Sleep(30 * time.Second)
	pids := []int{w.Machines[0].KeeperPID()}
	for _, m := range w.Machines {
		pids = append(pids, m.DaemonPID())
	}
	cpu, wakes := atRest(b, 2*time.Minute, pids)
	var memory []float64
	for _, pid := range pids {
		memory = append(memory, residentMB(b, pid))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Max(cpu[1:]), "daemon-%core")
	b.ReportMetric(slices.Max(wakes[1:]), "daemon-wake-ups/s")
	b.ReportMetric(slices.Max(memory[1:]), "daemon-MB")
	b.ReportMetric(cpu[0], "keeper-%core")
	b.ReportMetric(wakes[0], "keeper-wake-ups/s")
	b.ReportMetric(memory[0], "keeper-MB")
}

func listPanes(m *harness.Machine) api.PanesListResult {
	return harness.JSON[api.PanesListResult](m, "panes", "list")
}

func listsAll(m *harness.Machine, panes, renamed int) bool {
	var remarks strings.Builder
	list := m.Cmd("panes", "list")
	list.Stderr = &remarks
	rows, err := list.Output()
	return err == nil && remarks.Len() == 0 && strings.Count(string(rows), "\n") == 1+panes && strings.Count(string(rows), "\nrenamed-") == renamed
}

func BenchmarkFiftyMachines(b *testing.B) {
	const machines, each = 50, 20
	var names []string
	for i := range machines {
		names = append(names, fmt.Sprintf("m%02d", i))
	}
	w, alone := harness.Prepare(b, names...), harness.Solo(b)
	for _, m := range w.Machines {
		addPanes(b, m, each, "cat")
	}
	// Fifty daemons that share a few cores cannot all log in at one moment.
	for some := range slices.Chunk(w.Machines, 2) {
		ctx, cancel := context.WithTimeout(b.Context(), harness.Patience)
		err := w.Tailnet.Join(ctx, []*sandbox.Machine{some[0].Machine, some[1].Machine})
		if cancel(); err != nil {
			b.Fatal(err)
		}
	}
	addPanes(b, alone, 1, "cat")
	// A slow host should give a figure too, so it gets longer than a test would.
	deadline := time.Now().Add(10 * time.Minute)
	for _, m := range w.Machines {
		for !listsAll(m, machines*each, 0) {
			if time.Now().After(deadline) {
				b.Fatal(m.Name, " does not agree")
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
	time.Sleep(30 * time.Second)
	var pids []int
	for _, m := range w.Machines {
		pids = append(pids, m.DaemonPID())
	}
	cpu, _ := atRest(b, time.Minute, pids)
	var all float64
	for _, share := range cpu {
		all += share
	}
	b.ReportMetric(all/2, "%-of-two-cores")
	list := func(m *harness.Machine) func() { return func() { run(b, m.Command(b.Context(), "panes", "list")) } }
	ours, theirs := medians(100, list(w.Machines[0]), list(alone))
	compare(b, "one-pane", ours, theirs)
	b.ReportMetric(residentMB(b, w.Machines[0].DaemonPID()), "daemon-MB")

	w.Tailnet.Partition(names[:machines/2]...)
	for _, m := range w.Machines {
		harness.Eventually(b, m.Name+" misses the other half", func() bool { return len(listPanes(m).Unreachable) >= machines/2 })
		m.OK("panes", "rename", "--pane", m.Name+"-0", "--name", "renamed-"+m.Name, "--yes")
	}
	// Long enough for the gossip to give the others up, and for every retry to have backed off.
	time.Sleep(30 * time.Second)
	began := time.Now()
	w.Tailnet.Heal()
	// Fifty lists of 1,000 Panes would take seconds themselves, so each machine is asked only whom it misses.
	for _, m := range w.Machines {
		for s := sizedOf(b, m, each); len(served(s, api.WorkspaceList, api.Empty{}).Unreachable) > 0; {
			time.Sleep(100 * time.Millisecond)
		}
	}
	b.ReportMetric(time.Since(began).Seconds(), "agree-s")
	for _, m := range w.Machines {
		if !listsAll(m, machines*each, machines) {
			b.Error(m.Name, " missed nobody, and did not agree")
		}
	}
}

// BenchmarkStartAfterACrash times the first `panes list`, which must know of a program that ended meanwhile.
func BenchmarkStartAfterACrash(b *testing.B) {
	const terminals, events = 200, 1_000_000
	m := harness.Solo(b)
	addPanes(b, m, terminals, "cat "+m.Write("lines.log", text(logLine, 2000*len(logLine)))+"; exec cat")
	m.OK("daemon", "stop")
	fillJournal(b, m, events)
	var times []time.Duration
	for round := range 3 {
		name := fmt.Sprint("solo-", round)
		panel := harness.JSON[api.PanelsListResult](m, "panels", "list", "--pane", name).Panels[0]
		// The daemon has done what it does after a start.
		time.Sleep(5 * time.Second)
		m.Kill()
		if err := syscall.Kill(panel.PID, syscall.SIGKILL); err != nil {
			b.Fatal(err)
		}
		began := time.Now()
		panes := listPanes(m).Panes
		times = append(times, time.Since(began))
		stopped := slices.DeleteFunc(slices.Clone(panes), func(p api.Pane) bool { return p.Status == "running" })
		if len(panes) != terminals || len(stopped) != round+1 || stopped[round].Name != name {
			b.Fatalf("%d Panes, of which these have stopped: %+v", len(panes), stopped)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times).Seconds(), "s")
}

// fillJournal appends a peer's events about 5,000 panels, which is far quicker than causing as many.
func fillJournal(b *testing.B, m *harness.Machine, events int) {
	journal, err := bus.Open(bus.Options{Dir: m.Dir})
	if err != nil {
		b.Fatal(err)
	}
	defer journal.Close()
	const panels = 5000
	origin := api.NewToken()
	batch := api.Batch{Replace: api.ResetFirstUse, Position: api.Position{Epoch: api.NewToken(), Hash: "-"}}
	for i := 0; err == nil && i < events; i++ {
		seed, now := strconv.Itoa(i%panels), time.Now().UTC()
		panel := api.PanelRecord{
			ID: api.MakeID(api.KindPanel, origin, seed), PaneID: api.MakeID(api.KindPane, origin, seed),
			Title: "shell", CreatedAt: now, Run: 1, PID: 1000, Activity: api.Activity{Started: i / panels},
		}
		value, _ := json.Marshal(panel)
		record, _ := json.Marshal(api.Record{
			Format: api.Format, Origin: origin, Kind: api.KindPanel, ID: panel.ID, Rev: uint64(1 + i/panels), At: now,
			Event: api.Event{Kind: api.EventCommandStarted}, Value: value,
		})
		if batch.Records = append(batch.Records, record); len(batch.Records) == 1000 {
			batch.Position.Seq = uint64(i + 1)
			err = journal.Import(origin, batch)
			batch = api.Batch{After: batch.Position, Position: batch.Position}
		}
	}
	if err != nil || journal.Generation() < uint64(events) {
		b.Fatalf("the journal has %d entries: %v", journal.Generation(), err)
	}
}
