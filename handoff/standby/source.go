package standby

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/handoff/standby/lease"
	"panemesh/internal/durable"
	"panemesh/internal/uptime"
	"panemesh/internal/wake"
)

// source is the end that has a standby.
type source struct {
	*Config
	record *ownRecord
	times  lease.Times
	// changed fires whenever something under mu has changed that a loop or a command may wait for.
	changed wake.Signal
	// choosing is held while the standby is changed. renewing is held for the whole of a renewal, and before mu.
	choosing, renewing sync.Mutex
	// showing keeps the records of pauses in order, and is taken before mu too.
	showing sync.Mutex

	mu sync.Mutex
	sourceState
	// started says that the Lease has the keeper's deadline.
	started bool
	// cannotFreeze is why the keeper cannot enforce a lease.
	cannotFreeze error
	copies       map[string]*copyState
	// excused counts, by Pane or for everyPane, the callers who want it uncovered.
	excused map[string]int
	// leaving says that the standby is being given up, so nothing more is sent.
	leaving bool
	// settled are takeovers that have been acted on, and that the standby may forget.
	settled []string
	// asks counts the calls of sync, tried is the last that a renewal followed, and renewErr what came of that.
	asks, tried int
	renewErr    error
	// told is the news that the last answered renewal carried.
	told string
	// theirRecords is the Records of the standby's last answer.
	theirRecords uint64
}

// sourceState is what the source stores.
type sourceState struct {
	// To is the id of the standby.
	To    string       `json:"to,omitempty"`
	Lease lease.Holder `json:"lease"`
	// Stopped has, by the key of a takeover that is not over, the agents that were stopped for it.
	Stopped map[string][]api.Launch `json:"stopped,omitempty"`
}

const everyPane = "*"

func openSource(c *Config, record *ownRecord) *source {
	s := &source{Config: c, record: record, times: leaseTimes(), copies: map[string]*copyState{}, excused: map[string]int{}}
	if err := durable.Load(s.path(), &s.sourceState); err != nil && !errors.Is(err, fs.ErrNotExist) {
		// The record names the standby too, and its answer to the first renewal says what it has taken.
		c.Log.Warn("the state of this machine's lease is lost", "error", err)
		s.sourceState = sourceState{To: c.Roster.StandbyOf(c.self())}
	}
	if s.Stopped == nil {
		s.Stopped = map[string][]api.Launch{}
	}
	return s
}

func (s *source) path() string { return s.Dir.Join("standby", "source") }

func (s *source) saveLocked() error { return durable.Save(s.path(), &s.sourceState) }

func (s *source) standby() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.To
}

// await returns when a condition, which is tested under mu, holds.
func (s *source) await(ctx context.Context, holds func() bool) error {
	return wake.Until(ctx, s.changed.Next, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return holds()
	})
}

// locked runs a change under mu, and wakes all who wait for one.
func (s *source) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Fire()
}

// choose serves `standby`.
func (s *source) choose(ctx context.Context, req *api.StandbyRequest) (*api.StandbyResult, error) {
	if req.To == "" {
		return s.status(ctx, req.Brief), nil
	}
	to, err := s.Roster.Machines.Resolve(req.To)
	if err != nil {
		return nil, err
	}
	if to == s.self() {
		return nil, api.Errorf(api.CodeInvalid, "%s cannot be its own standby", s.Network.Name()).WithNext("name another of: runpane workspace list")
	}
	// This asks for nothing, and shows that the machine is awake, lets this one in, and has a release that can stand by.
	probe := &api.StandbyHeldRequest{Common: api.Common{Machine: to}, PaneID: api.MakeID(api.KindPane, s.self(), "")}
	if _, err := api.StandbyHeld.Call(ctx, s.Caller, probe); err != nil {
		return nil, fmt.Errorf("%s cannot be the standby: %w", s.nameOf(to), err)
	}
	warnings, err := s.switchTo(ctx, to)
	if err != nil {
		return nil, err
	}
	// Small Panes are copied by then, and the answer can say so. Large ones go on behind it.
	waiting, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_ = s.await(waiting, func() bool {
		return !slices.ContainsFunc(s.guarded(), func(p guardedPane) bool { return s.copies[p.ID].isAwaited() })
	})
	res := s.status(ctx, req.Brief)
	res.Warnings = append(warnings, res.Warnings...)
	return res, nil
}

