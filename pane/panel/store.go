package panel

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"panemesh/agent/tracker"
	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
	"panemesh/internal/settings"
	"panemesh/term/screen"
)

// stateFile is the content of panels/ID/state.
type stateFile struct {
	stored
	Marks
}

func statePath(dir datadir.Dir, id string) string { return dir.Join("panels", id, "state") }

// Path is that of a file in the panel's private folder.
func (p *Panel) Path(name string) string { return p.host.Dir.Join("panels", p.ID, name) }

// TerminalOf is the keeper's id for the present run of a panel.
func TerminalOf(record api.PanelRecord) string { return fmt.Sprintf("%s-%d", record.ID, record.Run) }

func panelOf(terminal string) string { return terminal[:strings.LastIndexByte(terminal, '-')] }

// New returns a panel that knows nothing yet of its terminal. Run makes it follow that.
func New(host *Host, record api.PanelRecord, program Program) *Panel {
	n := names{ID: record.ID, Terminal: TerminalOf(record)}
	p := &Panel{names: n, host: host, stop: func() {}, caughtUp: make(chan struct{}), writing: make(chan struct{}, 1)}
	p.state = State{
		names:   n,
		stored:  stored{Published: record, Launched: program},
		Console: Console{AID: api.TokenFrom(n.Terminal), StartedAt: time.Now(), reload: p.reloadScreenLocked},
		agents:  host.Agents,
		secretPrompt: func() *regexp.Regexp {
			chosen, _ := settings.Load(host.Dir) // `daemon status` reports a broken file.
			return chosen.Terminals.SecretPrompt.Regexp
		},
	}
	return p
}

// load opens a panel that an earlier daemon started, or that has ended.
func load(ctx context.Context, host *Host, record api.PanelRecord) *Panel {
	var file stateFile
	err := durable.Load(statePath(host.Dir, record.ID), &file)
	p := New(host, record, file.Launched)
	s := &p.state
	rebuilt := err != nil || file.Published.Run != record.Run
	if rebuilt {
		host.Log.Warn("rebuilding a panel's state from its record and its log", "panel", record.ID, "error", err)
		s.Tracker = tracker.Tracker{Record: record.Agent, Changed: record.Changes, Session: file.Tracker.Session}
		if a := record.Agent; a != nil {
			s.Tracker.Identify(a.Type, a.Detection)
			s.Tracker.Name = a.Name
		}
	} else {
		s.stored = file.stored
		s.Marks = file.Marks
		s.Published = record
	}
	if s.AskWaited {
		s.Tracker.Asked = nil
		s.AskWaited = false
	}
	// A viewer that held the input under the last daemon gets time to reconnect.
	if s.Hold != nil && s.Hold.Viewer != "" {
		s.Hold.Until = time.Now().Add(HoldLease)
	}
	if record.Ended != nil {
		s.Ending = record.Ended
		close(p.caughtUp)
		return p
	}
	s.TakenOverAt = s.StartedAt
	p.run(ctx, rebuilt)
	return p
}

// flush stores what must be stored and publishes what has changed. What fails is tried again by the next.
func (p *Panel) flush() error {
	p.flushing.Lock()
	defer p.flushing.Unlock()
	if err := p.storeTurns(); err != nil {
		return err
	}
	p.mu.Lock()
	s := &p.state
	record, changes, ending := s.Published, slices.Clone(s.Tracker.Changes), s.Ending
	if p.removed || !s.mustSave && len(changes) == 0 && (ending == nil || record.Ended != nil) {
		p.mu.Unlock()
		return nil
	}
	data, err := json.Marshal(stateFile{s.stored, s.Marks})
	s.mustSave = false
	p.mu.Unlock()
	if err == nil {
		err = durable.Stage(p.host.Dir).Seal(statePath(p.host.Dir, p.ID), data)
	}
	if err != nil {
		p.With(func(s *State) { s.mustSave = true })
		return err
	}
	for _, change := range changes {
		if change.N > record.Changes {
			record.Agent = change.Record
			record.Changes = change.N
			if err := p.publish(record, change.Event); err != nil {
				return err
			}
		}
	}
	p.With(func(s *State) {
		s.Tracker.Changes = slices.DeleteFunc(s.Tracker.Changes, func(c tracker.Change) bool { return c.N <= record.Changes })
	})
	if ending != nil && record.Ended == nil {
		record.Ended = ending
		return p.publish(record, api.Event{Kind: api.EventPanelExited})
	}
	return nil
}

