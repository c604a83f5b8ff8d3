package panel

import (
	"testing"
	"time"

	"panemesh/api"
	"panemesh/term/keeper"
)

func TestADialogIsWaitedForWhileItIsBeingDrawn(t *testing.T) {
	for name, c := range map[string]struct {
		// How long ago the agent said that it is blocked, and how long ago its last output was applied.
		reported, heard time.Duration
		givenUp         bool
	}{
		"it has only just said so":        {0, 0, false},
		"it draws what no rule describes": {2 * time.Second, time.Second, true},
		"it is slow, or the daemon is":    {2 * time.Second, 0, false},
		"it never stops drawing":          {time.Minute, 0, true},
	} {
		s := &addPanel(newSet(t), "task", Program{}).state
		s.Tracker.Type = "codex"
		now := time.Now()
		s.apply(keeper.Entry{Kind: keeper.Output, Data: []byte("\x1b]7501;state=blocked\x1b\\"), At: now.Add(-c.reported), Next: 100})
		s.heardAt = now.Add(-c.heard)
		if givenUp, again := s.QuestionDrawn(now); s.Tracker.Verdict.State != api.Blocked || givenUp != c.givenUp || !givenUp && again <= 0 {
			t.Errorf("%s: the agent is %s, and the wait is over: %t, or goes on for %s", name, s.Tracker.Verdict.State, givenUp, again)
		}
	}
}
