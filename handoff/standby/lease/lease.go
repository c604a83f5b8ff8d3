// Package lease decides whether a machine or its standby may run an agent, with no third party. It does no I/O,
// and takes each side's time from a clock of that side alone, which counts sleep and never jumps.
//
// The source freezes its agents Times.Freeze after it sent the last renewal that was answered. The standby takes
// over Times.Takeover after the last that it received. A renewal is received after it is sent, so the first comes first.
package lease

import (
	"slices"
	"time"
)

// Times are the lengths of a lease.
type Times struct{ Renew, Freeze, Takeover time.Duration }

// Usual is the time after which a standby takes over.
const Usual = time.Minute

// TimesFor gives the other times in proportion: 10 s and 45 s for the Usual.
func TimesFor(takeover time.Duration) Times {
	return Times{Renew: takeover / 6, Freeze: takeover * 3 / 4, Takeover: takeover}
}

// Renewal names all the Panes that are to be covered, and so releases the others.
type Renewal struct {
	Seq      uint64
	Covers   []string
	Patience time.Duration
	// Armed says that some Pane would freeze if no Answer came.
	Armed bool
}

// Answer says which of them are.
type Answer struct {
	// Seq is the Renewal's, unless the standby has seen a later one and has ignored this.
	Seq     uint64
	Covered []string
	Closing bool
}

// Holder is the source's side. Its exported fields must be stored, and the keeper be given Armed
// and the Deadline, after each change and before the next Renewal is sent.
type Holder struct {
	// Seq need only be stored by Start.
	Seq uint64 `json:"seq"`
	// Armed are the Panes that the standby may believe to be covered. They freeze at the Deadline.
	Armed []string `json:"armed,omitempty"`
	// Owed says that a person has disarmed some, and that the standby has yet to hear of it.
	Owed bool `json:"owed,omitempty"`

	times    Times
	deadline time.Duration
	// sentAt is when the last Renewal was made, and asked how many Panes it named.
	sentAt time.Duration
	asked  int
	// The rest says what came of it. After a standby has declined, it is not asked again at once.
	answered, closing, declined bool
	// owesReceipt says that it has ended the lease. One more Renewal tells the standby that this has been heard.
	owesReceipt bool
}

// runLength is more renewals than one daemon makes, so each numbers its own above those of the last.
const runLength = 1 << 32

// Start begins a daemon's run. deadline is the keeper's, or 0 if that has none.
func (h *Holder) Start(times Times, deadline time.Duration) {
	*h = Holder{Seq: h.Seq + runLength, Armed: h.Armed, Owed: h.Owed, times: times, deadline: deadline, sentAt: -times.Renew}
}

// Deadline is when the Armed freeze.
func (h *Holder) Deadline() time.Duration { return h.deadline }

// Paused reports whether they are frozen.
func (h *Holder) Paused(now time.Duration) bool { return len(h.Armed) > 0 && now >= h.deadline }

// inTouch reports whether the standby has just been heard. Only then is a Pane armed: a turn that
// starts while the standby is away runs uncovered, and must not pause for a renewal that never arrived.
func (h *Holder) inTouch(now time.Duration) bool {
	return h.answered && !h.closing && now-h.sentAt < 2*h.times.Renew && !h.Paused(now)
}

// Due returns when the next Renewal is, given the Panes whose agents work. It reports false if none is needed.
func (h *Holder) Due(working []string) (at time.Duration, needed bool) {
	switch {
	case h.owesReceipt:
		return h.sentAt, true
	case len(working)+len(h.Armed) == 0 && !h.Owed:
		return 0, false
	case !h.answered:
		return h.sentAt + h.times.Renew/5, true
	case len(without(h.Armed, working)) > 0, len(without(working, h.Armed)) > 0 && !h.declined:
		return h.sentAt, true
	}
	return h.sentAt + h.times.Renew, true
}

