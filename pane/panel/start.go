package panel

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"panemesh/agent/catalog"
	"panemesh/agent/tracker"
	"panemesh/api"
	"panemesh/bus"
	"panemesh/internal/durable"
	"panemesh/term/keeper"
)

// Start describes a new panel.
type Start struct {
	ID, PaneID string
	Program    Program
	// Prompt is the first prompt, and Turn the id of its turn.
	Prompt, Turn string
	// History is a file whose end the terminal shows before the program starts.
	History string
	// Unsent follows the first prompt.
	Unsent api.Unsent
}

// Start starts a panel, or returns the one of that id if an earlier attempt got so far.
func (s *Set) Start(ctx context.Context, start Start) (*Panel, error) {
	record := api.PanelRecord{ID: start.ID, PaneID: start.PaneID, CreatedAt: time.Now().UTC(), Run: 1}
	start.Program = s.inPane(start.PaneID, start.Program)
	l, err := s.plan(ctx, start.Program, start.Prompt, TerminalOf(record))
	if err != nil {
		return nil, err
	}
	if _, isRetry := bus.Get[api.PanelRecord](s.Bus, s.Bus.MachineID(), start.ID); !isRetry {
		s.beforeLaunch(ctx, l, start.PaneID, start.ID)
	}
	s.starting.Lock()
	defer s.starting.Unlock()
	if p, err := s.Get(ctx, start.ID); !api.Is(err, api.CodeNotFound) {
		return p, err
	}
	record.Title = l.Title
	l.history = start.History
	if start.Unsent.Queued != nil || start.Unsent.Draft != "" {
		l.owed = &Owed{Unsent: start.Unsent, Seed: start.ID}
	}
	for _, other := range bus.Own[api.PanelRecord](s.Bus) {
		if other.PaneID == start.PaneID {
			record.Position = max(record.Position, other.Position+1)
		}
	}
	p, err := s.spawn(ctx, New(&s.host, record, start.Program), l, start.Turn)
	if err != nil {
		os.RemoveAll(s.Dir.Join("panels", start.ID))
	}
	return p, err
}

// spawn starts one run of a panel, with starting held.
func (s *Set) spawn(ctx context.Context, p *Panel, l Launch, turn string) (*Panel, error) {
	state := &p.state
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	if !isDir(state.Launched.Dir) {
		return nil, api.Errorf(api.CodeNotFound, "the folder %s is gone, so nothing can be started in it", state.Launched.Dir)
	}
	if err := s.integrate(p, &l); err != nil {
		return nil, err
	}
	if l.history != "" {
		l.argv = append([]string{"/bin/sh", "-c", `tail -n 2000 "$0"; exec "$@"`, l.history}, l.argv...)
	}
	state.Welcome(l, turn, time.Now())
	state.Owed = l.owed
	state.Published.Command = l.Command
	state.Published.Agent = state.Tracker.Record
	state.Published.Changes = state.Tracker.Changed
	state.Tracker.Changes = nil
	if err := durable.Stage(s.Dir).Save(statePath(s.Dir, p.ID), state.stored); err != nil {
		return nil, err
	}
	info, err := s.Keeper.Spawn(ctx, keeper.Spec{
		ID: p.Terminal, Argv: l.argv, Dir: state.Launched.workDir(), Env: s.environment(l, state.Launched, state.Published), Cols: Cols, Rows: Rows,
	})
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", l.Title, err)
	}
	state.Published.PID = info.PID
	s.mu.Lock()
	err = s.Bus.Put(state.Published, api.Event{})
	if err == nil {
		s.panels[p.ID] = p
		p.run(s.ctx, false)
	}
	s.mu.Unlock()
	if err != nil {
		return nil, errors.Join(err, s.Keeper.Kill(ctx, p.Terminal, api.EndClosed), s.Keeper.Remove(ctx, p.Terminal))
	}
	<-p.caughtUp
	return p, nil
}

