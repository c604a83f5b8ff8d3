package prompt

import (
	"cmp"
	"context"
	"strings"
	"time"

	"panemesh/agent/tracker"
	"panemesh/api"
	"panemesh/pane/panel"
)

// autoKey stands for the key that suits the agent at the moment that it is pressed.
const autoKey = "auto"

const codexCtrlEnter = "\x1b[13;5u\r"

var (
	strategyKeys  = map[string]string{"auto": autoKey, "enter": "\r", "tab": "\t", "codex-ctrl-enter": codexCtrlEnter}
	sequenceNames = map[string]string{"\t": "tab", codexCtrlEnter: "codex-ctrl-enter-cr"}
)

func sequenceOf(key string) string { return cmp.Or(sequenceNames[key], "enter-cr") }

const (
	// pressAgain is how long text may stay in the composer before its Enter counts as dropped.
	pressAgain = 2 * time.Second
	maxPresses = 3
	// signLimit is how long an agent is given to show that it has a prompt.
	signLimit = 6 * time.Second
	// betterSign is how long a hook or a report is waited for once the composer has emptied.
	betterSign = 300 * time.Millisecond
)

// confirm presses the submit key, if one is given, and waits for evidence on the turn.
func (d *delivery) confirm(ctx context.Context, key string) (err error) {
	held := true
	for presses := 0; held && d.mayPress(presses) && (key != "" || presses == 0); presses++ {
		if key != "" {
			err = d.press(ctx, key, presses == 0)
		}
		if err == nil {
			held, err = d.awaitSign(ctx)
		}
		if err != nil {
			return err
		}
	}
	d.p.With(func(s *panel.State) {
		if turn, open := s.Tracker.Turn(d.turn); open && held {
			s.Tracker.Abandon(turn, api.DeliveryInComposer)
			s.Step(time.Now())
		}
		s.Save()
	})
	d.p.EraseRejected(ctx)
	d.p.Settle()
	turn, _ := findTurn(d.p, d.turn)
	outcome := turn.Delivered()
	d.conclude(turn.ID, outcome)
	switch {
	case outcome.State == api.DeliveryInComposer:
		d.sent.NextCommand = d.p.Command("panels submit-composer", "--yes")
	case !d.ok:
		d.sent.NextCommand = d.p.Command("panels screen", "")
	case turn.ID != "":
		d.sent.NextCommand = "runpane agents wait --turn " + turn.ID
	}
	if !d.ok {
		d.result.Blocked = &api.Blocker{Kind: "submission_unverified", Message: "the prompt was " + outcome.Message, SuggestedCommand: d.sent.NextCommand}
	}
	return nil
}

// mayPress reports whether Enter is worth another try. An agent that loads for longer than it is waited for may show a paste, and ignore Enter.
func (d *delivery) mayPress(presses int) (may bool) {
	d.p.With(func(s *panel.State) { may = presses < maxPresses || s.MayBeLoading(time.Now()) && !s.Asking() })
	return may
}

// press presses the submit key, if that is safe after one more look.
func (d *delivery) press(ctx context.Context, key string, first bool) error {
	_ = d.p.Look(ctx) // The write reports an end.
	d.p.With(func(s *panel.State) { key = submitKey(s, d.turn, key, first) })
	if key == "" {
		return nil
	}
	return d.writeKey(ctx, key)
}

func (d *delivery) writeKey(ctx context.Context, key string) error {
	d.result.SequenceName = sequenceOf(key)
	d.wrote(len(key))
	return d.p.Write(ctx, key)
}

// submitKey returns the key to press now, or none if the agent has the prompt or would take the key for something else.
func submitKey(s *panel.State, id, key string, first bool) string {
	now := time.Now()
	s.Draft = ""
	s.Observe(now)
	turn, open := s.Tracker.Turn(id)
	if !open || turn.Heard {
		return ""
	}
	// If the agent has left, the paste may be on the shell's command line.
	if s.Asking() || s.Deserted() {
		// It was never submitted, so the work that follows the dialog must not pass for its turn.
		if first && s.Asking() {
			s.Tracker.Abandon(turn, api.DeliveryInComposer)
			s.Step(now)
		}
		return ""
	}
	if other := s.Sight.Completion; turn.Verb != "" && other != "" && !strings.EqualFold(other, turn.Verb) {
		s.Reject(turn, "the agent has no command "+turn.Verb+"; Enter would have run "+other, now)
		return ""
	}
	// Work that began before this key, on a prompt in the queue or on somebody else's, is no sign of this one.
	busy := s.Tracker.Verdict.State == api.Working
	*turn = tracker.Turn{ID: id, Digest: turn.Digest, Command: turn.Command, Verb: turn.Verb, Stage: tracker.Sent, At: now, Begun: now, Behind: busy}
	turn.OtherShells = s.Sight.Shells.Count
	switch rules := s.Rules(); {
	case key != autoKey:
		return key
	case rules == nil:
		return "\r"
	case busy:
		return rules.BusySubmitKey
	default:
		return rules.SubmitKey
	}
}

