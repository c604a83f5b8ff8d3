package watch

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"panemesh/api"
)

var origin = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// change is an agent entering a state.
type change struct {
	at    time.Time
	panel string
	state api.AgentState
}

type told struct {
	api.WatchEntry
	when time.Time
}

func drawChanges(t *rapid.T, panels int, states ...api.AgentState) []change {
	at, last := origin, map[string]api.AgentState{}
	var changes []change
	for range rapid.IntRange(1, 60).Draw(t, "changes") {
		unit := rapid.SampledFrom([]time.Duration{time.Second, 20 * time.Second, 4 * time.Minute}).Draw(t, "unit")
		at = at.Add(unit*time.Duration(rapid.IntRange(0, 15).Draw(t, "gap")) + time.Millisecond)
		c := change{at, fmt.Sprint(rapid.IntRange(1, panels).Draw(t, "panel")), rapid.SampledFrom(states).Draw(t, "state")}
		if last[c.panel] != c.state {
			changes, last[c.panel] = append(changes, c), c.state
		}
	}
	return changes
}

// play feeds changes to a cadence on a virtual clock, waking it only when it
// asks or an event comes, and restarting it from its stored form each time. The
// watcher is away until a time, and does not want BUSY.
func play(t rapid.TB, p pace, changes []change, away, end time.Time) []told {
	var c cadence
	var lines []told
	now, next := away, 0
	states := map[string]change{}
	for !now.After(end) {
		for ; next < len(changes) && !changes[next].at.After(now); next++ {
			ch := changes[next]
			states[ch.panel] = ch
			c.cancel(p, func(e api.WatchEntry) bool { return e.PanelID == ch.panel && outdated(e.To, ch.state) }, ch.at)
			if ch.state != api.Working {
				c.add(p, api.WatchEntry{Gen: uint64(next), At: ch.at, Kind: kindOfState(ch.state), PanelID: ch.panel, To: ch.state}, ch.at)
			}
		}
		var idlers []idler
		for _, ch := range states {
			if ch.state == api.Idle && p.idleAfter > 0 {
				idlers = append(idlers, idler{entry: api.WatchEntry{Kind: api.EventAgentIdle, PanelID: ch.panel, To: api.Idle}, since: ch.at})
			}
		}
		wake := c.advance(p, idlers, now)
		for _, e := range c.Due {
			lines = append(lines, told{e, now})
		}
		c.Due = nil
		stored, _ := json.Marshal(c)
		c = cadence{}
		if err := json.Unmarshal(stored, &c); err != nil {
			t.Fatal(err)
		}
		if next < len(changes) && (wake.IsZero() || changes[next].at.Before(wake)) {
			wake = changes[next].at
		}
		if wake.IsZero() {
			break
		}
		if !wake.After(now) {
			t.Fatalf("asked at %v to be woken at %v", now, wake)
		}
		now = wake
	}
	return lines
}

// lasted is how long change i stood before its panel entered one of the states.
func lasted(changes []change, i int, until ...api.AgentState) time.Duration {
	for _, later := range changes[i+1:] {
		if later.panel == changes[i].panel && slices.Contains(until, later.state) {
			return later.at.Sub(changes[i].at)
		}
	}
	return 1000 * day
}

func TestSettledLinesAreToldOnceAndInTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := rapid.SampledFrom([]time.Duration{0, 15 * time.Second, 3 * time.Minute, 10 * time.Minute})
		p := pace{settle: span.Draw(t, "settle"), blockedSettle: span.Draw(t, "blocked"), minInterval: span.Draw(t, "interval")}
		changes := drawChanges(t, 3, api.Working, api.Blocked, api.Idle)
		away := origin.Add(span.Draw(t, "away") * 6)
		lines := play(t, p, changes, away, origin.Add(30*day))
		for i, ch := range changes {
			if ch.state == api.Working {
				continue
			}
			kind := kindOfState(ch.state)
			got := slices.DeleteFunc(slices.Clone(lines), func(l told) bool { return l.Gen != uint64(i) })
			if lasted(changes, i, api.Working, api.Blocked, api.Idle) < p.window(kind) {
				if len(got) > 0 {
					t.Fatalf("%v did not settle, and was told", ch)
				}
				continue
			}
			earliest := slices.MaxFunc([]time.Time{ch.at.Add(p.window(kind)), away}, time.Time.Compare)
			latest := earliest
			if ch.state == api.Idle {
				latest = latest.Add(p.minInterval)
			}
			if len(got) != 1 || got[0].when.Before(earliest) || got[0].when.After(latest) {
				t.Fatalf("%v was told as %v, want once between %v and %v", ch, got, earliest, latest)
			}
		}
	})
}