func (s *source) switchOff(ctx context.Context, _ *api.Empty) (*api.StandbyResult, error) {
	warnings, err := s.switchTo(ctx, "")
	s.showPauses(ctx)
	if err != nil {
		return nil, err
	}
	res := s.status(ctx, false)
	res.Warnings = append(warnings, res.Warnings...)
	return res, nil
}

// switchTo takes leave of the present standby, if there is one, and names another or none.
func (s *source) switchTo(ctx context.Context, to string) (warnings []api.Warning, err error) {
	s.choosing.Lock()
	defer s.choosing.Unlock()
	former := s.standby()
	if former == to {
		return nil, nil
	}
	s.locked(func() {
		s.leaving = true
		for _, c := range s.copies {
			c.cancel()
		}
	})
	defer s.locked(func() { s.leaving = false })
	// A copy that arrived after the last renewal would stay there.
	if err := s.await(ctx, func() bool { return s.started && !s.copyingLocked() }); err != nil {
		return nil, err
	}
	unheard := s.sync(ctx)
	s.renewing.Lock()
	defer s.renewing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.Stopped) > 0 && unheard == nil {
		return nil, api.Errorf(api.CodeConflict, "%s is taking a Pane over just now", s.nameOf(former)).WithNext("try again when `runpane panes list` shows it as moved")
	}
	if unheard != nil {
		if warnings, err = s.leaveUnheardLocked(ctx); err != nil {
			return nil, err
		}
	}
	before := s.sourceState
	s.Lease.Start(s.times, 0)
	s.Lease.Armed = nil
	s.Lease.Owed = false
	s.To = to
	if err := s.saveLocked(); err != nil {
		s.sourceState = before
		return nil, err
	}
	clear(s.copies)
	s.settled = nil
	s.told = ""
	s.record.change(api.Event{}, func(r *api.StandbyRecord) { r.To = to })
	return warnings, s.enforceLocked(ctx)
}

// leaveUnheardLocked leaves word for a standby that does not answer, and frees the Panes that it was taking over.
func (s *source) leaveUnheardLocked(ctx context.Context) ([]api.Warning, error) {
	last := s.Lease.Renew(nil, uptime.Now())
	letter := &api.StandbyRenewRequest{Common: api.Common{Machine: s.To}, Source: s.self(), Seq: last.Seq, Patience: api.MillisOf(last.Patience)}
	if _, err := s.Outbox.Post(api.StandbyRenew.Command, letter); err != nil {
		return nil, err
	}
	for _, pane := range bus.Own[api.PaneRecord](s.Bus) {
		if move := pane.Moved; move != nil && move.TakenOver && move.PaneID == "" {
			if _, _, err := s.Panes.Stay(ctx, pane.ID, move.Handoff, nil); err != nil {
				return nil, err
			}
		}
	}
	clear(s.Stopped)
	return []api.Warning{{Code: "not-told", Message: fmt.Sprintf("%s does not answer, and removes its copies when it does. "+
		"An agent that it has taken over goes on there; look for one with `runpane panes list`", s.nameOf(s.To))}}, nil
}

func (s *source) unpause(ctx context.Context, _ *api.Empty) (*api.StandbyResult, error) {
	// If the standby answers after all, nothing needs to be forced.
	_ = s.sync(ctx)
	var forced bool
	var err error
	s.locked(func() {
		if forced = s.Lease.Paused(uptime.Now()); forced {
			s.Lease.Force()
			err = cmp.Or(s.saveLocked(), s.enforceLocked(ctx))
		}
	})
	if err != nil {
		return nil, err
	}
	s.showPauses(ctx)
	res := s.status(ctx, false)
	if forced {
		res.Warnings = append(res.Warnings, api.Warning{Code: "forced", Message: fmt.Sprintf(
			"if %s has taken these agents over, the ones here are stopped when it answers again, and their files are kept", res.Standby)})
	}
	return res, nil
}

