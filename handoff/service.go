// Package handoff moves a task to another agent or machine: its note, its work and
// its conversation. The source drives each handoff as stored steps under one id, and
// the destination starts it at most once, so a crash on either side ends with the
// task in exactly one place.
package handoff

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/bus/outbox"
	"panemesh/handoff/commits"
	"panemesh/handoff/destination"
	"panemesh/pane"
	"panemesh/pane/worktree"
)

// Config is what the Service works with.
type Config struct {
	Panes   *pane.Service
	Commits *commits.Service
	Outbox  *outbox.Outbox
	Caller  api.Caller
	// Host describes this machine.
	Host func() api.MachineInfo
}

// Service is both ends of a handoff.
type Service struct {
	Config
	bus      *bus.Bus
	machines api.Directory
	// life ends with Run.
	life context.Context
	stop context.CancelFunc

	mu sync.Mutex
	// tasks are this machine's handoffs that are not over.
	tasks map[string]*task
	// wake tells Run of a new one.
	wake chan struct{}
	// busy has a channel, closed at its end, for each piece of work that must not overlap with its like.
	busy map[string]chan struct{}
}

// Open loads the handoffs that the last daemon left. Run takes them up.
func Open(c Config) *Service {
	s := &Service{
		Config: c, bus: c.Panes.Bus, machines: c.Panes.Roster.Machines,
		tasks: map[string]*task{}, wake: make(chan struct{}, 1), busy: map[string]chan struct{}{},
	}
	s.life, s.stop = context.WithCancel(context.Background())
	s.loadJobs()
	return s
}

// Register adds the handlers.
func (s *Service) Register(h api.Handlers) {
	api.HandOff.ServeStream(h, s.handOff)
	api.HandoffList.Serve(h, s.list)
	api.HandoffStatus.Serve(h, s.status)
	api.HandoffCancel.Serve(h, s.cancel)
	api.HandoffStart.ServeStream(h, s.start)
	api.HandoffCheck.Serve(h, s.check)
	api.HandoffArrive.Serve(h, s.arrive)
	api.HandoffWithdraw.Serve(h, s.withdraw)
}

func (s *Service) git(ctx context.Context) worktree.Git {
	return worktree.Git{Env: s.Panes.Login.Env(ctx)}
}

func (s *Service) path(parts ...string) string {
	return s.Panes.Dir.Join(append([]string{"moves"}, parts...)...)
}

func (s *Service) nameOf(machineID string) string { return s.machines.Locate(machineID).Machine }

