package life

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"panemesh/api"
	"panemesh/pane"
	"panemesh/pane/script"
)

// setupLimit is how long a restored Pane waits for its setup script.
const setupLimit = 10 * time.Minute

func (s *Service) restore(ctx context.Context, req *api.PanesRestoreRequest) (*api.Action[api.Restored], error) {
	id, err := s.Panes.Roster.ArchivedID(api.Common{Machine: s.Panes.Bus.MachineID()}, req.Pane)
	if err != nil {
		return nil, err
	}
	d, release, err := s.takeDossier(ctx, id)
	if err != nil {
		return nil, err
	}
	defer release()
	archived, ok := own[api.ArchivedPane](s, id)
	if !ok {
		live, _ := own[api.PaneRecord](s, id)
		return nil, api.Errorf(api.CodeConflict, "the Pane %s is not archived", live.Name).WithNext("runpane panes list --archived")
	}
	if d == nil {
		return nil, api.Errorf(api.CodeNotFound, "%s is gone, so the Pane %s cannot be restored", s.dossierPath(id), archived.Name).
			WithNext("runpane panes create --repo %d --base %s --name NAME --yes", archived.RepoID, archived.Branch)
	}
	if err := s.finish(ctx, d); err != nil {
		return nil, err
	}
	d.RestoredBy = cmp.Or(req.OpID, api.NewOpID())
	if err := s.store(d); err != nil {
		return nil, err
	}
	pane, err := s.revive(ctx, d, archived.PaneRecord)
	if err != nil {
		return nil, err
	}
	return done(s.resettle(ctx, d, pane))
}

// resettle takes the steps that follow the return of a Pane's files. The dossier
// goes last, so that a daemon which starts can take those that are left.
func (s *Service) resettle(ctx context.Context, d *dossier, pane api.PaneRecord) (res api.Restored, err error) {
	if err := s.forget(ctx, d); err != nil {
		return res, err
	}
	res.RestoredChanges = d.Saved != nil && d.Saved.Work+d.Saved.Whole != ""
	if d.Saved != nil && d.Saved.Whole == "" && !d.SetUp {
		if pane.Branch != d.Saved.Branch {
			res.Warnings = append(res.Warnings, api.Warning{Code: "new-branch", Message: fmt.Sprintf(
				"the branch %s has moved or is checked out elsewhere, so the Pane is on %s", d.Saved.Branch, pane.Branch)})
		}
		res.Warnings = append(res.Warnings, s.Panes.RunScript(ctx, pane, script.Setup, d.RestoredBy, setupLimit)...)
		if ctx.Err() != nil {
			return res, ctx.Err()
		}
		d.SetUp = true
		_ = s.store(d) // If it is lost, a crash makes the script run again.
	}
	res.Warnings = append(res.Warnings, s.reopen(ctx, d, pane)...)
	if res.Pane = s.row(pane); ctx.Err() != nil {
		return res, ctx.Err()
	}
	return res, os.RemoveAll(filepath.Dir(s.dossierPath(pane.ID)))
}

// revive makes the worktree again and publishes the Pane.
func (s *Service) revive(ctx context.Context, d *dossier, pane api.PaneRecord) (api.PaneRecord, error) {
	if live, ok := own[api.PaneRecord](s, pane.ID); ok {
		return live, nil
	}
	tree, err := s.Panes.Checkout(ctx, pane)
	if err = cmp.Or(err, s.Panes.CheckVacant(pane)); err != nil {
		return pane, err
	}
	if d.Saved != nil {
		if pane.Branch, err = tree.Revive(ctx, *d.Saved, s.privatePath(pane.ID)); err != nil {
			return pane, err
		}
	} else if _, err := os.Stat(tree.Path); err != nil {
		return pane, api.Errorf(api.CodeNotFound, "the worktree %s was left in place when the Pane was archived, and is now gone", tree.Path).
			WithNext("make it again with `git worktree add`, then repeat this")
	}
	return pane, s.Panes.RecordPane(&pane)
}

// forget drops the ref and the record of an archived Pane that is in use again.
func (s *Service) forget(ctx context.Context, d *dossier) error {
	tree, err := s.Panes.Checkout(ctx, d.Pane)
	if err == nil {
		err = tree.Forget(ctx)
	}
	if err == nil && has[api.ArchivedPane](s, d.Pane.ID) {
		err = s.Panes.Bus.Delete(api.ArchivedPane{PaneRecord: d.Pane}, api.Event{})
	}
	return err
}

// reopen starts a Pane's agents and shells again, or a shell if it had none.
func (s *Service) reopen(ctx context.Context, d *dossier, home api.PaneRecord) (warnings []api.Warning) {
	tabs, active := d.Tabs, ""
	if len(tabs) == 0 {
		tabs = []tab{{}}
	}
	note := func(err error) {
		if err != nil {
			warnings = append(warnings, api.Warning{Code: "panel-not-started", Message: err.Error()})
		}
	}
	for i, tab := range tabs {
		p, _, err := s.Panes.OpenAt(ctx, home, tab.Tool, pane.Site{Conversation: tab.Conversation}, fmt.Sprint(d.RestoredBy, "/", i))
		if note(err); err == nil {
			active = cmp.Or(active, p.Record().ID)
		}
	}
	note(s.Panes.Activate(home.ID, active))
	return warnings
}