func TestNoBlockedIsLost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		changes := drawChanges(t, 3, api.Working, api.Blocked, api.Idle, api.Unknown)
		lines := play(t, unattended, changes, origin, origin.Add(5*day))
		for i, ch := range changes {
			if ch.state != api.Blocked || lasted(changes, i, api.Working, api.Idle) < unattended.blockedSettle {
				continue
			}
			if !slices.ContainsFunc(lines, func(l told) bool {
				return l.Kind == api.EventAgentBlocked && l.PanelID == ch.panel && !l.when.Before(ch.at) && l.when.Sub(ch.at) <= unattended.blockedSettle
			}) {
				t.Fatalf("%v went unanswered and untold", ch)
			}
		}
	})
}

var unattended = pace{
	settle: 3 * time.Minute, blockedSettle: 30 * time.Second, minInterval: 10 * time.Minute,
	idleAfter: 10 * time.Minute, idleBackoff: true,
}

func TestUnattendedWakesAtMostSixTimesAnHour(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		changes := drawChanges(t, rapid.IntRange(1, 5).Draw(t, "panels"), api.Working, api.Idle, api.Unknown)
		var wakes []time.Time
		for _, l := range play(t, unattended, changes, origin, origin.Add(5*day)) {
			wakes = append(wakes, l.when)
		}
		wakes = slices.Compact(wakes)
		for i := 6; i < len(wakes); i++ {
			if wakes[i].Sub(wakes[i-6]) < time.Hour {
				t.Fatalf("seven wake-ups within an hour: %v", wakes[i-6:i+1])
			}
		}
	})
}

func TestIdleSchedule(t *testing.T) {
	rest := []change{{origin, "p", api.Idle}}
	for name, c := range map[string]struct {
		pace       pace
		changes    []change
		away, upTo time.Duration
		want       string
	}{
		"multiples":     {pace{idleAfter: 10 * time.Minute}, rest, 0, 35 * time.Minute, "[1:10m0s 2:20m0s 3:30m0s]"},
		"backoff":       {pace{idleAfter: 10 * time.Minute, idleBackoff: true}, rest, 0, 3 * day, "[1:10m0s 2:30m0s 3:1h0m0s 4:3h0m0s 5:27h0m0s 6:51h0m0s]"},
		"late backoff":  {pace{idleAfter: time.Hour, idleBackoff: true}, rest, 0, 2 * day, "[1:1h0m0s 2:3h0m0s 3:27h0m0s]"},
		"missed steps":  {pace{idleAfter: 10 * time.Minute}, rest, 35 * time.Minute, 45 * time.Minute, "[3:35m0s 4:40m0s]"},
		"after settled": {pace{idleAfter: time.Minute, settle: 150 * time.Second}, rest, 0, 3 * time.Minute, "[2:2m30s 3:3m0s]"},
		"activity": {
			pace{idleAfter: 10 * time.Minute, idleBackoff: true},
			append(rest, change{origin.Add(15 * time.Minute), "p", api.Working}, change{origin.Add(16 * time.Minute), "p", api.Idle}),
			0, 40 * time.Minute, "[1:10m0s 1:10m0s]",
		},
	} {
		var got []string
		for _, l := range play(t, c.pace, c.changes, origin.Add(c.away), origin.Add(c.upTo)) {
			if l.Kind == api.EventAgentIdle {
				got = append(got, fmt.Sprintf("%d:%s", l.IdleCount, l.Idle.Duration()))
			}
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
