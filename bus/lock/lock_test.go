package lock

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/internal/datadir"
	"panemesh/pane/roster"
)

// machine has a real journal. Its copies of others' are brought up to date only
// by hand, so that a test can say exactly what each machine knows.
type machine struct {
	api.Directory
	*Service
	t        *testing.T
	label    string
	all      *[]*machine
	handlers api.Handlers
	down     atomic.Bool
}

func machines(t *testing.T, labels ...string) (all []*machine) {
	for _, label := range labels {
		b, err := bus.Open(bus.Options{Dir: datadir.Dir(t.TempDir())})
		must(t, err)
		m := &machine{t: t, label: label, all: &all, handlers: api.Handlers{}}
		m.Service = &Service{Trusts: func(string) bool { return true }, Bus: b, Directory: m, Sessions: &roster.Roster{Bus: b, Machines: m}, Caller: m, Log: slog.New(slog.DiscardHandler)}
		m.Register(m.handlers)
		api.DaemonStatus.Serve(m.handlers, func(context.Context, *api.Empty) (*api.DaemonStatusResult, error) {
			return &api.DaemonStatusResult{}, nil
		})
		var running sync.WaitGroup
		running.Go(func() { m.Run(t.Context()) })
		t.Cleanup(func() { running.Wait(); b.Close() })
		all = append(all, m)
	}
	return all
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *machine) peer(name string) *machine {
	return (*m.all)[slices.IndexFunc(*m.all, func(p *machine) bool { return p.label == name || p.Bus.MachineID() == name })]
}

func (m *machine) Locate(id string) api.Located        { return api.Located{Machine: m.peer(id).label} }
func (m *machine) Resolve(name string) (string, error) { return m.peer(name).Bus.MachineID(), nil }

func (m *machine) Machines() (ids []string) {
	for _, p := range *m.all {
		ids = append(ids, p.Bus.MachineID())
	}
	return ids
}

func (m *machine) Call(ctx context.Context, c *api.Command, req api.Request, res api.Result, s api.IO) error {
	to := m.peer(req.Head().Machine)
	if to != m && to.down.Load() {
		return api.Errorf(api.CodeUnreachable, "%s is unreachable", to.label)
	}
	return to.handlers.Call(ctx, c, req, res, s)
}

func (m *machine) copyFrom(origin *machine) {
	current, id := errors.New("current"), origin.Bus.MachineID()
	err := origin.Bus.Export(m.t.Context(), m.Bus.Position(id), func(batch api.Batch) error {
		if err := m.Bus.Import(id, batch); err != nil || !batch.Current {
			return err
		}
		return current
	})
	if !errors.Is(err, current) {
		m.t.Fatal(err)
	}
}

func claim(note string, wait time.Duration) *api.LockAcquireRequest {
	return &api.LockAcquireRequest{OnLock: api.OnLock{Name: "db", Note: note}, TTL: new(api.MillisOf(time.Hour)), Wait: api.MillisOf(wait)}
}

func (m *machine) ask(req *api.LockAcquireRequest) *api.LockAcquireResult {
	m.t.Helper()
	res, err := api.LockAcquire.Call(m.t.Context(), m.handlers, req)
	must(m.t, err)
	return res
}

func (m *machine) take(note string, want bool) *api.LockAcquireResult {
	m.t.Helper()
	res := m.ask(claim(note, 0))
	if res.Acquired != want {
		m.t.Fatalf("%s asking on %s: %+v", note, m.label, res)
	}
	return res
}

func (m *machine) drop(note string, force bool) *api.LockReleaseResult {
	m.t.Helper()
	res, err := api.LockRelease.Call(m.t.Context(), m.handlers, &api.LockReleaseRequest{OnLock: api.OnLock{Name: "db", Note: note}, Force: force})
	must(m.t, err)
	return res
}

func (m *machine) setHome(name string, force bool) error {
	_, err := api.LockHome.Call(m.t.Context(), m.handlers, &api.LockHomeRequest{Home: name, Force: force})
	return err
}

func (m *machine) awaitWaiters(n int) {
	m.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		m.mu.Lock()
		waiting := m.waiting
		m.mu.Unlock()
		if waiting == n {
			return
		}
	}
	m.t.Fatalf("there never were %d waiters", n)
}

func TestRenewReleaseAndExpiry(t *testing.T) {
	m := machines(t, "solo")[0]
	first := m.take("a", true)
	if again := m.take("a", true); !again.Renewed || again.Lock.Token != first.Lock.Token {
		t.Errorf("a renewal gave %+v", again)
	}
	if res := m.ask(claim("b", time.Millisecond)); res.OK || !res.TimedOut || res.HeldBy.Label != "a" {
		t.Errorf("a wait in vain gave %+v", res)
	}
	if res := m.drop("b", false); res.OK || res.Reason != "not-owner" {
		t.Errorf("another's release gave %+v", res)
	}
	if forced, free := m.drop("", true), m.drop("a", false); !forced.Forced || !free.OK || free.Released {
		t.Errorf("forcing gave %+v, and then releasing %+v", forced, free)
	}
	brief := claim("c", 0)
	brief.TTL = new(api.Millis(50))
	expiring := m.ask(brief)
	if next := m.ask(claim("d", time.Minute)); !next.Acquired || next.Lock.AcquiredAt.Before(expiring.Lock.ExpiresAt) || next.Lock.Token <= expiring.Lock.Token {
		t.Errorf("after %+v came %+v", expiring.Lock, next.Lock)
	}
}

