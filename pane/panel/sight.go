package panel

import (
	"cmp"
	"context"
	"time"

	"panemesh/agent/catalog"
	"panemesh/agent/tracker"
	"panemesh/api"
	"panemesh/term/screen"
)

// evidence is what has been seen of the agent, and need not outlast the daemon.
type evidence struct {
	Sight       tracker.Sight
	SawComposer bool
	Draft       draft
	composing   composing
	// leftovers says that the screen may show an earlier agent's composer, until the next takes over the terminal.
	leftovers   bool
	absentSince time.Time
	// probeDue says that something has happened since the last probe.
	probeDue bool
	// reportedAt is where the cursor stood at the last status report.
	reportedAt spot
}

const (
	// frameLimit is how long a frame that was announced may take to be drawn.
	frameLimit = 200 * time.Millisecond
	// dialogSilence is how long a screen without a composer must stand still to be taken for a dialog.
	dialogSilence = 2 * time.Second
	// slowDialog is how long an agent that says it is blocked may go on drawing before its screen is taken as it is.
	slowDialog = 5 * time.Second
	// UnreadableStart is how long a program whose readiness cannot be seen is given to start.
	UnreadableStart = 5 * time.Second
)

// Observe reads the screen, unless a frame is half drawn, and lets the tracker decide.
func (s *State) Observe(now time.Time) {
	switch {
	case s.Ending != nil, s.Tracker.Type == "":
	case s.leftovers && (s.AtPrompt() || s.Front.Canonical) && now.Sub(s.AgentSince) < UnreadableStart:
		s.wake(s.AgentSince.Add(UnreadableStart))
	case s.Screen().Modes().Sync && now.Sub(s.OutputAt) < frameLimit:
		s.wake(now.Add(DrawTime))
	default:
		before := s.Sight
		s.Sight = see(s.Rules(), s.Screen(), s.Tracker.Verdict.State == api.Blocked, before, now)
		s.seeUnknownDialog(before, now)
		if s.composerIsEarly(now) {
			s.Sight.Reading = catalog.Reading{State: api.Unknown}
		}
		s.SawComposer = s.SawComposer || s.Sight.Composer.IsPresent
		s.seeComposer()
		if s.Draft != "" && !s.HasComposer() && !s.AtPrompt() {
			s.Sight.Composer.HasUndeliveredText = s.Draft.standsIn(s.Screen().AroundCursor())
		}
	}
	s.Step(now)
}

// loadLimit ends the wait for an agent that always looks as if it were loading, as one without its banner may.
const loadLimit = 30 * time.Second

// SlowStart is how long an agent that loads late may take to do so, on a busy machine.
const SlowStart = time.Minute

// MayBeLoading reports whether the agent has just started, and is one that seems ready before it is.
func (s *State) MayBeLoading(now time.Time) bool {
	rules := s.Rules()
	return rules != nil && rules.LoadsLate() && now.Sub(s.AgentSince) < SlowStart
}

// AwaitsFirstReport reports whether the agent has yet to say that it has loaded. A version that never does is believed late.
func (s *State) AwaitsFirstReport(now time.Time) bool {
	rules := s.Rules()
	return rules != nil && rules.ReportsWhenLoaded && len(s.Tracker.Reports) == 0 && now.Sub(s.AgentSince) < loadLimit
}

// composerIsEarly reports whether the agent has drawn its composer before it can take a prompt.
func (s *State) composerIsEarly(now time.Time) bool {
	if s.SawComposer {
		return false
	}
	if s.Sight.Composer.IsPresent && s.AwaitsFirstReport(now) {
		s.wake(s.AgentSince.Add(loadLimit))
		return true
	}
	if s.Sight.Loading && now.Sub(s.OutputAt) < loadLimit {
		s.wake(s.OutputAt.Add(loadLimit))
		return true
	}
	return s.Sight.BeforeHistory && s.Launched.Resume != ""
}

// see reads a screen by an agent's rules, if it has any, given what it showed before.
func see(rules *catalog.Entry, t *screen.Terminal, blocked bool, before tracker.Sight, now time.Time) tracker.Sight {
	sight := tracker.Sight{Reading: catalog.Reading{State: api.Unknown}, Since: before.Since}
	if rules != nil {
		sight.Reading = rules.Read(t)
		sight.SaysDone = rules.TakesHooks()
	}
	if blocked && sight.State == api.Unknown && !sight.Composer.IsPresent {
		sight.Dialog = tracker.Menu(Texts(t.Screen()))
	}
	if sight.State != before.State || sight.Identity != before.Identity {
		sight.Since = now
	}
	return sight
}

