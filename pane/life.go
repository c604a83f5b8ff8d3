package pane

import (
	"context"
	"fmt"
	"sync"

	"panemesh/api"
	"panemesh/internal/durable"
)

// state is where a Pane is in its life.
//
//	            Plant           Leave           Moved
//	(none) ─▶ making ─▶ open ◀────────▶ leaving ─────▶ moved ─▶ making (a hand-back)
//	                     │      Stay                     │
//	                     ╰──────▶ archiving ◀────────────╯
//	                                  ╰─▶ archived ─▶ making (restore)
type state string

const (
	absent    state = ""
	making    state = "making"
	open      state = "open"
	leaving   state = "leaving"
	moved     state = "moved"
	archiving state = "archiving"
	archived  state = "archived"
)

// life is what this machine stores of one Pane. It changes only under the Pane's lock, and is
// stored before each step that it announces, so a daemon that starts can take the steps that are left.
type life struct {
	State state `json:"state"`
	// Pane is the record to publish. Once it is listed, the list has the last word.
	Pane api.PaneRecord `json:"pane"`
	// Task is the one that last arrived here, without its panels.
	Task api.Task `json:"task"`
	// Rules are those that the Task's agents came with, by their names in the catalog.
	Rules map[string]*api.Rules `json:"rules,omitempty"`
	// Seed is that of the planting which brought it.
	Seed string `json:"seed,omitempty"`
	// Planting stays when the Pane is open, since a handoff can be withdrawn at any time.
	Planting *planting `json:"planting,omitempty"`
	Archive  *archive  `json:"archive,omitempty"`
	// Left is the snapshot with which its task last moved away.
	Left string `json:"left,omitempty"`
}

func (s *Service) lives() durable.Folder[life] { return durable.Folder[life](s.Dir.Join("lives")) }

// lifeOf reads a Pane's life. One that has no file, such as the scratch Pane's, follows from the record.
func (s *Service) lifeOf(id string) (*life, error) {
	l, err := s.lives().Get(id)
	pane, listed := own[api.PaneRecord](s, id)
	switch {
	case err != nil && !listed:
		return nil, api.Errorf(api.CodeFailed, "%v", err).WithNext("the Pane's branch and the ref refs/panemesh/archive/%s hold its work", id)
	case l != nil:
	case !listed:
		l = &life{Pane: api.PaneRecord{ID: id}}
	case pane.Moved == nil:
		l = &life{State: open}
	case pane.Moved.PaneID == "":
		l = &life{State: leaving}
	default:
		l = &life{State: moved}
	}
	if listed {
		l.Pane = pane
	}
	return l, nil
}

// withLife runs one step of a Pane's life under its lock.
func (s *Service) withLife(ctx context.Context, id string, step func(*life) error) error {
	if _, _, isID := api.ParseID(id); !isID {
		return api.Errorf(api.CodeNotFound, "%s has no Pane %q", s.Machine(), id)
	}
	release, err := s.locks.Take(ctx, id)
	if err != nil {
		return err
	}
	defer release()
	l, err := s.lifeOf(id)
	if err != nil {
		return err
	}
	return step(l)
}

// withPane is withLife for a command on a Pane that is in use, which a selector names.
func (s *Service) withPane(ctx context.Context, selector string, step func(api.PaneRecord) error) error {
	pane, err := s.Pane(selector)
	if err != nil {
		return err
	}
	return s.withLife(ctx, pane.ID, func(l *life) error {
		if !l.inUse() {
			return s.refusal(l)
		}
		return step(l.Pane)
	})
}

func (l *life) inUse() bool { return l.State != absent && l.State != archiving && l.State != archived }

// enter stores a Pane's life in a state. It waits for a panel that is being started, and
// the next such start sees the new state.
func (s *Service) enter(ctx context.Context, l *life, next state) error {
	release, err := s.gates.Take(ctx, l.Pane.ID)
	if err != nil {
		return err
	}
	defer release()
	defer s.writing()()
	l.State = next
	if next == absent {
		return s.lives().Delete(l.Pane.ID)
	}
	return durable.Stage(s.Dir).Save(s.lives().Path(l.Pane.ID), l)
}

// writing marks a moment at which a crash leaves something to recover. The caller defers its result.
func (s *Service) writing() (written func()) {
	if s.atWrite == nil {
		return func() {}
	}
	s.atWrite()
	return s.atWrite
}

// store is enter for a change within a state.
func (s *Service) store(ctx context.Context, l *life) error { return s.enter(ctx, l, l.State) }

// refusal says why a Pane's state stands in the way of a command.
func (s *Service) refusal(l *life) *api.Error {
	pane := l.Pane
	switch {
	case l.State == absent:
		return api.Errorf(api.CodeNotFound, "%s has no Pane %q", s.Machine(), pane.ID).WithNext("runpane panes list")
	case l.State == making:
		return api.Errorf(api.CodeConflict, "the Pane %s is still being made", pane.Name).
			WithNext("try again when that is done; if its setup script hangs, close that panel: runpane panels list --pane %s", pane.ID)
	case l.State == archiving || l.State == archived:
		return api.Errorf(api.CodeNotFound, "the Pane %s is archived", pane.Name).WithNext("runpane panes restore --pane %s --yes", pane.ID)
	case pane.Moved == nil:
		return api.Errorf(api.CodeConflict, "the Pane %s has just changed", pane.Name).WithNext("try again")
	case l.State == leaving && pane.Moved.TakenOver:
		return api.Errorf(api.CodeConflict, "the Pane %s is being taken over by %s", pane.Name, pane.Moved.Machine).WithNext("runpane panes list")
	case l.State == leaving:
		return api.Errorf(api.CodeConflict, "the Pane %s is being handed to %s", pane.Name, pane.Moved.Machine).
			WithNext("runpane handoff status %s", pane.Moved.Handoff)
	}
	return s.movedAway(pane)
}

// movedAway names the Pane that has a moved task now.
func (s *Service) movedAway(pane api.PaneRecord) *api.Error {
	now := s.Roster.LastMove(pane)
	return api.Errorf(api.CodeConflict, "the task of %s has moved to %s, where it is the Pane %s", pane.Name, now.Machine, now.PaneID).
		WithNext("use that Pane, or bring it here: runpane handoff %s --live --pane %s", s.Machine(), now.PaneID)
}

// recoverAll finishes the plantings and archivings that a crash cut short. It does so side by
// side, since one Pane's script may take minutes.
func (s *Service) recoverAll(ctx context.Context, recovering *sync.WaitGroup) {
	for id, l := range s.lives().All(s.Log) {
		if l.State != making && l.State != archiving {
			continue
		}
		recovering.Go(func() {
			var err error
			if l.State == making {
				_, err = s.grow(ctx, id, Order{Seed: l.Planting.Seed})
			} else {
				err = s.withLife(ctx, id, func(l *life) error { return s.finishArchive(ctx, l) })
			}
			s.Log.Info(fmt.Sprint("finished ", l.State, " a Pane, which a crash had cut short"), "pane", id, "error", err)
		})
	}
}
