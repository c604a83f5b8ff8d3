package pane

import (
	"context"
	"fmt"

	"panemesh/api"
)

// Leave stops some panels of a Pane for a handoff. Until Stay or Moved, which
// any later attempt of that handoff may call, nothing else can happen to its life.
func (s *Service) Leave(ctx context.Context, id string, move api.Move, panels []api.Launch) error {
	return s.withLife(ctx, id, func(l *life) error {
		again := l.leavesBy(move.Handoff)
		if l.State != open && !again {
			return s.refusal(l)
		}
		if err := s.mark(ctx, l, leaving, &move); err != nil {
			return err
		}
		for _, launch := range panels {
			p, err := s.panels.Get(ctx, launch.PanelID)
			if again && api.Is(err, api.CodeNotFound) {
				// Its user has closed it since the first attempt stopped it.
				continue
			}
			if err != nil {
				return err
			}
			if record := p.Record(); record.Ended == nil && record.Run != launch.Run {
				return api.Errorf(api.CodeConflict, "%s was resumed during the handoff", record.ID).WithNext("hand off again")
			}
			if err := p.End(ctx, api.EndMoved); err != nil {
				return err
			}
		}
		return nil
	})
}

// leavesBy allows for a crash between the two writes of mark.
func (l *life) leavesBy(handoff string) bool {
	if l.Pane.Moved == nil {
		return l.State == leaving
	}
	return l.inUse() && l.Pane.Moved.Handoff == handoff
}

// mark stores a state, and then shows it on the Pane's record.
func (s *Service) mark(ctx context.Context, l *life, next state, move *api.Move) error {
	l.Pane.Moved = move
	if err := s.enter(ctx, l, next); err != nil {
		return err
	}
	return s.update(l.Pane.ID, func(pane *api.PaneRecord) { pane.Moved = move })
}

// Moved says where the task of a leaving Pane has arrived, and with which snapshot.
func (s *Service) Moved(ctx context.Context, id string, move api.Move, snapshot string) error {
	return s.withLife(ctx, id, func(l *life) error {
		// The task may have come back already.
		if !l.leavesBy(move.Handoff) || l.State == making {
			return nil
		}
		l.Left = snapshot
		return s.mark(ctx, l, moved, &move)
	})
}

// Stay undoes Leave. It returns the launches that run again, and says why any other does not.
func (s *Service) Stay(ctx context.Context, id, handoff string, panels []api.Launch) (resumed []api.Launch, warnings []string, err error) {
	err = s.withLife(ctx, id, func(l *life) error {
		if !l.leavesBy(handoff) && l.State != open {
			return nil
		}
		for _, launch := range panels {
			p, err := s.panels.Get(ctx, launch.PanelID)
			if err != nil || launch.Run == 0 {
				continue
			}
			if record := p.Record(); record.Run == launch.Run {
				if record.Ended == nil || record.Ended.Reason != api.EndMoved {
					continue
				}
				_, _, err = s.panels.Resume(ctx, p)
			}
			if err != nil {
				warnings = append(warnings, fmt.Sprintf("the agent could not be resumed (%v); try `runpane panels resume --panel %s --yes`", err, launch.PanelID))
			} else {
				resumed = append(resumed, launch)
			}
		}
		if !l.leavesBy(handoff) || ctx.Err() != nil {
			return ctx.Err()
		}
		return s.mark(ctx, l, open, nil)
	})
	return resumed, warnings, err
}

// CheckLeaving refuses a Pane that Leave would refuse.
func (s *Service) CheckLeaving(ctx context.Context, id string) error {
	return s.withLife(ctx, id, func(l *life) error {
		if l.State != open {
			return s.refusal(l)
		}
		return nil
	})
}

// RunningAgents returns the panels of a Pane in which an agent runs.
func (s *Service) RunningAgents(paneID string) (running []api.PanelRecord) {
	for _, held := range s.Roster.Panels(paneID) {
		if held.Value.Agent != nil && held.Value.Ended == nil {
			running = append(running, held.Value)
		}
	}
	return running
}
