package watch

import (
	"slices"
	"time"

	"panemesh/api"
)

// pace is how a watcher wants its lines timed. The zero pace delays nothing.
type pace struct {
	settle, blockedSettle, minInterval time.Duration
	idleAfter                          time.Duration
	idleBackoff                        bool
}

func paceOf(req *api.WatchRequest) pace {
	return pace{
		settle:        req.Settle.Or(0),
		blockedSettle: req.BlockedSettle.Or(0),
		minInterval:   req.MinInterval.Or(0),
		idleAfter:     req.IdleTime(),
		idleBackoff:   req.IdleBackoff,
	}
}

// window is how long an entry of a kind must stay true before it is told.
func (p pace) window(kind string) time.Duration {
	switch kind {
	case api.EventAgentReady:
		return p.settle
	case api.EventAgentBlocked:
		return p.blockedSettle
	}
	return 0
}

// cadence holds the lines on their way to one watcher. A line may wait to
// settle, then waits in the batch, and then is due. It does no I/O and reads no
// clock, and the pace is passed in, so a change of flags applies to waiting lines.
type cadence struct {
	Settling []settling       `json:"settling,omitempty"`
	Batch    []api.WatchEntry `json:"batch,omitempty"`
	Flushed  time.Time        `json:"flushed,omitzero"`
	Due      []api.WatchEntry `json:"due,omitempty"`
	// Idle holds, by panel, what was last said of an idle agent.
	Idle map[string]idleMark `json:"idle,omitempty"`
}

type settling struct {
	Entry api.WatchEntry `json:"entry"`
	// Arrived is by this machine's clock, as the owner's may be set wrong.
	Arrived time.Time `json:"arrived"`
}

// maxBatch bounds the batch: one that is this long is flushed early.
const maxBatch = 4096

// add takes in an event that arrived at a time.
func (c *cadence) add(p pace, e api.WatchEntry, arrived time.Time) {
	if p.window(e.Kind) == 0 {
		c.queue(p, e)
		return
	}
	same := func(s settling) bool { return s.Entry.PanelID == e.PanelID && s.Entry.Kind == e.Kind }
	if i := slices.IndexFunc(c.Settling, same); i >= 0 {
		// One question after another must not put BLOCKED off for ever.
		e.At = c.Settling[i].Entry.At
		c.Settling[i].Entry = e
		return
	}
	c.Settling = append(c.Settling, settling{e, arrived})
}

// state takes in an entry of a baseline, which never waits and never overtakes.
func (c *cadence) state(e api.WatchEntry) {
	c.flush()
	c.Due = append(c.Due, e)
}

func (c *cadence) queue(p pace, e api.WatchEntry) {
	if c.Batch = append(c.Batch, e); p.minInterval == 0 || len(c.Batch) >= maxBatch {
		c.flush()
	}
}

func (c *cadence) flush() { c.Due, c.Batch = append(c.Due, c.Batch...), nil }

// cancel drops the lines that stopped being true at a time, by their owner's
// clock. One that had outlasted its window by then is told all the same, so it
// makes no difference how late the journal is read.
func (c *cadence) cancel(p pace, untrue func(api.WatchEntry) bool, at time.Time) {
	c.Batch = slices.DeleteFunc(c.Batch, func(e api.WatchEntry) bool { return e.Kind == api.EventAgentIdle && untrue(e) })
	c.Settling = slices.DeleteFunc(c.Settling, func(s settling) bool {
		if !untrue(s.Entry) {
			return false
		}
		if at.Sub(s.Entry.At) >= p.window(s.Entry.Kind) {
			c.settled(p, s.Entry)
		}
		return true
	})
}

func (c *cadence) settled(p pace, e api.WatchEntry) {
	e.Settled = api.MillisOf(p.window(e.Kind))
	c.queue(p, e)
}

// abandon ends the wait of lines whose later events were lost. A question may
// still be open, so it is told; a READY cannot be vouched for.
func (c *cadence) abandon(lost func(api.WatchEntry) bool) {
	c.Settling = slices.DeleteFunc(c.Settling, func(s settling) bool {
		if lost(s.Entry) && s.Entry.Kind == api.EventAgentBlocked {
			c.Batch = append(c.Batch, s.Entry)
		}
		return lost(s.Entry)
	})
	c.flush()
}

// keep drops the waiting lines that are not wanted.
func (c *cadence) keep(wanted func(api.WatchEntry) bool) {
	unwanted := func(e api.WatchEntry) bool { return !wanted(e) }
	c.Settling = slices.DeleteFunc(c.Settling, func(s settling) bool { return unwanted(s.Entry) })
	c.Batch, c.Due = slices.DeleteFunc(c.Batch, unwanted), slices.DeleteFunc(c.Due, unwanted)
}

// advance makes due all that is so by now, when every event up to now has been
// taken in. It returns when to call it again, or zero if nothing is waiting.
func (c *cadence) advance(p pace, idlers []idler, now time.Time) (next time.Time) {
	reached := func(t time.Time) bool {
		if t.After(now) && (next.IsZero() || t.Before(next)) {
			next = t
		}
		return !t.After(now)
	}
	c.Settling = slices.DeleteFunc(c.Settling, func(s settling) bool {
		window := p.window(s.Entry.Kind)
		done := window == 0 || reached(s.Arrived.Add(window))
		if done {
			c.settled(p, s.Entry)
		}
		return done
	})
	c.nudge(p, idlers, now, reached)
	if c.Flushed.After(now) {
		// The clock was set back.
		c.Flushed = now
	}
	urgent := slices.ContainsFunc(c.Batch, api.WatchEntry.Urgent)
	if urgent || len(c.Batch) > 0 && reached(c.Flushed.Add(p.minInterval)) {
		c.flush()
		c.Flushed = now
	}
	return next
}
