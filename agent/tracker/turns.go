package tracker

import (
	"cmp"
	"slices"
	"time"

	"panemesh/agent/hook"
	"panemesh/api"
)

// Stage is how far a prompt has come.
type Stage string

// The stages of an open turn.
const (
	// Staged is kept until the agent can take it.
	Staged Stage = "staged"
	// Sent has been written, or passed as an argument, with no sign yet that the agent has it.
	Sent    Stage = "sent"
	Queued  Stage = "queued"
	Running Stage = "running"
	// Waiting has had a reply, and may get another when the work that it left in the background ends.
	Waiting Stage = "waiting"
)

var deliveryOf = map[Stage]string{Queued: api.DeliveryQueued, Running: api.DeliveryTaken}

// EvidenceArgv is the evidence of a prompt that the agent was started with.
const EvidenceArgv = "argv"

// Turn is one prompt and the work that it starts.
type Turn struct {
	// ID is empty for a prompt that somebody typed.
	ID     string `json:"id,omitempty"`
	Digest string `json:"digest,omitempty"`
	Stage  Stage  `json:"stage"`
	// At is when it was last sent or heard of.
	At time.Time `json:"at"`
	// Begun is a time before the agent had it.
	Begun time.Time `json:"begun,omitzero"`
	// Behind says that the agent was busy when it was sent, so that work is no sign of it.
	Behind bool `json:"behind,omitempty"`
	// Command says that it is one of the agent's own commands, which may involve no work.
	Command bool `json:"command,omitempty"`
	// Verb is the name of a slash command, with its slash.
	Verb string `json:"verb,omitempty"`

	// Delivery is empty until there is evidence for one.
	Delivery string `json:"delivery,omitempty"`
	Evidence string `json:"evidence,omitempty"`

	// Heard and Stopped say that hooks have told of its start and of its end.
	Heard     bool      `json:"heard,omitempty"`
	Stopped   bool      `json:"stopped,omitempty"`
	AgentTurn string    `json:"agentTurn,omitempty"`
	HeardAt   time.Time `json:"heardAt,omitzero"`
	// Promoted says that it was queued behind a turn whose Outcome and Message it holds for want of its own.
	Promoted bool `json:"promoted,omitempty"`
	// AfterTool says that a tool ended while it was queued, which is when the turn ahead reads the queue.
	AfterTool bool `json:"afterTool,omitempty"`
	Worked    bool `json:"worked,omitempty"`

	Outcome string `json:"outcome,omitempty"`
	Message string `json:"message,omitempty"`
	// Tasks are those that it started, and whose end the agent has not been told.
	Tasks []hook.Task `json:"tasks,omitempty"`
	// OtherShells is how many of the shells that the screen shows in the background are older than the turn.
	OtherShells int `json:"otherShells,omitempty"`
}

// Delivered says what is known of the delivery of the turn's prompt.
func (turn *Turn) Delivered() *api.Delivery {
	d := &api.Delivery{State: cmp.Or(turn.Delivery, api.DeliveryUnknown), Evidence: cmp.Or(turn.Evidence, sourceScreen)}
	switch d.State {
	case api.DeliveryInComposer:
		d.Message = "typed, not submitted"
	case api.DeliveryRejected:
		d.Message = "turned down: " + turn.Message
	case api.DeliveryUnknown:
		d.Message = "written, but the agent gave no sign of it; look before you send it again"
	}
	return d
}

// How long an idle agent is given for a signal that is still on its way.
const (
	// stopGrace is for the hook that carries the reply.
	stopGrace = 1500 * time.Millisecond
	// transcriptGrace is for the transcript of an agent without hooks.
	transcriptGrace = 300 * time.Millisecond
	// startGrace is for the first sign of a prompt.
	startGrace = 8 * time.Second
)

// On a busy machine an agent that has read a prompt can be silent for many seconds. Its silence says
// nothing while it computes. No event tells when that ends, so it is looked at again, up to a limit.
const (
	ComputeLook  = 100 * time.Millisecond
	ComputeLimit = 20 * time.Second
)

// maxOpen bounds the turns of an agent that never becomes idle.
const maxOpen = 500

