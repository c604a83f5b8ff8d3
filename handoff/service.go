// Package handoff is the protocol that moves a Task to another agent or machine. The source
// drives each handoff as stored steps under one id, and the destination plants it at most
// once, so a crash on either side ends with the task in exactly one place.
package handoff

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"panemesh/agent/catalog"
	"panemesh/api"
	"panemesh/bus"
	"panemesh/bus/outbox"
	"panemesh/handoff/commits"
	"panemesh/handoff/destination"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
	"panemesh/internal/slots"
	"panemesh/pane"
	"panemesh/pane/panel"
	"panemesh/pane/roster"
	"panemesh/pane/worktree"
)

// Panes is what a handoff needs of the owner of this machine's Panes.
type Panes interface {
	Pane(selector string) (api.PaneRecord, error)
	Panel(context.Context, api.Target) (*panel.Panel, error)
	Git(context.Context) worktree.Git
	Checkout(ctx context.Context, pane api.PaneRecord) (worktree.Checkout, error)
	Agent(name string) (*catalog.Entry, error)
	Program(ctx context.Context, agent string) (*catalog.Entry, string, error)
	CheckTool(ctx context.Context, tool api.Tool, dir string) (panel.Launch, error)
	RunningAgents(paneID string) []api.PanelRecord
	WorkerIn(panelID string) (api.WorkerRecord, bool)

	// At the source:
	CheckLeaving(ctx context.Context, paneID string) error
	Launches(context.Context, api.PaneRecord) []api.Launch
	Plainly(api.Launch) api.Launch
	Equip(context.Context, api.PaneRecord, api.Launch) api.Launch
	Capture(ctx context.Context, paneID, dir string) (api.Task, error)
	Leave(ctx context.Context, paneID string, move api.Move, panels []api.Launch) error
	Moved(ctx context.Context, paneID string, move api.Move, snapshot string) error
	Stay(ctx context.Context, paneID, handoff string, panels []api.Launch) ([]api.Launch, []string, error)

	// At the destination:
	LeftWith(paneID string) string
	Lacks(ctx context.Context, repo string, task api.Task) ([]string, error)
	Plant(context.Context, pane.Order) (*pane.Planted, error)
	Unplant(ctx context.Context, seed string, panels int) (string, error)
}

// Config is what the Service works with.
type Config struct {
	Dir     datadir.Dir
	Bus     *bus.Bus
	Roster  *roster.Roster
	Machine func() string
	Log     *slog.Logger
	Panes   Panes
	Commits *commits.Service
	Outbox  *outbox.Outbox
	Caller  api.Caller
	Hosts   api.Hosts
	// Host describes this machine.
	Host func() api.MachineInfo
	// Uncover keeps the standby from taking a Pane over, until resume is called. That is needed also after a failure.
	Uncover func(ctx context.Context, paneID string) (resume func(), err error)
}

// Service is both ends of a handoff.
type Service struct {
	Config
	// life ends with Run.
	life context.Context
	stop context.CancelFunc

	mu sync.Mutex
	// tasks are this machine's handoffs that are not over.
	tasks map[string]*task
	// wake tells Run of a new one.
	wake chan struct{}

	// busy lets one caller at a time begin a handoff of a checkout, by path, or act on an arrival, by key.
	busy slots.Slots
	// stopping has a turn for each destination; see takeTurn.
	stopping slots.Slots
}

// Open loads the handoffs that the last daemon left. Run takes them up.
func Open(c Config) *Service {
	s := &Service{Config: c, tasks: map[string]*task{}, wake: make(chan struct{}, 1)}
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
	api.HandoffArrive.ServeStream(h, s.arrive)
	api.HandoffWithdraw.Serve(h, s.withdraw)
}

func (s *Service) jobs() durable.Folder[job] { return durable.Folder[job](s.Dir.Join("moves", "jobs")) }

// arrivals are kept for good, since a source may sleep for any time.
func (s *Service) arrivals() durable.Folder[arrival] {
	return durable.Folder[arrival](s.Dir.Join("moves", "arrivals"))
}

// inbox holds the conversations that have been sent, as plain files.
func (s *Service) inbox() durable.Folder[[]byte] {
	return durable.Folder[[]byte](s.Dir.Join("moves", "inbox"))
}

func (s *Service) nameOf(machineID string) string { return s.Roster.Machines.Locate(machineID).Machine }

// handOff reads the request's names, and has the owner of each task hand it off.
func (s *Service) handOff(ctx context.Context, req *api.HandoffRequest, streams api.IO) (*api.HandoffResult, error) {
	start := api.HandoffStartRequest{Template: req.Template, Preview: api.Preview{DryRun: req.IsDryRun()}}
	start.OpID = api.StepOpID(req.OpID, "start")
	var err error
	if start.HandoffOrder, err = s.order(req); err != nil {
		return nil, err
	}
	if req.Several() {
		return s.handOffAll(ctx, req, start, streams)
	}
	if req.Pane != "" {
		held, err := s.Roster.Pane(api.Common{}, req.Pane)
		if err != nil {
			return nil, err
		}
		start.Machine, start.PaneID = held.Origin, held.Value.ID
	} else if start.Dir = req.From.Dir; start.Dir == "" && !req.Template {
		return nil, api.Errorf(api.CodeInvalid, "there is no checkout to hand off").WithNext("run it in one, or name a Pane with --pane")
	}
	return s.startAt(ctx, &start, req.Accept, streams)
}

func (s *Service) order(req *api.HandoffRequest) (o api.HandoffOrder, err error) {
	o = api.HandoffOrder{
		Mode: api.HandoffByNote, To: s.Bus.MachineID(), Repo: req.Repo, Note: req.Note, NoteFile: req.NoteFile,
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
	words, err := destination.Parse(strings.Join(req.Destination, " "), s.Machine(), func(word string) bool {
		return slices.ContainsFunc(s.Roster.Machines.Machines(), func(id string) bool { return strings.EqualFold(s.nameOf(id), word) })
	})
	if err != nil {
		return o, err
	}
	machine, tool, err := words.Overlay(req)
	if o.Tool = tool; err == nil && machine != "" {
		o.To, err = s.Roster.Machines.Resolve(machine)
	}
	if named := words.Machine(s.Machine()); err == nil && named != "" && req.Machine != "" {
		if id, _ := s.Roster.Machines.Resolve(named); id != o.To {
			err = api.Errorf(api.CodeInvalid, "the destination says %s, and --machine says %s", named, req.Machine).WithNext("leave out one of the two")
		}
	}
	if err == nil && req.Note+req.NoteFile == "" && !req.Live && !req.DryRun {
		err = api.Errorf(api.CodeInvalid, "handoff needs --note-file").WithNext("runpane handoff --template > ~/note.md")
	}
	return o, err
}

func (s *Service) sessionOf(paneID string) string {
	session, _ := s.Roster.SessionOf(paneID)
	return session.ID
}