// seeUnknownDialog takes a screen that no rule describes for a dialog, once the composer has gone
// and the agent has fallen silent although it says that it is there and not at work.
func (s *State) seeUnknownDialog(before tracker.Sight, now time.Time) {
	if s.Sight.State != api.Unknown || s.Sight.Composer.IsPresent || !s.SawComposer || !s.HasComposer() ||
		!s.Tracker.ReportsWaiting() || s.Deserted() {
		return
	}
	// A numbered list is answered by its numbers, if the agent itself says that it asks.
	if s.Sight.Choices != nil && s.Tracker.ReportsBlocked() {
		return
	}
	known := before.State == api.Blocked && before.Rule == ""
	if !known && now.Sub(s.OutputAt) < dialogSilence {
		s.wake(s.OutputAt.Add(dialogSilence))
		return
	}
	s.Sight.Reading = s.Rules().ReadAsShown(s.Screen())
	s.Sight.Since = now
	if known && s.Sight.Identity == before.Identity {
		s.Sight.Since = before.Since
	}
}

// HasComposer reports whether the agent's rules say what its composer looks like.
func (s *State) HasComposer() bool {
	rules := s.Rules()
	return rules != nil && rules.Composer != catalog.Pattern{}
}

// ComposerUsable reports whether text would land in a composer. An agent that says
// what it is doing is believed if its composer has never been recognised: its looks may have changed.
func (s *State) ComposerUsable(now time.Time) bool {
	if !s.HasComposer() || s.Sight.Composer.IsPresent {
		return true
	}
	return !s.SawComposer && !s.Rules().LoadsLate() && s.Tracker.Verdict.State != api.Unknown && now.Sub(s.AgentSince) > silentStart &&
		now.Sub(s.Tracker.Verdict.Since) > ReadyQuiet && !s.ShowsDialog()
}

// HoldsText reports whether the composer holds text that has not been submitted.
func (s *State) HoldsText() bool { return s.Sight.Composer.HasUndeliveredText }

// ShowsDialog reports whether a screen that no rule describes looks like a question.
func (s *State) ShowsDialog() bool { return tracker.LooksLikeDialog(Texts(s.Screen().Screen())) }

// Asking reports whether any evidence at all says that a key could be taken for an answer.
func (s *State) Asking() bool {
	return s.Tracker.Verdict.State == api.Blocked || s.Sight.State == api.Blocked || s.Tracker.ReportsBlocked()
}

// Question is what the agent is blocked on, or nil.
func (s *State) Question() *api.Question {
	q := s.Tracker.Question(s.Sight, s.Terminal)
	if q == nil || s.Tracker.IsAsked() {
		return q
	}
	q.TextChoice = s.Sight.Find(func(c catalog.Choice) bool { return c.FreeText }).Number
	// Such a dialog would drop the text, and take the Enter for its first choice.
	isMenu := s.Sight.State == api.Blocked && s.Sight.Selected().Selected
	q.RefusesText = q.TextChoice == 0 && (isMenu || s.HasComposer() && q.Kind == "permission")
	if s.AtPrompt() && s.Reporter != 0 && s.Reporter != s.Published.PID {
		q.Unanswerable = "the program that asks is not in the foreground, so the shell would get the answer"
	}
	return q
}

// Blocker describes the Question, if there is one.
func (s *State) Blocker() *api.Blocker {
	q := s.Question()
	if q == nil {
		return nil
	}
	b := &api.Blocker{Kind: "agent-prompt", Message: cmp.Or(q.Text, "the agent is waiting for an answer"), SuggestedCommand: q.AnswerCommand(s.ID)}
	if q.Kind == tracker.FirstRunDialog {
		b.Kind = q.Kind
	}
	return b
}

// QuestionDrawn is the Condition that a blocked agent has had time to draw its
// choices. Its report of being blocked usually comes first.
func (s *State) QuestionDrawn(now time.Time) (met bool, again time.Duration) {
	limit := time.Second
	switch {
	case s.Tracker.Verdict.State != api.Blocked, s.Tracker.IsAsked(), s.Sight.State == api.Blocked:
		return true, 0
	case !s.HasComposer():
		limit = 4 * DrawTime
	}
	waited := now.Sub(s.Tracker.Verdict.Since)
	if waited < limit {
		return false, limit - waited
	}
	// On a busy machine the agent may still be drawing, or its last output may not have been read yet.
	drawing := s.HasComposer() && waited < slowDialog && (now.Sub(s.heardAt) < 2*DrawTime || s.Computing())
	return !drawing, DrawTime
}

// Question returns what the agent asks, if anything, once it has had time to draw its choices.
func (p *Panel) Question(ctx context.Context) (q *api.Question, err error) {
	p.With(func(s *State) { s.Observe(time.Now()) })
	_, err = p.Await(ctx, slowDialog, func(s *State, now time.Time) (bool, time.Duration) {
		q = s.Question()
		return s.QuestionDrawn(now)
	})
	return q, err
}
