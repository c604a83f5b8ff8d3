package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/test/harness"
)

// TestFaults kills, freezes and partitions five machines while Panes are made on
// all of them, through all of them. PANEMESH_FAULTS sets the number of faults,
// and PANEMESH_SEED picks them.
func TestFaults(t *testing.T) {
	t.Parallel()
	count := uint64(6)
	if os.Getenv("PANEMESH_LONG") != "" {
		count = 200
	}
	count, seed := numberFromEnv(t, "PANEMESH_FAULTS", count), numberFromEnv(t, "PANEMESH_SEED", 1)
	run := &faultRun{t: t, w: harness.Mesh(t, "m1", "m2", "m3", "m4", "m5"), made: paneNames{}, seen: map[string]paneNames{}}
	for _, m := range run.w.Machines {
		m.OK("repos", "add", "--path", m.Repo("app"), "--yes")
		m.OK(faultWatch...)
		run.seen[m.Name] = paneNames{}
	}

	watching, stopWatching := context.WithCancel(t.Context())
	making, stopMaking := context.WithCancel(watching)
	var makers, watchers sync.WaitGroup
	defer func() {
		stopWatching()
		makers.Wait()
		watchers.Wait()
	}()
	for i, m := range run.w.Machines {
		makers.Go(func() { run.makePanes(making, m, rand.New(rand.NewPCG(seed, uint64(i+1)))) })
		watchers.Go(func() { run.watch(watching, m) })
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range count {
		run.inflict(faultKinds[i%uint64(len(faultKinds))], random)
	}
	stopMaking()
	makers.Wait()

	var all []string
	for origin, names := range run.made {
		for _, name := range names {
			all = append(all, origin+"/"+name)
		}
	}
	t.Logf("seed %d: %d Panes made under %d faults, with %d retries", seed, len(all), count, run.retries)
	for _, m := range run.w.Machines {
		awaitMeshList(t, m, all...)
		harness.Eventually(t, m.Name+"'s cursor has seen every Pane", func() bool { return run.caughtUp(m.Name) })
	}
}

func numberFromEnv(t *testing.T, name string, fallback uint64) uint64 {
	if os.Getenv(name) == "" {
		return fallback
	}
	n, err := strconv.ParseUint(os.Getenv(name), 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}

var (
	faultKinds = []string{"kill", "freeze", "partition"}
	faultWatch = []string{"watch", "--as", "faults", "--kinds", "pane.created", "--timeout-ms", "2s", "--quiet", "--json"}
)

type faultRun struct {
	t *testing.T
	w *harness.Workspace

	mu      sync.Mutex
	made    paneNames
	seen    map[string]paneNames // by the machine that watches
	retries int
}

// paneNames holds the names of each origin's Panes, in order.
type paneNames map[string][]string

// inflict causes one fault, for a time that may or may not be long enough to be noticed.
func (r *faultRun) inflict(kind string, random *rand.Rand) {
	var victims []*harness.Machine
	var names []string
	for _, i := range random.Perm(len(r.w.Machines))[:1+random.IntN(2)] {
		victims, names = append(victims, r.w.Machines[i]), append(names, r.w.Machines[i].Name)
	}
	lasts := time.Duration(200+random.IntN(5000)) * time.Millisecond
	r.t.Logf("%s %v, then %v", kind, names, lasts)
	signal := func(sig syscall.Signal) {
		for _, m := range victims {
			// A daemon that was killed just before may not have been started again yet.
			if pid := m.DaemonPID(); pid > 0 {
				_ = syscall.Kill(pid, sig)
			}
		}
	}
	switch kind {
	case "kill":
		signal(syscall.SIGKILL)
		lasts /= 4
	case "freeze":
		signal(syscall.SIGSTOP)
		defer signal(syscall.SIGCONT)
	case "partition":
		r.w.Tailnet.Partition(names...)
		defer r.w.Tailnet.Heal()
	}
	time.Sleep(lasts)
}

// makePanes makes Panes on one machine, one after another. Each is asked of any
// machine, and asked again under its operation id until the answer is yes.
func (r *faultRun) makePanes(ctx context.Context, origin *harness.Machine, random *rand.Rand) {
	for n := 0; ctx.Err() == nil; n++ {
		name, via := fmt.Sprintf("%s-%d", origin.Name, n), r.w.Machines[random.IntN(len(r.w.Machines))]
		for deadline := time.Now().Add(2 * harness.Patience); ; time.Sleep(100 * time.Millisecond) {
			out, err := via.Cmd("panes", "create", "--machine", origin.Name, "--repo", "app", "--name", name,
				"--tool-command", "sleep 1", "--op-id", name, "--yes", "--json").Output()
			if err == nil {
				break
			}
			var failure api.Failure
			_ = json.Unmarshal(out, &failure) // Anything but a failure of the link is reported below.
			if failure.Error == nil || time.Now().After(deadline) ||
				!api.Is(failure.Error, api.CodeUnreachable, api.CodeOutcomeUnknown, api.CodeNoDaemon) {
				r.t.Errorf("making %s through %s: %v: %s", name, via.Name, err, out)
				return
			}
			r.mu.Lock()
			r.retries++
			r.mu.Unlock()
		}
		r.mu.Lock()
		r.made[origin.Name] = append(r.made[origin.Name], name)
		r.mu.Unlock()
		time.Sleep(time.Duration(random.IntN(800)) * time.Millisecond)
	}
}

// watch reads a machine's named cursor, which also starts its daemon again after a kill.
func (r *faultRun) watch(ctx context.Context, m *harness.Machine) {
	for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
		out, _ := m.Command(ctx, faultWatch...).Output() // A fault may end it; the next one goes on.
		for line := range strings.Lines(string(out)) {
			var e api.WatchEntry
			if json.Unmarshal([]byte(line), &e) != nil || e.Kind == "_error" {
				continue
			}
			if e.Kind != api.EventPaneCreated || e.Baseline {
				r.t.Errorf("%s's cursor lost its place: %s", m.Name, line)
				return
			}
			r.sight(m.Name, e)
		}
	}
}

// sight allows a repeat, which is what a kill between an answer and its acknowledgement causes.
func (r *faultRun) sight(watcher string, e api.WatchEntry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	names := r.seen[watcher]
	if slices.Contains(names[e.Machine], e.PaneName) {
		return
	}
	if want := fmt.Sprintf("%s-%d", e.Machine, len(names[e.Machine])); e.PaneName != want {
		r.t.Errorf("%s's cursor gave %s where %s was due", watcher, e.PaneName, want)
	}
	names[e.Machine] = append(names[e.Machine], e.PaneName)
}

func (r *faultRun) caughtUp(watcher string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.EqualFunc(r.seen[watcher], r.made, slices.Equal)
}