func TestALockThatNobodyWantsExpires(t *testing.T) {
	m := machines(t, "solo")[0]
	brief := claim("a", 0)
	brief.TTL = new(api.Millis(50))
	if res := m.ask(brief); !res.Acquired {
		t.Fatalf("got %+v", res)
	}
	for changed := m.Bus.Changed(); bus.CountOwn[api.LockRecord](m.Bus) > 0; changed = m.Bus.Changed() {
		select {
		case <-changed:
		case <-time.After(30 * time.Second):
			t.Fatal("the expired lock still counts towards the limit")
		}
	}
}

func TestWaitersAreServedInOrder(t *testing.T) {
	m := machines(t, "solo")[0]
	m.take("first", true)
	leaving, leave := context.WithCancel(t.Context())
	defer leave()
	served := make(chan string, 4)
	for i, note := range []string{"a", "leaves", "b", "c"} {
		ctx := t.Context()
		if note == "leaves" {
			ctx = leaving
		}
		go func() {
			if res, err := api.LockAcquire.Call(ctx, m.handlers, claim(note, time.Minute)); err == nil {
				served <- res.Lock.Note
			}
		}()
		m.awaitWaiters(i + 1)
	}
	leave()
	m.awaitWaiters(3)
	for _, want := range []string{"a", "b", "c"} {
		m.drop("", true)
		m.take("latecomer", false)
		if got := <-served; got != want {
			t.Fatalf("%s was served before %s", got, want)
		}
	}
}

func TestHolderOnAnotherMachineEnds(t *testing.T) {
	all := machines(t, "laptop", "devbox")
	laptop, devbox := all[0], all[1]
	must(t, laptop.setHome("devbox", false))
	for name, end := range map[string]func(api.PaneRecord, api.PanelRecord) error{
		"exit": func(_ api.PaneRecord, p api.PanelRecord) error {
			p.Ended = &api.Ending{}
			return laptop.Bus.Put(p, api.Event{})
		},
		"resume":  func(_ api.PaneRecord, p api.PanelRecord) error { p.Run++; return laptop.Bus.Put(p, api.Event{}) },
		"close":   func(_ api.PaneRecord, p api.PanelRecord) error { return laptop.Bus.Delete(p, api.Event{}) },
		"archive": func(p api.PaneRecord, _ api.PanelRecord) error { return laptop.Bus.Delete(p, api.Event{}) },
	} {
		pane := api.PaneRecord{ID: api.MakeID(api.KindPane, laptop.Bus.MachineID(), name)}
		panel := api.PanelRecord{ID: api.MakeID(api.KindPanel, laptop.Bus.MachineID(), name), PaneID: pane.ID}
		must(t, errors.Join(laptop.Bus.Put(pane, api.Event{}), laptop.Bus.Put(panel, api.Event{})))
		req := claim("", 0)
		req.From = api.Standpoint{PaneID: pane.ID, PanelID: panel.ID}
		if res := laptop.ask(req); !res.Acquired || res.Lock.Owner.PanelID != panel.ID {
			t.Fatalf("%s: %+v", name, res)
		}
		// The home has not heard of the panel yet, which is not the same as its end.
		devbox.take("other", false)
		devbox.copyFrom(laptop)
		devbox.take("other", false)
		must(t, end(pane, panel))
		devbox.copyFrom(laptop)
		devbox.take("other", true)
		devbox.drop("other", false)
	}
}

func TestHomeHandsOver(t *testing.T) {
	all := machines(t, "laptop", "devbox", "mini")
	laptop, devbox, mini := all[0], all[1], all[2]
	if _, err := api.LockAcquire.Call(t.Context(), laptop.handlers, claim("a", 0)); !api.Is(err, api.CodeRefused) {
		t.Fatalf("with no home: %v", err)
	}
	must(t, laptop.setHome("devbox", false))
	before := laptop.take("a", true)
	mini.copyFrom(devbox)
	for _, force := range []bool{false, true} {
		if err := laptop.setHome("mini", force); !api.Is(err, api.CodeRefused) {
			t.Fatalf("a move while a lock is held: %v", err)
		}
	}
	laptop.drop("a", false)
	must(t, devbox.setHome("mini", false))
	// laptop still takes devbox for the home, and mini still sees the lock there.
	if after := laptop.take("b", true); after.Home != "mini" || after.Lock.Token <= before.Lock.Token {
		t.Errorf("after the move: %+v", after.Lock)
	}
	devbox.take("c", false)
}

func TestForcedHomeHonoursKnownLocks(t *testing.T) {
	all := machines(t, "laptop", "devbox")
	laptop, devbox := all[0], all[1]
	must(t, laptop.setHome("devbox", false))
	before := laptop.take("a", true)
	laptop.copyFrom(devbox)
	devbox.down.Store(true)
	if err := laptop.setHome("laptop", false); !api.Is(err, api.CodeUnreachable) {
		t.Fatalf("a move without the home: %v", err)
	}
	must(t, laptop.setHome("laptop", true))
	laptop.take("b", false)

	devbox.down.Store(false)
	devbox.copyFrom(laptop)
	if res := laptop.drop("a", false); !res.Released || res.Home != "devbox" {
		t.Fatalf("releasing at the former home: %+v", res)
	}
	laptop.copyFrom(devbox)
	if after := devbox.take("b", true); after.Home != "laptop" || after.Lock.Token <= before.Lock.Token {
		t.Errorf("after the takeover: %+v", after.Lock)
	}
}