// Begin opens a turn.
func (t *Tracker) Begin(turn *Turn) {
	if len(t.Open) >= maxOpen {
		t.close(t.Open[0], api.OutcomeUnknown)
	}
	t.Open = append(t.Open, turn)
}

// Turn returns a turn that is open, or closed and not yet stored.
func (t *Tracker) Turn(id string) (turn *Turn, open bool) {
	is := func(turn *Turn) bool { return turn.ID == id }
	if i := slices.IndexFunc(t.Closed, is); i >= 0 {
		return t.Closed[i], false
	}
	turn = t.find(is)
	return turn, turn != nil
}

// LeftComposer notes that a sent prompt was seen in the composer, and now is not.
func (t *Tracker) LeftComposer(turn *Turn, now time.Time) {
	if turn.Stage != Sent {
		return
	}
	if turn.Stage = Queued; !turn.Behind {
		turn.Stage, t.TakenAt = Running, now
	}
	turn.Delivery, turn.Evidence, turn.At = deliveryOf[turn.Stage], sourceScreen, now
}

// Abandon closes a turn whose prompt did not get through.
func (t *Tracker) Abandon(turn *Turn, delivery string) {
	if slices.Contains(t.Open, turn) {
		turn.Delivery, turn.Evidence = delivery, sourceScreen
		t.close(turn, api.OutcomeUnknown)
	}
}

// Forget drops a turn of whose prompt nothing was written.
func (t *Tracker) Forget(turn *Turn) {
	is := func(other *Turn) bool { return other == turn }
	t.Open, t.Closed = slices.DeleteFunc(t.Open, is), slices.DeleteFunc(t.Closed, is)
}

// Blocking returns the id of the turn that an answer lets go on, if a prompt of ours began it.
func (t *Tracker) Blocking() string {
	if len(t.Open) == 0 {
		return ""
	}
	return cmp.Or(t.find(func(turn *Turn) bool { return turn.Stage != Waiting }), t.Open[0]).ID
}

// Interrupted notes that the agent's interrupt key was pressed.
func (t *Tracker) Interrupted() {
	if len(t.Tasks) > 0 && t.Hook != nil {
		// Its report will go on saying that it works, and no hook will say otherwise.
		t.Hook = &Claim{State: api.Idle, Reason: api.ReasonInterrupted, At: t.Hook.At}
	}
	for _, turn := range t.Open {
		if turn.Stage == Running && !turn.Stopped {
			turn.Outcome, turn.Message, turn.Promoted = api.ReasonInterrupted, "", false
		}
	}
}

func (t *Tracker) find(match func(*Turn) bool) *Turn {
	if i := slices.IndexFunc(t.Open, match); i >= 0 {
		return t.Open[i]
	}
	return nil
}

// Delivering reports whether a prompt of ours is on its way, so that text in the composer may be that.
func (t *Tracker) Delivering() bool {
	return t.find(func(turn *Turn) bool { return turn.Stage == Sent || turn.Stage == Running && !turn.Worked }) != nil
}

// Failing reports whether the agent has told of an error, and may not have ended that turn yet.
// Codex takes a prompt that comes in between as part of the failed turn, and never answers it.
func (t *Tracker) Failing() bool {
	return t.Verdict.State == api.Idle && t.Verdict.Reason == api.ReasonError &&
		t.find(func(turn *Turn) bool { return turn.Stage == Running && turn.Worked }) != nil
}

func (t *Tracker) close(turn *Turn, outcome string) {
	if !turn.Stopped {
		if outcome != turn.Outcome {
			turn.Message = ""
		}
		turn.Outcome = outcome
	}
	if turn.Outcome == api.ReasonDone && len(turn.Tasks) > 0 && turn.Stage != Waiting {
		turn.Stage, turn.Stopped, turn.Promoted = Waiting, false, false
		return
	}
	t.Open = slices.DeleteFunc(t.Open, func(open *Turn) bool { return open == turn })
	if turn.ID != "" {
		t.Closed = append(t.Closed, turn)
	}
}