// AwaitStart returns once a panel that is being started has its record. Its program
// runs a moment before that, and may at once send a command that names the panel.
func (s *Set) AwaitStart(id string) {
	if id != "" && !s.runs(id) {
		s.starting.Lock()
		defer s.starting.Unlock()
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Resume starts an ended panel again. It returns the conversation that its agent goes back into, if any.
func (s *Set) Resume(ctx context.Context, old *Panel) (p *Panel, conversation string, err error) {
	s.starting.Lock()
	defer s.starting.Unlock()
	if old, err = s.Get(ctx, old.ID); err != nil {
		return nil, "", err
	}
	if old.Record().Ended == nil {
		return nil, "", api.Errorf(api.CodeConflict, "%s is still running", old.ID).WithNext("%s", old.Command("panels screen", ""))
	}
	// What a dead keeper left running would otherwise work beside its successor.
	if err := old.End(ctx, api.EndClosed); err != nil {
		return nil, "", err
	}
	saved, prompt, turn := old.successor(ctx)
	l, err := s.plan(ctx, s.inPane(saved.Published.PaneID, saved.Launched), prompt, TerminalOf(saved.Published))
	if err != nil {
		return nil, "", err
	}
	old.retire()
	p = New(&s.host, saved.Published, saved.Launched)
	p.state.Tracker = saved.Tracker
	if _, err := s.spawn(ctx, p, l, turn); err != nil {
		old.With(func(state *State) {
			old.removed = false
			state.mustSave = true
		})
		return nil, "", errors.Join(err, old.flush())
	}
	return p, saved.Launched.Resume, nil
}

// Sequel is what the panel would run if it were resumed.
func (p *Panel) Sequel(ctx context.Context) Program {
	next, _, _ := p.successor(ctx)
	return next.Launched
}

// KnownSequel is Sequel without a search for the conversation. It also returns the id that the agent has given that, if any.
func (p *Panel) KnownSequel() (program Program, session string) {
	p.With(func(s *State) { session = s.Tracker.Session })
	next, _, _ := p.successorIn(session)
	return next.Launched, session
}

// successor is the state in which the panel's next run begins, with the first prompt if that is still owed.
func (p *Panel) successor(ctx context.Context) (next stored, prompt, turn string) {
	session, _ := p.Conversation(ctx)
	return p.successorIn(session)
}

func (p *Panel) successorIn(session string) (next stored, prompt, turn string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.state
	t, rules := &s.Tracker, s.Rules()
	next = stored{Published: s.record(), Launched: s.Launched, Tracker: tracker.Tracker{Changed: t.Changed, Seq: t.Seq}}
	next.Published.Run++
	next.Published.Ended = nil
	next.Published.PID = 0
	next.Published.PausedAt = time.Time{}
	next.Published.Activity = api.Activity{}
	program := &next.Launched
	program.Resume = ""
	switch {
	case s.Guest != nil && program.Tool.Command == "":
		program.Tool, program.WorkDir = s.Guest.Tool, s.AgentDir
	case program.Tool == (api.Tool{Title: program.Tool.Title}) && session != "" && rules != nil && rules.Resumes():
		// It was started by hand, in the panel's shell.
		program.Tool.Agent, program.WorkDir = t.Type, s.AgentDir
		program.HandArgs = s.AgentArgs
	case rules != nil && startsOnly(program.Tool, rules, s.AgentArgs):
		program.Tool = api.Tool{Title: program.Tool.Title, Agent: rules.Name}
		program.HandArgs = s.AgentArgs
	}
	if !isDir(program.WorkDir) {
		program.WorkDir = ""
	}
	if program.isAgent() && (program.Tool.ACP != "" || rules != nil && rules.Resumes()) && session != "" {
		program.Resume, next.Tracker.LastMessage = session, t.LastMessage
	}
	if program.Tool != (api.Tool{Title: program.Tool.Title}) {
		next.Tracker.Name = t.Name
	}
	if f := s.First; f != nil && f.Text != "" && program.Resume == "" {
		prompt, turn = f.Text, f.Turn
	}
	return next, prompt, turn
}

// startsOnly reports whether a tool is a command such as `claude`, which has nothing but an agent's
// program and its rules. It can then be started as that agent with no loss, and so in its conversation.
func startsOnly(tool api.Tool, agent *catalog.Entry, ruleArgs []string) bool {
	words := strings.Fields(tool.Command)
	if len(words) == 0 || tool.Agent+tool.AgentType != "" {
		return false
	}
	return slices.Contains(agent.Programs, words[0]) && slices.Equal(words[1:], ruleArgs)
}
