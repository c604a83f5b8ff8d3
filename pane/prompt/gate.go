package prompt

import (
	"cmp"
	"context"
	"time"

	"panemesh/api"
	"panemesh/pane/panel"
)

const (
	// echoTime is how long keys that somebody typed may take to show as a draft.
	echoTime = 400 * time.Millisecond
	// composerLimit is how long a composer may take to come into view, and pasteLimit a paste to show in it.
	composerLimit = 3 * time.Second
	pasteLimit    = 2 * time.Second
)

// gate says what stands in the way of a prompt: a refusal, or a blocker that may pass by itself.
func gate(s *panel.State, now time.Time) (*api.Blocker, error) {
	rules, unknown := s.Rules(), s.Tracker.Verdict.State == api.Unknown
	switch {
	case s.Asking():
		message, next := cmp.Or(s.Sight.Question, "it shows a dialog"), s.Command("agents answer", "--id ID --choice NUMBER")
		if b := s.Blocker(); b != nil {
			message, next = b.Message, b.SuggestedCommand
		} else if s.Tracker.Pinned != nil {
			next = s.Command("agents clear", "")
		}
		return nil, api.Errorf(api.CodeRefused, "the agent is blocked, and needs `agents answer`, not a prompt; nothing was written. It asks: %s", message).WithNext("%s", next)
	case s.Tracker.HoldsRejected(s.Sight) && s.Tracker.Verdict.State == api.Working:
		return nil, api.Errorf(api.CodeRefused, "the agent's composer holds a prompt that a hook has rejected, and the key that erases it would interrupt the turn; nothing was written").
			WithNext("try again after `runpane agents wait %s`", s.ID)
	case s.HoldsText():
		return nil, api.Errorf(api.CodeRefused, "the agent's composer holds a draft, which is left as it is; nothing was written").
			WithNext("submit it with `%s`, or clear it with `panels input`", s.Command("panels submit-composer", "--yes"))
	case s.Deserted():
		return &api.Blocker{Kind: "composer-unknown", Message: "the agent has left the terminal; nothing was written", SuggestedCommand: s.Command("panels screen", "")}, nil
	case !s.ComposerUsable(now), unknown && !s.Sight.Composer.IsPresent && (rules != nil && len(rules.Rules) > 0 || s.ShowsDialog()):
		return &api.Blocker{Kind: "composer-unknown", Message: "the agent shows no composer, so nothing was written", SuggestedCommand: s.Command("agents status", "")}, nil
	}
	return nil, nil
}

// awaitGate gives keys that were just typed time to show, and an agent that is starting or redrawing time to finish.
func awaitGate(ctx context.Context, p *panel.Panel) (blocker *api.Blocker, refusal error) {
	// Storing a turn that has just ended can take seconds, as with OpenCode. Later, that would use up the time of the next.
	p.Settle()
	var limit time.Duration
	p.With(func(s *panel.State) {
		start := panel.StartLimit
		if s.Sight.Starting || s.AwaitsFirstReport(time.Now()) {
			start = panel.SlowStart
		}
		limit = max(composerLimit, start-time.Since(s.AgentSince))
	})
	_, err := p.Await(ctx, limit, func(s *panel.State, now time.Time) (bool, time.Duration) {
		if s.Ending != nil {
			blocker, refusal = nil, s.Gone()
			return true, 0
		}
		blocker, refusal = gate(s, now)
		if left := echoTime - now.Sub(s.TypedAt); left > 0 {
			refusal = cmp.Or(refusal, error(api.Errorf(api.CodeRefused, "somebody is typing into %s; nothing was written", s.ID).WithNext("try again when they have finished")))
			return false, left
		}
		// The composer of an agent that has just taken a prompt may not have been redrawn yet.
		if refusal != nil && now.Sub(s.InputAt) < pasteLimit && !s.Asking() && s.InputAt.After(s.TypedAt) {
			return false, panel.DrawTime
		}
		if s.Tracker.Failing() {
			return false, panel.DrawTime
		}
		drawn, _ := s.QuestionDrawn(now)
		return blocker == nil && drawn, panel.ProbeEvery
	})
	return blocker, cmp.Or(err, refusal)
}
