package life

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/pane/script"
	"panemesh/pane/worktree"
)

// archiveScriptLimit is how long a Pane's archive script may take.
const archiveScriptLimit = 2 * time.Minute

func (s *Service) archive(ctx context.Context, req *api.PanesArchiveRequest) (*api.PanesArchiveResult, error) {
	if req.Merged {
		return s.sweep(ctx, req)
	}
	id := req.Pane
	if _, _, isID := api.ParseID(id); !isID {
		pane, err := s.Panes.Pane(id)
		if err != nil {
			return nil, err
		}
		id = pane.ID
	}
	d, release, err := s.takeDossier(ctx, id)
	if err != nil {
		return nil, err
	}
	defer release()
	if d != nil && d.RestoredBy == "" && !req.DryRun && (d.Op == req.OpID || !d.Result.Archived) {
		return &d.Result, s.finish(ctx, d)
	}
	if archived, ok := own[api.ArchivedPane](s, id); ok {
		return nil, api.Errorf(api.CodeConflict, "the Pane %s is already archived", archived.Name).WithNext("runpane panes list --archived")
	}
	pane, err := s.Panes.Pane(id)
	if err != nil {
		return nil, err
	}
	d = &dossier{Pane: pane, Op: cmp.Or(req.OpID, api.NewOpID()), Remove: !pane.External || req.RemoveWorktree}
	if d.Result, err = s.judge(ctx, d, req); err != nil || req.DryRun || !d.Result.OK {
		return &d.Result, err
	}
	d.Tabs = s.tabs(ctx, id)
	if err := s.store(d); err != nil {
		return nil, err
	}
	return &d.Result, s.finish(ctx, d)
}

// judge decides whether a Pane may be archived.
func (s *Service) judge(ctx context.Context, d *dossier, req *api.PanesArchiveRequest) (api.PanesArchiveResult, error) {
	res := api.PanesArchiveResult{Outcome: api.Done, PaneID: d.Pane.ID, Name: d.Pane.Name, DryRun: req.DryRun, Forced: req.Force}
	res.WorktreePath = d.Pane.WorktreePath
	tree, err := s.Panes.Checkout(ctx, d.Pane)
	if err != nil {
		return res, err
	}
	res.SafetyCheck = &api.SafetyCheck{Reason: "external-worktree", WorktreeWillRemain: true}
	if d.Remove {
		for _, other := range bus.Own[api.PaneRecord](s.Panes.Bus) {
			if strings.HasPrefix(other.WorktreePath, tree.Path+"/") {
				return res, api.Errorf(api.CodeConflict, "the worktree of the Pane %s is inside that of %s", other.Name, d.Pane.Name).
					WithNext("runpane panes archive --pane %s --yes", other.ID)
			}
		}
	}
	if d.Remove || req.AlwaysCheck {
		res.SafetyCheck, res.Blocked = s.check(ctx, tree)
		res.SafetyCheck.WorktreeWillRemain = !d.Remove
	}
	if req.Force {
		res.Blocked = nil
	}
	if req.DryRun {
		res.WouldArchive = new(res.Blocked == nil)
	} else if res.OK = res.Blocked == nil; !res.OK {
		res.NextCommand = "runpane panes archive --pane " + d.Pane.ID + " --force --yes"
		if req.RemoveWorktree {
			res.NextCommand += " --remove-worktree"
		}
	}
	return res, ctx.Err()
}

// tabs lists the panels that are safe to start again: a command of the user's might do harm a second time,
// and a worker would come back as a plain agent, which no guard keeps read-only.
func (s *Service) tabs(ctx context.Context, paneID string) (tabs []tab) {
	ofWorker := map[string]bool{}
	for _, w := range bus.Own[api.WorkerRecord](s.Panes.Bus) {
		ofWorker[w.PanelID] = true
	}
	for _, held := range s.Panes.Roster.Panels(paneID) {
		p, err := s.Panes.Panel(ctx, api.Target{Panel: held.Value.ID})
		if err != nil || ofWorker[held.Value.ID] {
			continue
		}
		next := p.Sequel(ctx)
		if tool := next.Tool; tool.Agent+tool.AgentType+tool.ACP != "" || tool.Command == "" && held.Value.Ended == nil {
			tabs = append(tabs, tab{Tool: tool, Conversation: next.Resume})
		}
	}
	return tabs
}

// finish takes the steps of an archiving that are still to do.
func (s *Service) finish(ctx context.Context, d *dossier) error {
	if d.Result.Archived {
		return nil
	}
	if err := s.retire(ctx, d); err != nil {
		return err
	}
	res := &d.Result
	if res.WorktreeCleanup = "not-applicable"; d.Remove {
		res.WorktreeCleanup = "completed"
		if err := s.clean(ctx, d); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			res.OK, res.WorktreeCleanup = false, "failed"
			res.Warnings = append(res.Warnings, api.Warning{Code: "worktree-kept", Message: "the worktree is still there: " + err.Error()})
		}
	}
	res.Archived = true
	return s.store(d)
}

// retire ends a Pane's programs and takes it off the lists.
func (s *Service) retire(ctx context.Context, d *dossier) error {
	id := d.Pane.ID
	if has[api.PaneRecord](s, id) {
		if err := s.Panes.ClosePanels(ctx, id); err != nil {
			return err
		}
		if _, err := os.Stat(d.Pane.WorktreePath); err == nil && d.Remove {
			d.Result.Warnings = s.Panes.RunScript(ctx, d.Pane, script.Archive, d.Op, archiveScriptLimit)
		}
		if err := cmp.Or(s.Panes.ClosePanels(ctx, id), ctx.Err()); err != nil {
			return err
		}
		if err := s.Panes.Retire(id); err != nil {
			return err
		}
	}
	// A panel may have been opened just before the Pane went.
	return s.Panes.ClosePanels(ctx, id)
}

// remove saves even a worktree that was found clean, or saved before a crash: something may have written to it since.
func (s *Service) remove(ctx context.Context, d *dossier, tree worktree.Checkout) error {
	there := func() bool { _, err := os.Lstat(tree.Path); return err == nil }
	if d.Saved == nil || there() {
		d.Saved = nil
		saved, err := tree.Save(ctx, s.privatePath(d.Pane.ID))
		if err != nil {
			return err
		}
		d.Saved = &saved
	}
	err := s.store(d)
	if err == nil {
		err = tree.Remove(ctx, *d.Saved)
	}
	if d.Removed = !there(); !d.Removed {
		d.Saved = nil
	}
	return cmp.Or(err, s.store(d))
}

func (s *Service) clean(ctx context.Context, d *dossier) error {
	tree, err := s.Panes.Checkout(ctx, d.Pane)
	if err != nil {
		return err
	}
	if !d.Removed {
		if err := s.remove(ctx, d, tree); err != nil {
			return err
		}
	}
	res := &d.Result
	if d.Saved.Whole != "" {
		res.SavedPath = tree.Shelf()
		res.Warnings = append(res.Warnings, api.Warning{Code: "worktree-set-aside", Message: "the worktree was moved and not deleted, because " + d.Saved.Whole})
		return nil
	}
	if d.Saved.Work != "" {
		res.SavedRef = tree.Ref()
	}
	res.TrashDeletion = "done"
	if err := tree.EmptyTrash(); err != nil {
		res.TrashDeletion = "pending"
		res.Warnings = append(res.Warnings, api.Warning{Code: "trash-kept", Message: err.Error()})
	}
	return nil
}
