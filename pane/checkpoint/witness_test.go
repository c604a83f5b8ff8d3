package checkpoint

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
	"panemesh/pane/panel"
	"panemesh/pane/worktree"
)

// slowPane is a Pane whose checkpoints take some time to store once its files have been read.
type slowPane struct {
	filesOnly
	id      string
	journal *bus.Bus
	tree    worktree.Checkout
	folder  string
	storing time.Duration
}

func (p *slowPane) WithCheckpoints(_ context.Context, _ string, step func(string, worktree.Checkout) error) error {
	return step(p.folder, p.tree)
}

func (p *slowPane) Sketch(ctx context.Context, paneID string, snap worktree.Snapshot) (api.Task, error) {
	time.Sleep(p.storing)
	return p.filesOnly.Sketch(ctx, paneID, snap)
}

func (*slowPane) Panel(context.Context, api.Target) (*panel.Panel, error) {
	return nil, api.Errorf(api.CodeNotFound, "it has no terminal")
}

// stored is what a daemon would find that started now.
func (p *slowPane) stored(t *testing.T) (h history) {
	t.Helper()
	must(t, durable.Load(filepath.Join(p.folder, "turns"), &h))
	return h
}

func newSlowPane(t *testing.T, storing time.Duration) *slowPane {
	journal, err := bus.Open(bus.Options{Dir: datadir.Dir(t.TempDir())})
	must(t, err)
	t.Cleanup(func() { must(t, journal.Close()) })
	p := &slowPane{id: api.MakeID(api.KindPane, journal.MachineID(), "task"), journal: journal, storing: storing}
	p.tree, p.folder = newCheckout(t)
	must(t, journal.Put(api.PaneRecord{ID: p.id, RepoID: 1}, api.Event{}))
	return p
}

func (p *slowPane) newDaemon() *Service {
	return Open(Config{Panes: p, Bus: p.journal, Log: slog.New(slog.DiscardHandler)})
}

// prompt returns when the agent may have its prompt.
func (p *slowPane) prompt(t *testing.T, s *Service) {
	s.Prompting(t.Context(), panel.Prompting{
		PaneID: p.id, PanelID: "p", Text: func() string { return "go" }, AtWork: func() bool { return false },
	})
}

func TestAPromptWaitsUntilItsCheckpointIsStored(t *testing.T) {
	p := newSlowPane(t, time.Second)
	synctest.Test(t, func(t *testing.T) {
		s := p.newDaemon()
		defer s.workers.Wait()
		p.prompt(t, s)
		if pending := p.stored(t).Pending["p"]; pending == nil || pending.Before == nil {
			t.Errorf("a crash now would leave %+v", pending)
		}
	})
}

func TestFilesThatWereReadInTimeCountAlthoughStoringThemIsSlow(t *testing.T) {
	p := newSlowPane(t, time.Minute/2)
	synctest.Test(t, func(t *testing.T) {
		s, began := p.newDaemon(), time.Now()
		p.prompt(t, s)
		waited := time.Since(began)
		s.workers.Wait()
		if pending := p.stored(t).Pending["p"]; waited != holdLimit || pending.Before == nil {
			t.Errorf("the prompt waited for %s, and its turn is %+v", waited, pending)
		}
	})
}

func TestATurnWhoseStartACrashHasHidden(t *testing.T) {
	for name, c := range map[string]struct {
		began time.Duration
		turns int
	}{
		"the agent went to work": {time.Second, 1},
		"it never did":           {-time.Second, 0},
	} {
		p := newSlowPane(t, 0)
		synctest.Test(t, func(t *testing.T) {
			crashed, next := p.newDaemon(), p.newDaemon()
			p.prompt(t, crashed)
			crashed.workers.Wait()
			agent := &api.AgentRecord{Type: "pf", State: api.Idle, BeganAt: time.Now().Add(c.began)}
			next.Saw(api.PanelRecord{ID: "p", PaneID: p.id, Agent: agent})
			next.workers.Wait()
			turns := p.stored(t).Turns
			if len(turns) != c.turns || c.turns > 0 && (turns[0].Before == nil || turns[0].After == nil || turns[0].Warnings != nil) {
				t.Errorf("%s: got %+v", name, turns)
			}
		})
	}
}
