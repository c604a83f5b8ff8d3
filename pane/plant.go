package pane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"panemesh/api"
	"panemesh/pane/script"
	"panemesh/pane/worktree"
)

// Order asks for a Task to be planted.
type Order struct {
	// Seed gives the ids of the Pane and its panels, so a repeat finishes the first attempt.
	Seed string
	Task api.Task
	// Pane has what a new Pane's record takes from the caller: its repository, pin and
	// folder, and for a worktree that is adopted its path, branch and base.
	Pane api.PaneRecord
	// Folder names the worktree, if the Task's name is not to. Spare names it
	// and its branch if the Task's branch cannot be had, which is otherwise an error.
	Folder, Spare string
	// Session is the selector of one to join.
	Session string
	// Foreign says that the Task is somebody else's code. The setup script could run any file of it, and is left out.
	Foreign bool
	// Limit bounds the checkout, and the setup script (default: ten minutes each).
	Limit time.Duration

	// Prepare may add to how each panel of the Task is started, once the files are there.
	Prepare func(i int, start *Start, pane api.PaneRecord) error
	// Accept may look at the programs once they run. Its error undoes the planting.
	Accept func(*Planted) error

	// SettingUp, if set, hears that the setup script is being waited for.
	SettingUp func()

	// previewRepo is the repository of a dry run, which may not be registered.
	previewRepo *api.RepoRecord
}

func (o Order) limit() time.Duration { return cmp.Or(o.Limit, 10*time.Minute) }

// Planted is the outcome of an Order.
type Planted struct {
	Pane        api.PaneRecord
	Panels      []Opened
	Association *api.Association
	Warnings    []api.Warning
	// Reused says that the Task is back in a Pane that it once left. Passed is
	// such a Pane that had changed, and so was left as it is.
	Reused bool
	Passed *api.PaneRecord
	// Replaced are the files that the Task's own have taken the place of.
	Replaced *api.KeptFiles
}

// planting is how far a Plant has come, and what undoes it.
type planting struct {
	Seed string `json:"seed"`
	// Before is the life that it replaces, for a Pane that is restored or reused.
	Before *life `json:"before,omitempty"`
	// Plan makes the worktree. It is nil for one that exists.
	Plan *worktree.Plan `json:"plan,omitempty"`
	// Replaces is the snapshot of a Pane that is reused, and Replaced says that its files have given way.
	Replaces string `json:"replaces,omitempty"`
	Replaced bool   `json:"replaced,omitempty"`
	// Branch is the one that such a Pane goes on, and WasOn the one that it had.
	Branch string `json:"branch,omitempty"`
	WasOn  string `json:"wasOn,omitempty"`
	// SetUp says that the setup script has run.
	SetUp bool `json:"setUp,omitempty"`
	// Joins says that the Pane was in no Session before.
	Joins    bool            `json:"joins,omitempty"`
	Passed   *api.PaneRecord `json:"passed,omitempty"`
	Warnings []api.Warning   `json:"warnings,omitempty"`
}

func (p *planting) restores() bool { return p.Before != nil && p.Before.State == archived }

// part is the part of the Pane's kept files that takes what the planting displaces.
func (p *planting) part() string { return "replaced-" + api.TokenFrom(p.Seed) }