// exclusive waits until nobody else works under a name.
func (s *Service) exclusive(ctx context.Context, name string) (release func(), err error) {
	for {
		s.mu.Lock()
		done, taken := s.busy[name]
		if !taken {
			done = make(chan struct{})
			s.busy[name] = done
		}
		s.mu.Unlock()
		if !taken {
			return func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				delete(s.busy, name)
				close(done)
			}, nil
		}
		select {
		case <-done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// handOff reads the request's names, and has the owner of each task hand it off.
func (s *Service) handOff(ctx context.Context, req *api.HandoffRequest, streams api.IO) (*api.HandoffResult, error) {
	start := api.HandoffStartRequest{Template: req.Template, Preview: api.Preview{DryRun: req.IsDryRun()}}
	start.OpID = "handoff-" + api.TokenFrom(cmp.Or(req.OpID, api.NewOpID())) + api.TokenFrom("/"+req.OpID)
	var err error
	if start.HandoffOrder, err = s.order(req); err != nil {
		return nil, err
	}
	if req.Several() {
		return s.handOffAll(ctx, req, start, streams)
	}
	if req.Pane != "" {
		held, err := s.Panes.Roster.Pane(api.Common{}, req.Pane)
		if err != nil {
			return nil, err
		}
		start.Machine, start.PaneID = held.Origin, held.Value.ID
	} else if start.Dir = req.From.Dir; start.Dir == "" && !req.Template {
		return nil, api.Errorf(api.CodeInvalid, "there is no checkout to hand off").WithNext("run it in one, or name a Pane with --pane")
	}
	return api.HandoffStart.Open(ctx, s.Caller, &start, streams)
}

func (s *Service) order(req *api.HandoffRequest) (o api.HandoffOrder, err error) {
	o = api.HandoffOrder{
		Mode: api.HandoffByNote, To: s.bus.MachineID(), Repo: req.Repo, Note: req.Note, NoteFile: req.NoteFile,
		Push: req.Push, WhenOnline: req.WhenOnline, ReportTo: req.From.PanelID,
	}
	if req.Live {
		o.Mode, o.ReportTo = api.HandoffLive, ""
	} else if req.Carry {
		o.Mode = api.HandoffCarry
	}
	if req.Template {
		return o, nil
	}
	words, err := destination.Parse(strings.Join(req.Destination, " "), func(word string) bool {
		return slices.ContainsFunc(s.machines.Machines(), func(id string) bool { return strings.EqualFold(s.nameOf(id), word) })
	})
	if err != nil {
		return o, err
	}
	machine, tool, err := words.Overlay(req)
	if o.Tool = tool; err == nil && machine != "" {
		o.To, err = s.machines.Resolve(machine)
	}
	if err == nil && req.Note+req.NoteFile == "" && !req.Live && !req.DryRun {
		err = api.Errorf(api.CodeInvalid, "handoff needs --note-file").WithNext("runpane handoff --template > ~/note.md")
	}
	return o, err
}

// atOnce bounds the handoffs of a group that are under way together.
const atOnce = 4

func (s *Service) handOffAll(ctx context.Context, req *api.HandoffRequest, start api.HandoffStartRequest, streams api.IO) (*api.HandoffResult, error) {
	panes, err := s.group(req, start)
	if err != nil {
		return nil, err
	}
	var telling sync.Mutex
	if tell := streams.Item; tell != nil {
		streams.Item = func(item json.RawMessage) error {
			telling.Lock()
			defer telling.Unlock()
			return tell(item)
		}
	}
	group := &api.HandoffGroup{Items: make([]api.Handoff, len(panes)), Staying: []string{}}
	// The caller may be one of the agents that are about to be stopped, and the rest must still go.
	slots := make(chan struct{}, atOnce)
	var all sync.WaitGroup
	for i, held := range panes {
		one := start
		one.Machine, one.PaneID, one.OpID = held.Origin, held.Value.ID, start.OpID+"/"+held.Value.ID
		all.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			if res, err := api.HandoffStart.Open(s.life, s.Caller, &one, streams); err == nil {
				group.Items[i] = *res.Handoff
			} else {
				group.Items[i] = s.unfinished(held, &one, err)
			}
		})
	}
	all.Wait()
	reached := func(h api.Handoff) bool { return h.Error == nil || h.Error.Code != api.CodeUnreachable }
	if len(panes) > 0 && !slices.ContainsFunc(group.Items, reached) {
		return nil, group.Items[0].Error
	}
	res := &api.HandoffResult{Outcome: api.Done, DryRun: req.DryRun, HandoffGroup: group}
	group.LidCanClose = !req.DryRun
	for _, item := range group.Items {
		res.OK = res.OK && item.Fine()
		group.LidCanClose = group.LidCanClose && item.Fine() && item.State == api.HandoffDone
	}
	for _, panel := range bus.Own[api.PanelRecord](s.bus) {
		selected := slices.ContainsFunc(panes, func(p bus.Held[api.PaneRecord]) bool { return p.Value.ID == panel.PaneID })
		if panel.Ended == nil && (panel.Agent != nil && !selected || panel.Agent == nil && panel.Command != "") {
			pane, _ := s.Panes.Pane(panel.PaneID)
			group.Staying = append(group.Staying, panel.Title+" in "+pane.Name)
		}
	}
	return res, nil
}

// unfinished describes an item of a group that gave an error.
func (s *Service) unfinished(held bus.Held[api.PaneRecord], start *api.HandoffStartRequest, err error) api.Handoff {
	if h, ok := bus.Get[api.Handoff](s.bus, held.Origin, idOf(held.Origin, start.OpID)); ok && h.Value.State == api.HandoffUnknown {
		h.Value.Error = api.AsError(err)
		return h.Value
	}
	return api.Handoff{
		Mode: api.HandoffLive, State: api.HandoffFailed, Warnings: []string{}, Arrival: api.Arrival{Error: api.AsError(err)},
		Source:      api.HandoffSource{Machine: s.nameOf(held.Origin), Name: held.Value.Name, PaneID: held.Value.ID, Path: held.Value.WorktreePath},
		Destination: api.HandoffDestination{Name: s.nameOf(start.To)},
	}
}

// group returns the Panes of --all or --session: those with a worktree in which an
// agent runs, or ran until a handoff that is not over, or this very request, stopped it.
func (s *Service) group(req *api.HandoffRequest, start api.HandoffStartRequest) (panes []bus.Held[api.PaneRecord], err error) {
	var session string
	if req.Session != "" {
		if session, err = s.Panes.Roster.SessionID(api.Common{}, req.Session); err != nil {
			return nil, err
		}
	} else if start.To == s.bus.MachineID() {
		return nil, api.Errorf(api.CodeInvalid, "--all moves this machine's Panes, so it needs another machine").WithNext("runpane workspace list")
	}
	for _, held := range bus.All[api.PaneRecord](s.bus) {
		pane := held.Value
		if held.Origin == start.To || pane.RepoID == 0 || req.All && held.Origin != s.bus.MachineID() || !req.All && s.sessionOf(pane.ID) != session {
			continue
		}
		runs := slices.ContainsFunc(s.Panes.Roster.Panels(pane.ID), func(p bus.Held[api.PanelRecord]) bool {
			return p.Value.Agent != nil && p.Value.Ended == nil
		})
		if runs || pane.Moved != nil && (pane.Moved.PaneID == "" || pane.Moved.Handoff == idOf(held.Origin, start.OpID+"/"+pane.ID)) {
			panes = append(panes, held)
		}
	}
	return panes, nil
}

func (s *Service) sessionOf(paneID string) string {
	session, _ := s.Panes.Roster.SessionOf(paneID)
	return session.ID
}
