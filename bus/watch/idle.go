package watch

import (
	"slices"
	"time"

	"panemesh/api"
)

// idler is an agent that has been ready since a time.
type idler struct {
	entry api.WatchEntry
	since time.Time
	// unsure holds its IDLE back for now.
	unsure bool
}

// idleMark is the last IDLE of one spell of readiness.
type idleMark struct {
	Since time.Time `json:"since"`
	Told  time.Time `json:"told"`
}

const day = 24 * time.Hour

// backoff is when IDLE repeats under --idle-backoff, counted from the start of
// the spell. After the last it is daily.
var backoff = []time.Duration{30 * time.Minute, time.Hour, 3 * time.Hour}

// idleSteps returns how many IDLEs fall within a spell, and how long the spell is at the next.
func (p pace) idleSteps(spell time.Duration) (count int, next time.Duration) {
	if spell < p.idleAfter {
		return 0, p.idleAfter
	}
	if !p.idleBackoff {
		n := spell / p.idleAfter
		return int(n), spell - spell%p.idleAfter + p.idleAfter
	}
	count, last := 1, p.idleAfter
	for _, step := range backoff {
		if step > spell {
			return count, step
		}
		if step > last {
			count, last = count+1, step
		}
	}
	return count + int((spell-last)/day), spell - (spell-last)%day + day
}

// nudge queues an IDLE for each agent that has passed a step since its last.
// Steps that were passed while nobody was reading make one line, not many.
func (c *cadence) nudge(p pace, idlers []idler, now time.Time, reached func(time.Time) bool) {
	marks := map[string]idleMark{}
	// IDLE must not give away a READY that is still settling.
	unsettled := map[string]bool{}
	for _, s := range c.Settling {
		unsettled[s.Entry.PanelID] = true
	}
	for _, idle := range idlers {
		e := idle.entry
		mark := c.Idle[e.PanelID]
		if !mark.Since.Equal(idle.since) {
			mark = idleMark{Since: idle.since, Told: idle.since}
		}
		_, step := p.idleSteps(mark.Told.Sub(idle.since))
		if !idle.unsure && !unsettled[e.PanelID] && reached(idle.since.Add(step)) {
			spell := now.Sub(idle.since)
			e.At, e.Idle, mark.Told = now, api.MillisOf(spell), now
			e.IdleCount, step = p.idleSteps(spell)
			c.Batch = slices.DeleteFunc(c.Batch, func(old api.WatchEntry) bool { return old.Kind == e.Kind && old.PanelID == e.PanelID })
			c.queue(p, e)
			reached(idle.since.Add(step))
		}
		if mark.Told.After(idle.since) {
			marks[e.PanelID] = mark
		}
	}
	c.Idle = marks
}