// awaitSign waits for the agent to show that it has the prompt. It reports whether the composer holds it still.
func (d *delivery) awaitSign(ctx context.Context) (held bool, err error) {
	began := time.Now()
	var emptied time.Time
	_, err = d.p.Await(ctx, tracker.ComputeLimit, func(s *panel.State, now time.Time) (bool, time.Duration) {
		turn, open := s.Tracker.Turn(d.turn)
		awaited := open && turn.Delivery == ""
		held = awaited && s.HoldsText()
		switch {
		case !awaited:
			return true, 0
		case held:
			d.shown = true
			emptied = time.Time{}
			over, again := restsAfter(s, pressAgain-now.Sub(began))
			if over && rejectCommand(s, turn, now) {
				held = false
			}
			return over, again
		case !d.shown, !s.Sight.Composer.IsPresent && !turn.Command:
			return restsAfter(s, signLimit-now.Sub(began))
		}
		emptied = cmp.Or(emptied, now)
		if left := betterSign - now.Sub(emptied); left > 0 && !s.Sight.Queued {
			return false, left
		}
		if !rejectCommand(s, turn, now) {
			s.Tracker.LeftComposer(turn, now)
			s.Step(now)
		}
		return true, 0
	})
	return held, err
}

// restsAfter is the Condition that no time is left, and that the agent is not merely slow. Gemini CLI
// submits a prompt twice if it reads a second Enter before it has drawn the effect of the first.
func restsAfter(s *panel.State, left time.Duration) (met bool, again time.Duration) {
	if left > 0 {
		return false, left
	}
	return !s.Computing(), tracker.ComputeLook
}

// rejectCommand closes the turn of a command that the agent says it does not have, and reports whether it is one.
func rejectCommand(s *panel.State, turn *tracker.Turn, now time.Time) bool {
	reason := turn.Rejection(s.Sight)
	if !turn.Command || reason == "" {
		return false
	}
	s.Reject(turn, reason, now)
	return true
}

func submitComposer(ctx context.Context, p *panel.Panel, req *api.PanelsSubmitComposerRequest) (*api.PanelsSubmitComposerResult, error) {
	d, strategy := newDelivery(p, turnID(p, cmp.Or(req.OpID, api.NewOpID()))), cmp.Or(req.Strategy, "auto")
	err := d.submitDraft(ctx, strategyKeys[strategy], req.Expecting)
	return &api.PanelsSubmitComposerResult{Outcome: api.Outcome{OK: d.ok}, Sent: d.sent, Strategy: strategy, Submission: d.result}, err
}

// submitDraft submits what the composer holds already.
func (d *delivery) submitDraft(ctx context.Context, key string, expected api.Expecting) error {
	unlock, err := d.p.LockInput(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	d.p.BeforeEnter(ctx)
	if err := d.p.Look(ctx); err != nil {
		return err
	}
	if _, err := d.p.Until(ctx, echoTime, func(s *panel.State) bool { return !s.HasComposer() || s.HoldsText() }); err != nil {
		return err
	}
	isAgent := false
	err = d.p.Change(func(s *panel.State, now time.Time) error {
		if err := s.Expect(expected); err != nil {
			return err
		}
		d.shown = s.HasComposer()
		isAgent = s.Tracker.Type != "" && (d.shown || !s.AtPrompt())
		switch {
		case s.Asking():
			_, refusal := gate(s, now)
			return refusal
		case d.shown && !s.HoldsText():
			return api.Errorf(api.CodeRefused, "the agent's composer holds nothing to submit; no key was pressed").WithNext("%s", s.Command("agents status", ""))
		case isAgent:
			beginTurn(&s.Tracker, d.turn, s.Sight.Composer.Text, now)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case isAgent:
		return d.confirm(ctx, key)
	case key == autoKey:
		key = "\r"
	}
	d.conclude("", nil)
	return d.writeKey(ctx, key)
}
