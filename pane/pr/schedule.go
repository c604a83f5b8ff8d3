package pr

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"
)

// schedule decides when each member is visited: as it joins, and then in every round.
type schedule struct {
	changed  func() <-chan struct{}
	members  func() []member
	round    func(context.Context, []member) error
	interval func() time.Duration
	// trouble is why the last round failed.
	trouble *atomic.Pointer[string]
}

func (s schedule) run(ctx context.Context) {
	// due is nil when it is time for a round.
	var due <-chan time.Time
	joined := map[string]time.Time{}
	for failures := 0; ctx.Err() == nil; {
		changed, members := s.changed(), s.members()
		newcomers := slices.DeleteFunc(slices.Clone(members), func(m member) bool {
			at, known := joined[m.pane.ID]
			return known && at.Equal(m.joined)
		})
		clear(joined)
		for _, m := range members {
			joined[m.pane.ID] = m.joined
		}
		switch {
		case len(members) == 0:
			due, failures = nil, 0
			s.trouble.Store(nil)
		case due == nil:
			if err := s.round(ctx, members); err == nil {
				failures = 0
				s.trouble.Store(nil)
			} else {
				failures++
				s.trouble.Store(new(err.Error()))
			}
			due = time.After(pause(s.interval(), failures, rand.Float64()))
		case len(newcomers) > 0:
			// An answer shows that there is no more reason to back off.
			if s.round(ctx, newcomers) == nil && failures > 0 {
				due = nil
				continue
			}
		}
		select {
		case <-changed:
		case <-due:
			due = nil
		case <-ctx.Done():
		}
	}
}