// advanceTurns moves the open turns on by the verdict. It reports whether an idle
// agent is about to go on, or has yet to hand over its reply.
func (t *Tracker) advanceTurns(c *clock, s Sight) (waiting bool) {
	v := t.Verdict
	for _, turn := range slices.Clone(t.Open) {
		t.seeShells(turn, s, c.now)
		turn.seeSubagents(s)
		switch v.State {
		case api.Working:
			if !turn.Behind && (turn.Stage == Sent || turn.Stage == Queued && !turn.Heard) {
				turn.Stage, turn.Evidence = Running, v.Source
				turn.Delivery = cmp.Or(turn.Delivery, api.DeliveryTaken)
			}
			turn.Worked = turn.Worked || turn.Stage == Running
			if turn.leftQueue(c, s) {
				t.Reject(turn, HandedBack, s, true)
			}
		case api.Blocked:
			turn.Worked = turn.Worked || turn.Stage == Running
			if turn.Stopped {
				t.close(turn, turn.Outcome)
			}
		case api.Idle:
			// Without hooks, only work after a rest can be its own: after a dialog, the turn ahead goes on.
			turn.Behind = turn.Behind && t.Hooked
			waiting = t.settle(c, s, turn) || waiting
			if turn.Stage == Waiting && t.awaitsTasks(c, s, turn) {
				waiting = true
			} else if turn.Stage == Waiting {
				t.close(turn, t.outcomeAfterTasks(s, turn))
			}
		}
	}
	return waiting
}

// settle closes a turn of an idle agent, unless it is too early to say.
func (t *Tracker) settle(c *clock, s Sight, turn *Turn) (waiting bool) {
	v, since := t.Verdict, latest(t.Verdict.Since, turn.At)
	switch {
	case turn.Stage == Waiting:
	case turn.Stopped && turn.Promoted:
		// All that was queued shares this reply, but for a prompt that a hook has sent back.
		t.conclude(turn, s, turn.Outcome)
	case turn.Stopped && s.Shells.Shown && s.State == api.Working && !c.final && !c.after(since, stopGrace):
		// The screen is a frame behind, and will tell what the turn has left running.
		return true
	case turn.Stopped:
		t.close(turn, turn.Outcome)
	case turn.Stage == Staged:
		return !c.final && !c.after(since, startGrace)
	case turn.Worked || turn.Stage == Queued && !t.Hooked && !s.Queued:
		grace := transcriptGrace
		if t.Hooked && !turn.Promoted || v.Source == sourceScreen {
			grace = stopGrace
		}
		if turn.Promoted && !turn.AfterTool && !turn.isBack(s) {
			// The turn ahead cannot have read it, so its own is about to begin.
			grace = startGrace
		}
		if !c.final && !c.after(since, grace) {
			return true
		}
		t.conclude(turn, s, t.outcome(s, turn))
	case c.final:
	case s.Computing && !c.after(since, ComputeLimit):
		c.after(c.now, ComputeLook)
		return true
	case turn.Command && turn.Stage == Running && c.after(since, stopGrace):
		t.conclude(turn, s, api.ReasonDone)
	case !c.after(since, startGrace):
		return true
	case turn.Stage == Running && !t.Hooked && v.Source == sourceStatus && v.Reason != "":
		// Claude Code reports only what it draws, so a turn that ends within one frame is never
		// reported as work. The prompt was taken, and the standing report says how it ended.
		t.record(c.now, api.Working, "", false)
		t.conclude(turn, s, v.Reason)
	default:
		if turn.Evidence == EvidenceArgv {
			turn.Delivery = api.DeliveryTaken
		}
		t.conclude(turn, s, api.OutcomeUnknown)
	}
	return false
}

// outcome says how a turn ended that no hook told the end of.
func (t *Tracker) outcome(s Sight, turn *Turn) string {
	switch v := t.Verdict; {
	case v.Reason == api.ReasonDone && t.Hooked && !turn.Promoted && !turn.Command:
		// Agents report done for a prompt that never reached the model too. A hook would have told of a reply.
		return api.OutcomeUnknown
	case v.Reason != "":
		return v.Reason
	case turn.Outcome == api.ReasonInterrupted:
		return turn.Outcome
	case turn.Command:
		return api.ReasonDone
	case t.Hooked, s.SaysDone && v.Source == sourceStatus:
		return api.ReasonInterrupted
	}
	return api.ReasonDone
}