func (p *Panel) publish(record api.PanelRecord, event api.Event) error {
	err := p.host.Publish(record, event)
	if err == nil {
		p.With(func(s *State) { s.Published = record })
	}
	return err
}

// Settle publishes what a caller is about to be told, so that a list which follows agrees.
func (p *Panel) Settle() {
	_ = p.flush() // tend reports a failure, and tries again.
}

// Amend publishes a change to the parts of the record that users choose, such as its title.
func (p *Panel) Amend(change func(*api.PanelRecord) error) error {
	p.flushing.Lock()
	defer p.flushing.Unlock()
	p.mu.Lock()
	record, removed := p.state.Published, p.removed
	p.mu.Unlock()
	if removed {
		return api.Errorf(api.CodeConflict, "%s was resumed or closed in the meantime", p.ID)
	}
	if err := change(&record); err != nil {
		return err
	}
	return p.publish(record, api.Event{})
}

// ShowPaused publishes that the keeper has frozen the agent for its lease, which blocks it, or has thawed it.
func (p *Panel) ShowPaused(paused bool) error {
	p.flushing.Lock()
	defer p.flushing.Unlock()
	p.mu.Lock()
	record, removed := p.state.Published, p.removed
	p.mu.Unlock()
	if removed {
		return nil
	}
	var event api.Event
	record.PausedAt = time.Time{}
	isWorking := record.Agent != nil && record.Agent.State == api.Working
	switch {
	case paused:
		record.PausedAt = time.Now().UTC()
		event = api.Event{Kind: api.EventAgentBlocked, From: api.Working}
	case isWorking:
		event = api.Event{Kind: api.EventAgentBusy, From: api.Blocked}
	}
	return p.publish(record, event)
}

// A checkpoint spares the next daemon the log. It is worth its cost after this much output, this often.
const (
	checkpointAfter = 256 << 10
	checkpointEvery = 5 * time.Second
)

// checkpoint stores the screen. The state goes first, so that it is never behind.
func (p *Panel) checkpoint() error {
	p.mu.Lock()
	s := &p.state
	if s.emulator == nil || s.Applied == p.checkpointed {
		p.mu.Unlock()
		return nil
	}
	offset := s.Applied
	data, err := s.emulator.MarshalBinary()
	data = binary.BigEndian.AppendUint64(data, uint64(offset))
	data = binary.BigEndian.AppendUint64(data, uint64(max(0, s.OutputAt.UnixMilli())))
	p.checkpointAt = time.Now()
	s.mustSave = true
	p.mu.Unlock()
	if err == nil {
		err = p.flush()
	}
	if err == nil {
		err = durable.Seal(p.Path(p.Terminal+".screen"), data)
	}
	if err == nil {
		p.With(func(*State) { p.checkpointed = offset })
	}
	return err
}

// restoreLocked loads the checkpoint. Without a good one, the screen is rebuilt from the start of the log.
func (p *Panel) restoreLocked() {
	const trailer = 16
	s := &p.state
	options := screen.Options{OSC: s.onOSC, Reply: s.onQuery, Bell: s.onBell, Colors: p.colorsLocked}
	s.emulator = screen.New(Cols, Rows, options)
	s.Applied = 0
	if data, err := durable.Unseal(p.Path(p.Terminal + ".screen")); err == nil && len(data) > trailer {
		body, tail := data[:len(data)-trailer], data[len(data)-trailer:]
		if restored, err := screen.Restore(body, options); err == nil {
			s.emulator = restored
			s.Applied = int64(binary.BigEndian.Uint64(tail))
			if at := binary.BigEndian.Uint64(tail[8:]); at > 0 {
				s.OutputAt = time.UnixMilli(int64(at))
			}
		}
	}
	p.checkpointed = s.Applied
}

// reloadScreenLocked brings back the screen of an ended panel for a while.
func (p *Panel) reloadScreenLocked() {
	p.restoreLocked()
	p.readDisk(context.Background(), p.state.apply)
	p.releaseScreenLater()
}

func (p *Panel) releaseScreenLater() {
	time.AfterFunc(time.Minute, func() { p.With(func(s *State) { s.emulator = nil }) })
}