func (p *planting) warn(code, format string, args ...any) {
	warning := api.Warning{Code: code, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
}

// PaneID is the id of the Pane that a seed makes.
func (s *Service) PaneID(seed string) string {
	return api.MakeID(api.KindPane, s.Bus.MachineID(), seed)
}

// PanelSeed is the seed of the panel at some place in a Task.
func PanelSeed(seed string, i int) string { return seed + "-" + strconv.Itoa(i) }

// Plant makes a Task the content of a Pane, and starts its programs. That is a Pane which the
// Task once left, if nothing in it would be lost, and otherwise a new one. A failure undoes it.
func (s *Service) Plant(ctx context.Context, order Order) (*Planted, error) {
	id, passed, err := s.claimEarlier(ctx, order)
	if err == nil && id == "" {
		id = s.PaneID(order.Seed)
		err = s.withLife(ctx, id, func(l *life) error { return s.claimNew(ctx, l, order, passed) })
	}
	if err != nil {
		return nil, err
	}
	return s.grow(ctx, id, order)
}

// grow takes the steps of a planting that are left. Each can be repeated. The lock is given
// back while a script or an agent is waited for, and the state keeps other plantings out.
func (s *Service) grow(ctx context.Context, id string, order Order) (*Planted, error) {
	res, overtaken := new(Planted), false
	step := func(do func(*life) error) error {
		return s.withLife(ctx, id, func(l *life) error {
			overtaken = l.Planting == nil || l.Planting.Seed != order.Seed || l.State != making && l.State != open
			if overtaken {
				return s.refusal(l)
			}
			err := do(l)
			res.Pane = l.Pane
			return err
		})
	}
	var setup *scriptRun
	err := step(func(l *life) error {
		if err := s.fill(ctx, l, order.limit()); err != nil {
			return err
		}
		if err := s.keepAuthor(ctx, l); err != nil {
			return err
		}
		// It comes before the first panel, so that a watcher of the Session misses no event.
		res.Association = s.associate(id, order.Session)
		if l.Planting.Plan != nil && !l.Planting.SetUp {
			setup = s.beginScript(ctx, l.Pane, script.Setup, order.Seed)
		}
		return nil
	})
	if err == nil && setup != nil {
		if order.SettingUp != nil {
			order.SettingUp()
		}
		s.awaitScript(ctx, setup, order.limit())
	}
	if err == nil {
		err = step(func(l *life) error {
			if err := s.finishFiles(ctx, l, setup); err != nil {
				return err
			}
			if err := s.startPanels(ctx, l, order, res); err != nil || order.Accept != nil {
				return err
			}
			// A program may give a command at once, which must not find its Pane still being made.
			return s.finishPlanting(ctx, l, order, res)
		})
	}
	if err == nil && order.Accept != nil {
		err = order.Accept(res)
		if err == nil {
			err = step(func(l *life) error { return s.finishPlanting(ctx, l, order, res) })
		}
	}
	// A daemon that is stopping leaves the Pane for the next one to finish.
	if err == nil || ctx.Err() != nil || overtaken {
		return res, cmp.Or(err, ctx.Err())
	}
	kept, undoErr := s.unplant(ctx, id, order.Seed, len(order.Task.Panels))
	if kept != "" {
		err = fmt.Errorf("%w\n%s", err, kept)
	}
	return nil, errors.Join(err, undoErr)
}

// startPanels starts a Task's programs. After a crash only a restored Pane knows its own; the others get them from a retry.
func (s *Service) startPanels(ctx context.Context, l *life, order Order, res *Planted) error {
	p, launches := l.Planting, order.Task.Panels
	if p.restores() {
		launches = p.Before.Archive.Task.Panels
	}
	for i, launch := range launches {
		start := Start{Launch: launch, Seed: PanelSeed(p.Seed, i)}
		if p.restores() && launch.Tool == (api.Tool{Title: launch.Tool.Title}) {
			start.History = p.Before.Archive.Logs[launch.PanelID]
		}
		if order.Prepare != nil {
			if err := order.Prepare(i, &start, l.Pane); err != nil {
				return err
			}
		}
		if err := s.unpack(ctx, l, launch); err != nil {
			return err
		}
		opened, err := s.Open(ctx, l.Pane, start)
		switch {
		case err == nil:
			res.Panels = append(res.Panels, opened)
		case p.restores() && ctx.Err() == nil:
			// The files are back, which matters more.
			res.Warnings = append(res.Warnings, api.Warning{Code: "panel-not-started", Message: err.Error()})
		default:
			return err
		}
	}
	return nil
}

// finishPlanting makes the Pane the Task's home.
func (s *Service) finishPlanting(ctx context.Context, l *life, order Order, res *Planted) error {
	p := l.Planting
	if p.Plan != nil {
		if empty := s.Git(ctx).EmptySubmodules(ctx, l.Pane.WorktreePath); len(empty) > 0 {
			p.warn("empty-submodules", "the primary checkout could not fill the submodules %s; run `git submodule update --init --recursive` in %s",
				worktree.Some(empty), l.Pane.WorktreePath)
		}
	}
	tree, err := s.treeOf(ctx, l)
	if err != nil {
		return err
	}
	res.Replaced = tree.KeptFiles(p.part())
	if kept := res.Replaced; kept != nil {
		p.warn("files-replaced", "the task's files took the place of others, which are kept in %s (files: %d, bytes: %d)", kept.Path, kept.Files, kept.Bytes)
	}
	if exposed := tree.Exposed(ctx); len(exposed) > 0 {
		p.warn("not-ignored", "a rule with ! in %s keeps git from ignoring %s; runpane's own commands leave that out, but `git add` would not", tree.Path, worktree.Some(exposed))
	}
	res.Warnings = slices.Concat(p.Warnings, res.Warnings)
	res.Reused = p.Replaces != ""
	res.Passed = p.Passed
	if p.restores() {
		if err := tree.Forget(ctx); err != nil {
			return err
		}
	}
	if res.Reused {
		if err := s.closeLeftBehind(ctx, l.Pane, order.Task); err != nil {
			return err
		}
	}
	active := l.Pane.ActivePanel
	if len(res.Panels) > 0 {
		active = res.Panels[0].Record().ID
	}
	if res.Reused || active != l.Pane.ActivePanel || l.Task.Epoch != l.Pane.Epoch {
		err := s.update(l.Pane.ID, func(pane *api.PaneRecord) {
			pane.Moved = nil
			pane.Lineage = l.Task.Lineage
			pane.Epoch = l.Task.Epoch
			pane.ActivePanel = active
			if p.Branch != p.WasOn {
				pane.Branch = p.Branch
			}
			l.Pane = *pane
		})
		if err != nil {
			return err
		}
	}
	return s.enter(ctx, l, open)
}

// closeLeftBehind closes the panels that a Task left in a Pane, which would resume its conversations a second time.
func (s *Service) closeLeftBehind(ctx context.Context, pane api.PaneRecord, task api.Task) error {
	for _, old := range s.Launches(ctx, pane) {
		record, _ := own[api.PanelRecord](s, old.PanelID)
		isBack := func(launch api.Launch) bool {
			return launch.Conversation != "" && launch.Conversation == old.Conversation
		}
		if record.Ended != nil && (record.Ended.Reason == api.EndMoved || slices.ContainsFunc(task.Panels, isBack)) {
			if err := s.closeIfOpen(ctx, old.PanelID); err != nil {
				return err
			}
		}
	}
	return nil
}
