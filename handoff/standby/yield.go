package standby

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"panemesh/api"
	"panemesh/internal/pause"
	"panemesh/internal/uptime"
	"panemesh/pane/checkpoint"
	"panemesh/pane/roster"
)

// movers are the panels of a Pane whose agents a takeover replaces.
func (c *Config) movers(paneID string) []api.PanelRecord {
	return slices.DeleteFunc(c.Panes.RunningAgents(paneID), func(panel api.PanelRecord) bool {
		_, isWorker := c.Panes.WorkerIn(panel.ID)
		return isWorker || !checkpoint.IsAgent(panel)
	})
}

// catchUp is for a machine that may just have woken. It returns when that knows where its tasks are, and fails if it cannot know.
func (s *source) catchUp(ctx context.Context) error {
	// The link takes some seconds to come back.
	const tries = 4
	to, err := s.standby(), s.sync(ctx)
	for try := 1; err != nil; try++ {
		s.mu.Lock()
		isInDoubt := s.Lease.Paused(uptime.Now()) || len(s.Stopped) > 0
		s.mu.Unlock()
		if !isInDoubt {
			return nil
		}
		if try == tries {
			return api.Errorf(api.CodeUnreachable, "the standby, %s, does not answer, and may have taken agents over: %v", s.nameOf(to), err).WithNext("runpane standby")
		}
		if err = pause.For(ctx, time.Second); err == nil {
			err = s.sync(ctx)
		}
	}
	if to == "" {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if s.await(waiting, func() bool { return len(s.Stopped) == 0 }) != nil {
		return api.Errorf(api.CodeConflict, "%s is still taking a Pane over", s.nameOf(to)).WithNext("try again when `runpane panes list` shows it as moved")
	}
	return s.awaitRecords(waiting, to)
}

// awaitRecords returns when this machine knows the Panes that its standby has made of its own. They come apart from its answer.
func (s *source) awaitRecords(ctx context.Context, standby string) error {
	s.mu.Lock()
	seq := s.theirRecords
	s.mu.Unlock()
	if len(s.takenOver()) > 0 && s.Bus.AwaitCopy(ctx, standby, seq) != nil {
		return api.Errorf(api.CodeUnreachable, "%s has taken a Pane over, and its list of Panes has not arrived yet", s.nameOf(standby)).
			WithNext("try again when `runpane panes list` shows that Pane on it")
	}
	return nil
}

// yieldAll acts on what a standby has taken over. It returns the takeovers that need nothing more.
func (s *source) yieldAll(ctx context.Context, standby string, takeovers []api.TakeoverRecord) (settled []string, err error) {
	for _, t := range takeovers {
		// A host has a say over its own copies, and its own Panes, alone.
		if roster.OwnerOf(t.PaneID) != s.self() || roster.OwnerOf(t.ID) != standby || t.NewPaneID != "" && roster.OwnerOf(t.NewPaneID) != standby {
			continue
		}
		// One that fails must not leave the agents of the others running.
		if failure := s.yield(ctx, standby, t); failure != nil {
			err = cmp.Or(err, fmt.Errorf("giving way to the takeover of %s: %w", t.Name, failure))
		} else if t.Over() {
			settled = append(settled, t.ID)
		}
	}
	return settled, err
}

// yield takes the steps of a live handoff's source: it stops the agents, and once the outcome is known marks the Pane or resumes them.
func (s *source) yield(ctx context.Context, standby string, t api.TakeoverRecord) error {
	s.mu.Lock()
	stopped, hasStopped := s.Stopped[t.ID]
	s.mu.Unlock()
	move := api.Move{Handoff: t.ID, Machine: s.nameOf(standby), TakenOver: true}
	pane, gone := s.Panes.Pane(t.PaneID)
	isOurs := pane.Moved != nil && pane.Moved.Handoff == t.ID
	switch {
	case gone != nil, isOurs && pane.Moved.PaneID != "":
	case t.Failure != "" && hasStopped:
		if err := s.goOn(ctx, t, stopped); err != nil {
			return err
		}
	case t.Failure != "":
		s.Log.Warn("the standby could not take a Pane over", "pane", t.PaneID, "error", t.Failure)
	case s.Panes.Epoch(t.PaneID) > t.Epoch, pane.Moved != nil && !isOurs:
		// The task has been here again since, or a person has sent it elsewhere in spite of the standby.
		s.Log.Warn("a takeover is out of date", "pane", t.PaneID, "takeover", t.ID)
	default:
		if err := s.stop(ctx, pane, move, stopped); err != nil || !t.Over() {
			return err
		}
		if err := s.markMoved(ctx, t, move); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.Stopped[t.ID]; !ok {
		return nil
	}
	delete(s.Stopped, t.ID)
	return s.saveLocked()
}

// stop ends a Pane's agents, having stored how they are resumed.
func (s *source) stop(ctx context.Context, pane api.PaneRecord, move api.Move, stopped []api.Launch) error {
	for _, agent := range s.movers(pane.ID) {
		stopped = slices.DeleteFunc(slices.Clone(stopped), func(l api.Launch) bool { return l.PanelID == agent.ID })
		launch := api.Launch{PanelID: agent.ID, Run: agent.Run, Working: agent.Agent.State != api.Idle}
		if p, err := s.Panes.Panel(ctx, api.Target{Panel: agent.ID}); err == nil {
			launch.Belongings.Unsent, _ = p.Unsent(ctx) // What it cannot read stays on its screen.
		}
		stopped = append(stopped, launch)
	}
	s.mu.Lock()
	s.Stopped[move.Handoff] = stopped
	// They are stopped on a full disk too. If the takeover then fails, a person must resume them.
	_ = s.saveLocked()
	s.mu.Unlock()
	return s.Panes.Leave(ctx, pane.ID, move, stopped)
}

// markMoved ends a takeover that has succeeded, and tells of the work that its copy lacked.
func (s *source) markMoved(ctx context.Context, t api.TakeoverRecord, move api.Move) error {
	move.PaneID = t.NewPaneID
	_, late, err := s.lateWork(ctx, t.PaneID, t.Snapshot)
	if err != nil {
		// `standby` tries again, and says why it fails.
		s.Log.Warn("comparing a Pane with the copy that was taken over", "pane", t.PaneID, "error", err)
	}
	move.LateFiles = len(late)
	if err := s.Panes.Moved(ctx, t.PaneID, move, t.Snapshot); err != nil {
		return err
	}
	s.Log.Info("the standby has taken a Pane over", "takeover", t.ID, "pane", t.PaneID, "now", t.NewPaneID, "lateFiles", len(late))
	if len(late) > 0 {
		s.record.change(api.Event{Kind: api.EventLateWork}, func(r *api.StandbyRecord) { r.Late = t.PaneID })
	}
	return nil
}

// goOn resumes the agents that were stopped for a takeover which then failed.
func (s *source) goOn(ctx context.Context, t api.TakeoverRecord, stopped []api.Launch) error {
	resumed, warnings, err := s.Panes.Stay(ctx, t.PaneID, t.ID, stopped)
	if err != nil {
		return err
	}
	s.Log.Warn("the standby could not take a Pane over, so it goes on here", "pane", t.PaneID, "error", t.Failure, "warnings", warnings)
	for _, agent := range resumed {
		p, err := s.Panes.Panel(ctx, api.Target{Panel: agent.PanelID})
		if err != nil {
			continue
		}
		owed := agent.Belongings.Unsent
		if agent.Working {
			const nudge = "You were stopped so that another machine could take over, which did not take place. " +
				"A command that was running may have done part of its work. Continue here where you left off."
			owed.Queued = append([]string{nudge}, owed.Queued...)
		}
		if err := p.Owe(t.ID+agent.PanelID, owed); err != nil {
			return err
		}
	}
	return nil
}
