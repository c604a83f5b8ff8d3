package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"panemesh/api"
	"panemesh/test/harness"
)

// holdings is what one machine holds at the end of a round, by the name of each measure.
type holdings map[string]int

func holdingsOf(t *testing.T, m *harness.Machine) holdings {
	status := harness.JSON[api.DaemonStatusResult](m, "daemon", "status")
	h := holdings{}
	process := func(role string, pid int, usage *api.Usage) {
		h[role+" descriptors"], h[role+" resident MB"] = footprint(t, pid)
		h[role+" goroutines"], h[role+" heap KB"] = usage.Goroutines, int(usage.HeapBytes>>10)
		h[role+" children"] = 0
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
		for _, list := range lists {
			children, _ := os.ReadFile(list) // A thread may have ended.
			h[role+" children"] += len(strings.Fields(string(children)))
		}
	}
	process("daemon", status.PID, status.Usage)
	process("keeper", status.KeeperPID, status.KeeperUsage)
	for _, root := range []string{".panemesh", "tmp", "app/.git/worktrees"} {
		// What vanishes during the walk is not held.
		_ = filepath.WalkDir(m.Path(root), func(path string, entry fs.DirEntry, _ error) error {
			if entry == nil {
				return nil
			}
			kind := kindOnDisk(strings.TrimPrefix(path, m.Home+"/"))
			h[kind+" entries"]++
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				h[kind+" bytes"] += int(info.Size())
			}
			return nil
		})
	}
	return h
}

// kindOnDisk groups a path of the home with those that are kept for the same reason.
func kindOnDisk(path string) string {
	rest, inData := strings.CutPrefix(path, ".panemesh/")
	parts := strings.Split(rest, "/")
	switch {
	case !inData:
		return "~/" + parts[0]
	case len(parts) > 2 && (parts[0] == "state" || parts[0] == "moves" || parts[0] == "standby"):
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// allowance is how much a measure may rise in each round, because the product promises to keep something.
type allowance struct {
	perRound int
	why      string
}

// growth has all that may grow. Anything else that does is a leak.
var growth = map[string]allowance{
	"ops entries":            {12, "outcomes, for 7 days"},
	"ops bytes":              {8 << 10, "outcomes, for 7 days"},
	"turns entries":          {2, "turns, for 30 days"},
	"turns bytes":            {1 << 10, "turns, for 30 days"},
	"state/handoff entries":  {1, "handoffs, for 7 days"},
	"state/handoff bytes":    {1 << 10, "handoffs, for 7 days"},
	"moves/jobs entries":     {1, "handoffs, for 7 days"},
	"moves/jobs bytes":       {2 << 10, "handoffs, for 7 days"},
	"audit.log bytes":        {10 << 10, "up to two files of 16 MB"},
	"daemon.log bytes":       {1 << 10, "up to two files of 8 MB"},
	"terminals bytes":        {16 << 10, "the logs of the lasting terminals, up to 64 MiB each"},
	"moves/arrivals entries": {1, "what arrived, for a source that slept"},
	"moves/arrivals bytes":   {1 << 10, "what arrived, for a source that slept"},
	"handoffs entries":       {1, "received notes"},
	"handoffs bytes":         {2 << 10, "received notes"},
	"journal bytes":          {8 << 10, "one record of each handoff of the mesh, for 7 days"},
	"panels bytes":           {512, "of the lasting terminals: screens, and the last 500 commands"},
	"checkpoints bytes":      {2 << 10, "the last 100 turns of the lasting agent"},
	"daemon heap KB":         {8, "one record of each handoff of the mesh, for 7 days"},
}

// swing is how far a measure's floor moves with no leak.
func swing(name string) int {
	switch name {
	case "daemon heap KB":
		return 20 << 10 // The tunnel's pool of packet buffers and the journal's cache fill and empty.
	case "daemon resident MB":
		return 40 // The collector leaves twice that.
	case "journal bytes":
		return 1 << 20 // The store frees space a few megabytes at a time.
	case "checkpoints entries", "standby/copies entries":
		return 128 // A store of git objects gains up to this many files, and is then packed into one.
	case "checkpoints bytes", "standby/copies bytes":
		return 128 << 10 // The same files, of which an index takes over 1 KB.
	}
	unit := name[strings.LastIndex(name, " ")+1:]
	return map[string]int{"goroutines": 6, "descriptors": 2, "children": 0, "KB": 1 << 10, "MB": 8, "entries": 4, "bytes": 4 << 10}[unit]
}

// wantLevel compares the run's second quarter with its last. It takes the least that was held in
// each, since a leak raises the floor, while work in progress and garbage only make peaks.
func wantLevel(t *testing.T, machine string, samples []holdings) {
	quarter := len(samples) / 4
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "measure\tfloor of each quarter\t\t\t\tpeak\ta round\tkept")
	for _, name := range slices.Sorted(maps.Keys(samples[len(samples)-1])) {
		var values []int
		for _, h := range samples[len(samples)-4*quarter:] {
			values = append(values, h[name])
		}
		floor := func(n int) int { return slices.Min(values[n*quarter:][:quarter]) }
		rise, rounds, kept := floor(3)-floor(1), 2*quarter, growth[name]
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%d\t%+.2f\t%s\n", name, floor(0), floor(1), floor(2), floor(3), slices.Max(values), float64(rise)/float64(rounds), kept.why)
		if limit := kept.perRound*rounds + swing(name); rise > limit {
			t.Errorf("%s: %s rose by %d in %d rounds, and may by %d", machine, name, rise, rounds, limit)
		}
	}
	w.Flush()
	t.Logf("%s:\n%s", machine, &table)
}

// wantExpiry stands in for a month of waiting: it makes outcomes and turns that old, and the next daemon must drop them.
func wantExpiry(t *testing.T, m *harness.Machine) {
	m.OK("daemon", "stop")
	files := func() []string {
		outcomes, _ := filepath.Glob(m.Dir.Join("ops", "*"))
		turns, _ := filepath.Glob(m.Dir.Join("turns", "*"))
		return append(outcomes, turns...)
	}
	for _, path := range files() {
		if err := os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -31)); err != nil {
			t.Fatal(err)
		}
	}
	m.OK("daemon", "start")
	harness.Eventually(t, "old outcomes and turns are gone", func() bool { return len(files()) == 0 })
}
