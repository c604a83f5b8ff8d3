package panel

import (
	"context"
	"slices"
	"strings"
	"time"

	"panemesh/agent/tracker"
	"panemesh/agent/transcript"
	"panemesh/api"
)

// Witness hears where the turns of this machine's agents begin and end.
type Witness interface {
	// Prompting is called before an agent gets what may begin a turn, which waits for it.
	Prompting(context.Context, Prompting)
	// Saw is given each record of a panel as it is published. It must not wait.
	Saw(api.PanelRecord)
}

// Prompting is a prompt that its agent does not have yet.
type Prompting struct {
	PaneID, PanelID string
	// Typed says that it is only an Enter, which may submit nothing, and whose Text is what the screen shows.
	Typed bool
	Text  func() string
	// AtWork reports whether the agent may be writing files already.
	AtWork func() bool
}

// AtWork reports whether the agent is in a turn, or has a prompt that may have begun one.
func (s *State) AtWork() bool {
	t := &s.Tracker
	if s.Ending != nil || t.Record == nil {
		return false
	}
	return t.Record.State == api.Working || t.Verdict.State == api.Working || t.Verdict.State == api.Blocked ||
		slices.ContainsFunc(t.Open, func(turn *tracker.Turn) bool { return turn.Stage != tracker.Staged })
}

// AtWork is that of the State.
func (p *Panel) AtWork() (atWork bool) {
	p.With(func(s *State) { atWork = s.AtWork() })
	return atWork
}

// BeforePrompt tells the Witness of a prompt. It may take two seconds, so the caller must look at the screen again.
// The caller has settled the panel, so that the Witness has seen the end of the last turn.
func (p *Panel) BeforePrompt(ctx context.Context, text string) {
	p.witness(ctx, Prompting{Text: func() string { return text }})
}

// BeforeEnter is BeforePrompt for the key that submits the composer. It does nothing unless an agent waits for a prompt.
// It settles nothing, since that can take longer than a key may wait.
func (p *Panel) BeforeEnter(ctx context.Context) {
	waits := false
	p.With(func(s *State) {
		waits = s.Tracker.Type != "" && !s.Finished && !s.AtWork() && !s.Asking()
		// The last reading may be of a frame that was half drawn.
		if waits && s.HasComposer() && !s.Sight.Composer.IsPresent {
			waits = s.Rules().Read(s.Screen()).Composer.IsPresent
		}
	})
	if waits {
		p.witness(ctx, Prompting{Typed: true, Text: p.composerText})
	}
}

func (p *Panel) composerText() (text string) {
	p.With(func(s *State) {
		if !s.HasComposer() {
			text, _ = s.Screen().AroundCursor()
			return
		}
		text = s.Rules().Read(s.Screen()).Composer.Text
	})
	return strings.TrimSpace(text)
}

func (p *Panel) witness(ctx context.Context, prompt Prompting) {
	if p.host.Witness == nil {
		return
	}
	prompt.PaneID = p.Record().PaneID
	prompt.PanelID = p.ID
	prompt.AtWork = p.AtWork
	p.host.Witness.Prompting(ctx, prompt)
}

// beforeLaunch tells the Witness of a prompt that an agent is about to get as an argument.
func (s *Set) beforeLaunch(ctx context.Context, l Launch, paneID, panelID string) {
	if s.Witness != nil && l.promptInArgv {
		s.Witness.Prompting(ctx, Prompting{
			PaneID: paneID, PanelID: panelID, Text: func() string { return l.Prompt }, AtWork: func() bool { return false },
		})
	}
}

func (s *Set) publish(record api.PanelRecord, event api.Event) error {
	err := s.Bus.Put(record, event)
	if err == nil && s.Witness != nil {
		s.Witness.Saw(record)
	}
	return err
}

// PromptsSince reads the prompts that the agent has saved since a time, unless that takes a run of its program.
func (p *Panel) PromptsSince(ctx context.Context, since time.Time) []string {
	format := p.transcriptQuery().format
	if transcript.Exported(format) {
		return nil
	}
	_, path := p.Conversation(ctx)
	return transcript.PromptsSince(format, path, since)
}
