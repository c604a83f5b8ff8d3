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
	"panemesh/pane/script"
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
	var previewed []api.PaneRecord
	b := batch{size: len(specs), single: req.Panes == nil, dryRun: req.DryRun, how: req.Opening}
	res, err := b.run(ctx, func(i int, item *api.CreatedPane) (o opening, err error) {
		order := paneOrder{
			PaneSpec: specs[i], repo: repo, seed: fmt.Sprint(seed, "/", i), gitLimit: req.Timeout.Or(defaultGitLimit), previewed: previewed,
			session: req.SessionFor(req.From),
		}
		item.Name, item.Pinned = strings.TrimSpace(order.Name), *order.Pinned
		var pane api.PaneRecord
		if req.DryRun {
			if pane, o, err = s.previewPane(ctx, order); err == nil {
				previewed = append(previewed, pane)
			}
		} else {
			pane, o, err = s.createPane(ctx, order)
		}
		if err == nil {
			item.WorktreePath, item.Branch = pane.WorktreePath, pane.Branch
		}
		return o, err
	})
	if err == nil {
		res.Repo = s.Roster.RepoRow(req.From, s.Bus.MachineID(), repo)
	}
	return res, err
}

// batch is the Panes of one request. They are made in turn, and waited for together.
type batch struct {
	size           int
	single, dryRun bool
	how            api.Opening
}

func (b batch) run(ctx context.Context, open func(int, *api.CreatedPane) (opening, error)) (*api.PanesCreateResult, error) {
	res := &api.PanesCreateResult{Outcome: api.Done, DryRun: b.dryRun, Items: make([]api.CreatedPane, b.size)}
	var waits sync.WaitGroup
	defer waits.Wait()
	for i := range res.Items {
		item := &res.Items[i]
		item.Index = i
		switch o, err := open(i, item); {
		case err != nil && (b.single || ctx.Err() != nil):
			// A single Pane that could not be made is a failed command, and so can be tried again under its operation id.
			return nil, err
		case err != nil:
			item.Error = api.AsError(err)
		case b.dryRun:
			item.Tool, item.Warnings = &o.launch.ToolInfo, o.launch.Warnings
		default:
			item.PaneID = o.Record().PaneID
			item.SessionID, item.Association = item.PaneID, o.association
			item.Pinned = item.Pinned && (o.association == nil || !o.association.OK)
			waits.Go(func() { item.Opened = o.describe(ctx, b.how, true) })
		}
	}
	waits.Wait()
	for i := range res.Items {
		item := &res.Items[i]
		item.OK = item.Error == nil && (item.Readiness == nil || item.Readiness.OK)
		res.OK = res.OK && item.OK
	}
	return res, ctx.Err()
}

// paneOrder is one Pane to make.
type paneOrder struct {
	api.PaneSpec
	attachments []api.Attachment
	repo        api.RepoRecord
	seed        string
	gitLimit    time.Duration
	// snapshot is uncommitted work that its worktree starts with.
	snapshot string
	// session is the selector of the Session to join, if any.
	session string
	site    Site
	// previewed are the Panes that a dry run has listed before this one.
	previewed []api.PaneRecord
}

func (s *Service) previewPane(ctx context.Context, order paneOrder) (api.PaneRecord, opening, error) {
	launch, err := s.checkTool(ctx, order.Tool, order.repo.Path)
	if err != nil {
		return api.PaneRecord{}, opening{}, err
	}
	plan, err := s.planPane(ctx, order)
	return plan.Pane, opening{launch: launch}, err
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
	association := s.associate(plan.Pane.ID, order.session)
	var warnings []api.Warning
	if _, started := bus.Get[api.PanelRecord](s.Bus, s.Bus.MachineID(), s.panelID(order.seed)); !started {
		warnings = s.RunScript(ctx, plan.Pane, script.Setup, order.seed, order.gitLimit)
	}
	// The setup script leaves time to archive the Pane, whose worktree is then no longer ours.
	if _, err := s.Pane(plan.Pane.ID); err != nil || ctx.Err() != nil {
		return plan.Pane, opening{}, cmp.Or(err, ctx.Err())
	}
	opened, err := s.openPanelIn(ctx, plan.Pane, order.Tool, order.site, order.attachments, order.seed)
	opened.launch.Warnings, opened.association = append(opened.launch.Warnings, warnings...), association
	// A daemon that is stopping leaves the Pane for the retry to finish.
	if err != nil && !retried && ctx.Err() == nil {
		err = errors.Join(err, s.ClosePanels(ctx, plan.Pane.ID), s.Leave(plan.Pane.ID, ""),
			s.Bus.Delete(plan.Pane, api.Event{Kind: api.EventPaneGone}), s.Git(ctx).Discard(ctx, plan.Worktree))
	}
	return plan.Pane, opened, err
}

func (s *Service) paneID(order paneOrder) string {
	return api.MakeID(api.KindPane, s.Bus.MachineID(), order.seed)
}

// UpdatePane changes one of this machine's Panes.
func (s *Service) UpdatePane(id string, change func(*api.PaneRecord)) error {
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
