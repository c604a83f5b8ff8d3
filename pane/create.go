package pane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"panemesh/api"
	"panemesh/bus"
)

const (
	defaultGitLimit   = 10 * time.Minute
	defaultReadyLimit = 30 * time.Second
)

func (s *Service) createPanes(ctx context.Context, req *api.PanesCreateRequest) (*api.PanesCreateResult, error) {
	repo, err := s.Roster.Repo(req.From, s.Bus.MachineID(), req.Repo)
	if err != nil {
		return nil, err
	}
	seed, specs := seedOf(req), req.Specs()
	res := &api.PanesCreateResult{Outcome: api.Done, DryRun: req.DryRun, Items: make([]api.CreatedPane, len(specs))}
	var waits sync.WaitGroup
	defer waits.Wait()
	var previewed []string
	for i, spec := range specs {
		order := paneOrder{
			PaneSpec: spec, repo: repo, seed: fmt.Sprint(seed, "/", i), gitLimit: req.Timeout.Or(defaultGitLimit), taken: previewed,
		}
		item := &res.Items[i]
		*item = api.CreatedPane{Index: i, Name: strings.TrimSpace(spec.Name), Pinned: *spec.Pinned}
		if req.DryRun {
			err = s.previewPane(ctx, order, item)
			previewed = append(previewed, item.WorktreePath, item.Branch)
		} else {
			err = s.openPane(ctx, order, req.Opening, item, &waits)
		}
		// A single Pane that could not be made is a failed command, and so can be tried again under its operation id.
		if err != nil && (req.Panes == nil || ctx.Err() != nil) {
			return nil, err
		} else if err != nil {
			item.Error = api.AsError(err)
		}
	}
	waits.Wait()
	for i := range res.Items {
		item := &res.Items[i]
		item.OK = item.Error == nil && (item.Readiness == nil || item.Readiness.OK)
		res.OK = res.OK && item.OK
	}
	res.Repo = s.Roster.RepoRow(req.From, s.Bus.MachineID(), repo)
	return res, ctx.Err()
}

// paneOrder is one Pane to make.
type paneOrder struct {
	api.PaneSpec
	attachments []api.Attachment
	repo        api.RepoRecord
	seed        string
	gitLimit    time.Duration
	// taken are the folders and branches of the Panes that a dry run has listed before this one.
	taken []string
}

func (s *Service) previewPane(ctx context.Context, order paneOrder, item *api.CreatedPane) error {
	launch, err := s.checkTool(ctx, order.Tool, order.repo.Path)
	if err != nil {
		return err
	}
	plan, err := s.planPane(ctx, order)
	item.WorktreePath, item.Branch, item.Tool, item.Warnings = plan.Pane.WorktreePath, plan.Pane.Branch, &launch.ToolInfo, launch.Warnings
	return err
}

// openPane makes a Pane and its first panel. The wait for the panel to be ready is added to waits.
func (s *Service) openPane(ctx context.Context, order paneOrder, how api.Opening, item *api.CreatedPane, waits *sync.WaitGroup) error {
	pane, opening, err := s.createPane(ctx, order)
	if err != nil {
		return err
	}
	item.SessionID, item.PaneID, item.WorktreePath, item.Branch = pane.ID, pane.ID, pane.WorktreePath, pane.Branch
	waits.Go(func() { item.Opened = opening.describe(ctx, how, true) })
	return nil
}

// createPane makes a Pane with its first panel, or nothing.
func (s *Service) createPane(ctx context.Context, order paneOrder) (api.PaneRecord, opening, error) {
	if _, err := s.checkTool(ctx, order.Tool, order.repo.Path); err != nil {
		return api.PaneRecord{}, opening{}, err
	}
	held, retried := bus.Get[api.PaneRecord](s.Bus, s.Bus.MachineID(), s.paneID(order))
	plan := panePlan{Pane: held.Value}
	var err error
	if !retried {
		if plan, err = s.makeWorktree(ctx, order); err != nil {
			return api.PaneRecord{}, opening{}, err
		}
	}
	opened, err := s.openPanel(ctx, plan.Pane, order.Tool, order.attachments, order.seed)
	// A daemon that is stopping leaves the Pane for the retry to finish.
	if err != nil && !retried && ctx.Err() == nil {
		err = errors.Join(err, s.Bus.Delete(plan.Pane, api.Event{Kind: api.EventPaneGone}), s.git(ctx).Discard(ctx, plan.Worktree))
	}
	return plan.Pane, opened, err
}

func (s *Service) paneID(order paneOrder) string {
	return api.MakeID(api.KindPane, s.Bus.MachineID(), order.seed)
}

// updatePane changes one of this machine's Panes.
func (s *Service) updatePane(id string, change func(*api.PaneRecord)) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	pane, err := s.Pane(id)
	if err != nil {
		return err
	}
	change(&pane)
	return s.Bus.Put(pane, api.Event{})
}

func nameOf(spec api.PaneSpec) string { return cmp.Or(spec.WorktreeName, strings.TrimSpace(spec.Name)) }