// Renew makes the next Renewal. One at a time is on its way.
func (h *Holder) Renew(working []string, now time.Duration) Renewal {
	if h.inTouch(now) {
		if len(h.Armed) == 0 {
			h.deadline = now + h.times.Freeze
		}
		h.Armed = slices.Concat(h.Armed, without(working, h.Armed))
	}
	h.Seq++
	h.sentAt = now
	h.answered = false
	h.owesReceipt = false
	covers := without(working, without(working, h.Armed))
	h.asked = len(covers)
	return Renewal{Seq: h.Seq, Covers: covers, Patience: h.times.Takeover, Armed: len(h.Armed) > 0}
}

// Answered takes the Answer to the last Renewal. It may thaw agents, so the caller
// must first stop those of any Pane that the standby has said, with it, that it has taken.
func (h *Holder) Answered(a Answer) {
	if a.Seq != h.Seq {
		// The stored number has gone back, as after a restore from a backup.
		h.Seq = max(h.Seq, a.Seq) + runLength
		return
	}
	h.owesReceipt = len(h.Armed) > 0 && (a.Closing || h.asked == 0)
	h.Armed = slices.Clone(a.Covered)
	h.Owed = false
	h.deadline = h.sentAt + h.times.Freeze
	h.answered = true
	h.closing = a.Closing
	h.declined = a.Closing || len(a.Covered) < h.asked
}

// Force lets all agents go on, on a person's word, although the standby may take them over or have done so.
func (h *Holder) Force() {
	h.Owed = h.Owed || len(h.Armed) > 0
	h.Armed = nil
	h.answered = false
}

// Grantor is the standby's side, for one source. Its exported fields must be stored before
// an Answer is sent, and before a takeover. Seq need be stored only when the others change.
type Grantor struct {
	Seq      uint64        `json:"seq"`
	Covered  []string      `json:"covered,omitempty"`
	Patience time.Duration `json:"patience,omitempty"`

	// since is when the present silence began to count, and lookedAt when the clock was last read.
	since, lookedAt time.Duration
	// armed is the last Renewal's.
	armed bool
}

// Wait starts the count afresh: the standby has started, or has not been able to listen.
func (g *Grantor) Wait(now time.Duration) {
	g.since = now
	g.lookedAt = now
}

// Renew answers a Renewal. canCover must be false for a Pane that has been taken over.
func (g *Grantor) Renew(r Renewal, now time.Duration, closing bool, canCover func(pane string) bool) Answer {
	if r.Seq < g.Seq {
		return Answer{Seq: g.Seq}
	}
	g.Seq = r.Seq
	g.Patience = r.Patience
	g.armed = r.Armed
	g.Covered = slices.DeleteFunc(slices.Clone(r.Covers), func(pane string) bool { return closing || !canCover(pane) })
	g.Wait(now)
	return Answer{Seq: g.Seq, Covered: slices.Clone(g.Covered), Closing: closing}
}

// Ended reports whether the standby can leave and no agent will freeze for it. That it covers nothing is not enough,
// since the Answer which says so may not have arrived. A source that has sent no receipt for long is not waited for.
func (g *Grantor) Ended(now time.Duration) bool {
	return len(g.Covered) == 0 && (!g.armed || now-g.since > g.Patience/6)
}

// LookEvery is how often Expired must be asked while anything is covered.
func (g *Grantor) LookEvery() time.Duration { return g.Patience / 60 }

// Expired reports whether the Covered may be taken over. If it has not been asked for long, the standby has slept.
func (g *Grantor) Expired(now time.Duration) bool {
	if now-g.lookedAt > g.Patience/4 {
		g.Wait(now)
	}
	g.lookedAt = now
	return len(g.Covered) > 0 && now-g.since >= g.Patience
}

// Uncover is for a Pane that has been taken over, or that is not going to be.
func (g *Grantor) Uncover(pane string) { g.Covered = without(g.Covered, []string{pane}) }

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(pane string) bool { return slices.Contains(some, pane) })
}
