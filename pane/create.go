package pane

import (
	"context"
	"fmt"
	"strings"

	"panemesh/api"
)

// NewOrder is the Order for a fresh Task, with one panel.
func NewOrder(repoID int, spec api.PaneSpec, seed string) Order {
	return Order{
		Seed:   seed,
		Task:   api.Task{Name: spec.Name, Branch: spec.Branch, Base: spec.BaseBranch, Panels: []api.Launch{{Tool: spec.Tool}}},
		Pane:   api.PaneRecord{RepoID: repoID, Pinned: *spec.Pinned},
		Folder: spec.WorktreeName,
	}
}

// Create plants a fresh Task, and returns its Pane and its panel. It makes nothing if the panel could not be started.
//
// With the command around it, that takes seven syncs. Between any two of them comes an effect that the first
// must precede, or they are of different files, so none can share a flush with another:
//
//	audit.log        before anything is done, or a power cut could leave a change that nobody is known to have asked for
//	life, making     before git runs, or it could leave a worktree that nothing lists
//	journal, Pane    before peers and watchers hear of the Pane
//	panel's state    before the program starts; it alone says how to resume that
//	journal, panel   before they hear of the panel
//	life, open       before the answer, or the next daemon would set up a Pane that is in use, and undo it if that failed
//	outcome          before the answer, or a repeat of the operation id would be run, and not answered
//
// The records' own files, the intent of the operation and the scripts that a program starts with can be made again,
// and are not synced.
func (s *Service) Create(ctx context.Context, order Order) (api.PaneRecord, Opened, error) {
	if _, err := s.CheckTool(ctx, order.Task.Panels[0].Tool, "/"); err != nil {
		return api.PaneRecord{}, Opened{}, err
	}
	planted, err := s.Plant(ctx, order)
	if err != nil {
		return api.PaneRecord{}, Opened{}, err
	}
	o := planted.Panels[0]
	o.launch.Warnings = append(o.launch.Warnings, planted.Warnings...)
	o.Association = planted.Association
	return planted.Pane, o, nil
}

// preview is Create for a dry run, which has listed some Panes before this one.
func (s *Service) preview(ctx context.Context, order Order, previewed []api.PaneRecord) (pane api.PaneRecord, o Opened, err error) {
	if o.launch, err = s.CheckTool(ctx, order.Task.Panels[0].Tool, "/"); err == nil {
		pane, _, err = s.planPane(ctx, order, previewed)
	}
	return pane, o, err
}

func (s *Service) createPanes(ctx context.Context, req *api.PanesCreateRequest) (*api.PanesCreateResult, error) {
	repo, err := s.repoFor(ctx, req.From, req.Repo, req.DryRun)
	if err != nil {
		return nil, err
	}
	seed, specs := seedOf(req), req.Specs()
	var previewed []api.PaneRecord
	b := batch{size: len(specs), single: req.Panes == nil, dryRun: req.DryRun, how: req.Opening}
	res, err := b.run(ctx, func(i int, item *api.CreatedPane) (api.PaneRecord, Opened, error) {
		item.Name = strings.TrimSpace(specs[i].Name)
		item.Pinned = *specs[i].Pinned
		order := NewOrder(repo.ID, specs[i], fmt.Sprint(seed, "/", i))
		order.Session = req.SessionFor(req.From)
		order.Limit = req.Timeout.Or(0)
		if !req.DryRun {
			return s.Create(ctx, order)
		}
		order.previewRepo = &repo
		pane, o, err := s.preview(ctx, order, previewed)
		if err == nil {
			previewed = append(previewed, pane)
		}
		return pane, o, err
	})
	if err == nil {
		res.Repo = s.Roster.RepoRow(req.From, s.Bus.MachineID(), repo)
	}
	return res, err
}

// batch is the Panes of one request. They are made in turn.
type batch struct {
	size           int
	single, dryRun bool
	how            api.Opening
}

func (b batch) run(ctx context.Context, makePane func(int, *api.CreatedPane) (api.PaneRecord, Opened, error)) (*api.PanesCreateResult, error) {
	res := &api.PanesCreateResult{Outcome: api.Done, DryRun: b.dryRun, Items: make([]api.CreatedPane, b.size)}
	for i := range res.Items {
		item := &res.Items[i]
		item.Index = i
		pane, o, err := makePane(i, item)
		if err == nil {
			item.WorktreePath = pane.WorktreePath
			item.Branch = pane.Branch
		}
		switch {
		case err != nil && (b.single || ctx.Err() != nil):
			// A single Pane that could not be made is a failed command, and so can be tried again under its operation id.
			return nil, err
		case err != nil:
			item.Error = api.AsError(err)
		case b.dryRun:
			item.Tool, item.Warnings = &o.launch.ToolInfo, o.launch.Warnings
		default:
			item.PaneID = o.Record().PaneID
			item.SessionID, item.Association = item.PaneID, o.Association
			item.Pinned = item.Pinned && (o.Association == nil || !o.Association.OK)
			item.Opened = o.describe(b.how.Focus, true)
		}
		item.OK = err == nil
		res.OK = res.OK && item.OK
	}
	return res, ctx.Err()
}