// status says how each copy stands, and asks the standby whether it could start from it.
func (s *source) status(ctx context.Context, brief bool) *api.StandbyResult {
	res := &api.StandbyResult{Outcome: api.Done, Machine: s.Network.Name(), StandbyID: s.standby(), Panes: []api.StandbyPane{}}
	if res.StandbyID != "" {
		res.Standby = s.nameOf(res.StandbyID)
	}
	if brief {
		return res
	}
	unheard := s.sync(ctx)
	var panes []guardedPane
	if res.StandbyID != "" {
		panes = s.guarded()
	}
	var checking errgroup.Group
	checking.SetLimit(atOnce)
	res.Panes = make([]api.StandbyPane, len(panes))
	lacks := make([][]api.Warning, len(panes))
	for i, pane := range panes {
		checking.Go(func() error {
			obstacle := unheard
			if obstacle == nil {
				lacks[i], obstacle = s.checkStart(ctx, res.StandbyID, pane)
			}
			res.Panes[i] = s.row(pane, obstacle)
			return nil
		})
	}
	_ = checking.Wait() // Each row has its own error.
	for _, warning := range slices.Concat(lacks...) {
		if !slices.Contains(res.Warnings, warning) {
			res.Warnings = append(res.Warnings, warning)
		}
	}
	s.addLateWork(ctx, res)
	if slices.ContainsFunc(res.Panes, func(p api.StandbyPane) bool { return p.Cover == api.CoverPaused }) {
		res.Next = "runpane standby unpause"
	}
	return res
}

func (s *source) row(pane guardedPane, obstacle error) api.StandbyPane {
	row := api.StandbyPane{PaneID: pane.ID, Name: pane.Name, CanStart: obstacle == nil}
	if obstacle != nil {
		row.Obstacle = api.AsError(obstacle)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c := cmp.Or(s.copies[pane.ID], new(copyState))
	if c.held != nil {
		row.CopiedAt = c.copiedAt
	}
	if c.err != nil {
		row.Reason = "it could not be copied: " + c.err.Error()
	}
	switch armed := slices.Contains(s.Lease.Armed, pane.ID); {
	case armed && s.Lease.Paused(uptime.Now()):
		row.Cover = api.CoverPaused
		row.Reason = s.nameOf(s.To) + " does not answer, and may have taken it over"
	case !pane.works(armed || c.showsWork()):
		row.Cover = api.CoverResting
	case armed:
		row.Cover = api.CoverOn
	default:
		row.Cover = api.CoverOff
		row.Reason = cmp.Or(s.whyUncoveredLocked(), row.Reason, "its copy is on its way")
	}
	return row
}

// whyUncoveredLocked is empty unless no turn that begins now can be covered.
func (s *source) whyUncoveredLocked() string {
	switch {
	case s.To == "":
		return ""
	case s.cannotFreeze != nil:
		return "the keeper is of an earlier release, and cannot pause agents; `runpane daemon stop --all` replaces it, and ends all terminals"
	case !s.Network.Reachable(s.To):
		return "the standby, " + s.nameOf(s.To) + ", does not answer"
	}
	return ""
}

// warnIfUncovered has the result of a prompt say that its turn would stop with this machine.
func (s *source) warnIfUncovered(_ context.Context, _ api.Request, serve func() (api.Result, error)) (api.Result, error) {
	res, err := serve()
	s.mu.Lock()
	reason := s.whyUncoveredLocked()
	s.mu.Unlock()
	if err != nil || reason == "" {
		return res, err
	}
	warning := api.Warning{Code: api.CoverOff, Message: fmt.Sprintf("for now this turn stops if %s sleeps, since %s", s.Network.Name(), reason)}
	switch res := res.(type) {
	case *api.AgentsSendResult:
		res.Warnings = append(res.Warnings, warning)
	case *api.AgentsStartResult:
		res.Warnings = append(res.Warnings, warning)
	}
	return res, nil
}

// checkStart fails if the standby could not start a Pane's agents. Otherwise it says what they would lack there.
func (s *source) checkStart(ctx context.Context, to string, pane guardedPane) ([]api.Warning, error) {
	repo, err := s.Commits.Source(ctx, pane.WorktreePath)
	if err != nil {
		return nil, err
	}
	req := &api.HandoffCheckRequest{Common: api.Common{Machine: to}, CloneOf: api.CloneOf{Identity: repo.Identity}, Login: true}
	req.Task.Panels = api.ForCheck(s.launches(ctx, pane))
	checked, err := api.HandoffCheck.Call(ctx, s.Caller, req)
	if err != nil {
		return nil, err
	}
	if checked.Repo == nil {
		return nil, api.Errorf(api.CodeNotFound, "%s has no clone of %s yet", s.nameOf(to), repo.Name)
	}
	var lacks []api.Warning
	for _, lack := range checked.Lacks {
		lacks = append(lacks, api.Warning{Code: "lacks", Message: lack})
	}
	return lacks, nil
}
