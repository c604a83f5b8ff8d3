package lock

import (
	"context"
	"maps"
	"slices"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/internal/wake"
)

// recheck is the longest that a timer runs, since timers stand still while a machine sleeps.
const recheck = 5 * time.Second

// survey is what Run knew when it last looked at all locks, and has added since.
type survey struct {
	at      time.Time
	journal bus.Extent
	setting api.LockSetting
	// firstExpiry is zero if no lock is held. It may be that of one which has been released.
	firstExpiry time.Time
}

func (v *survey) noteExpiry(at time.Time) {
	if v.firstExpiry.IsZero() || at.Before(v.firstExpiry) {
		v.firstExpiry = at
	}
}

// Run serves the waiters, and frees locks as they expire or their holders end, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var known survey
	for ctx.Err() == nil {
		changed := s.Bus.Changed()
		err := s.settleChanges(&known)
		wait := wake.Forever
		if err != nil {
			s.Log.Warn("locks could not be brought up to date", "error", err)
			known = survey{}
			changed, wait = nil, recheck
		} else if !known.firstExpiry.IsZero() {
			wait = min(recheck, time.Until(known.firstExpiry))
		}
		wake.Within(ctx, wait, changed)
	}
}

// settleChanges looks only at the locks that were granted or released, if nothing else has happened.
// So passing a lock along its queue costs the same however many others are held.
func (s *Service) settleChanges(known *survey) error {
	isDue := time.Since(known.at) >= recheck || !known.firstExpiry.IsZero() && !time.Now().Before(known.firstExpiry)
	if isDue || s.setting() != known.setting {
		return s.settleAll(known)
	}
	var keys []string
	for last := s.Bus.Generation(); known.journal.Last < last; {
		entries, err := s.Bus.Read(known.journal.Epoch, known.journal.Last)
		if err != nil {
			return s.settleAll(known)
		}
		for _, e := range entries {
			lock, isLock := bus.ValueOf[api.LockRecord](e)
			if e.Origin != s.Bus.MachineID() || !isLock && e.Kind != (api.LockLedger{}).Kind() {
				return s.settleAll(known)
			}
			if isLock {
				keys = append(keys, e.ID)
			}
			if isLock && !e.Deleted {
				known.noteExpiry(lock.ExpiresAt)
			}
			known.journal.Last = e.Gen
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settleLocked(keys...)
}

// settleAll looks over the locks without s.mu, so that no request waits for that.
func (s *Service) settleAll(known *survey) error {
	*known = survey{at: time.Now(), journal: s.Bus.Extent(), setting: s.setting()}
	var ended []string
	for held := range s.binding {
		if s.over(held.Value, known.at) {
			ended = append(ended, held.Value.Key())
		}
		known.noteExpiry(held.Value.ExpiresAt)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settleLocked(slices.AppendSeq(ended, maps.Keys(s.queues))...)
}
