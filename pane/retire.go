package pane

import (
	"context"
	"errors"
	"sync"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/pane/worktree"
)

// ClosePanel ends and deletes a panel, if it exists.
func (s *Service) ClosePanel(ctx context.Context, id string) error {
	p, err := s.panels.Get(ctx, id)
	if err == nil {
		err = s.Remove(ctx, p)
	}
	if _, left := bus.Get[api.PanelRecord](s.Bus, s.Bus.MachineID(), id); !left {
		return nil
	}
	return err
}

// ClosePanels ends and deletes every panel of a Pane.
func (s *Service) ClosePanels(ctx context.Context, paneID string) error {
	panels := s.Roster.Panels(paneID)
	failures := make([]error, len(panels))
	var closing sync.WaitGroup
	for i, held := range panels {
		closing.Go(func() { failures[i] = s.ClosePanel(ctx, held.Value.ID) })
	}
	closing.Wait()
	return errors.Join(failures...)
}

// Retire replaces a Pane's record with that of an archived one.
func (s *Service) Retire(id string) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	pane, err := s.Pane(id)
	if err != nil {
		return err
	}
	if err := s.Bus.Put(api.ArchivedPane{PaneRecord: pane, ArchivedAt: time.Now().UTC()}, api.Event{}); err != nil {
		return err
	}
	return s.Bus.Delete(pane, api.Event{Kind: api.EventPaneGone})
}

// Checkout is a Pane's worktree, to run git in.
func (s *Service) Checkout(ctx context.Context, pane api.PaneRecord) (worktree.Checkout, error) {
	repo, err := s.RepoOf(pane)
	return worktree.Checkout{Git: s.Git(ctx), ID: pane.ID, Repo: repo.Path, Path: pane.WorktreePath, Branch: pane.Branch, Base: pane.Base}, err
}
