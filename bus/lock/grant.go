package lock

import (
	"context"
	"slices"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/internal/wake"
)

const maxWaiters = 1024

// waiter is a request at the home. Its answer is set before done is closed.
type waiter struct {
	req  *api.PeerLockAcquireRequest
	key  string
	done chan struct{}
	res  api.PeerLockAcquireResult
	err  error
	// behind is the holder that last stood in its way. It is described only if the wait ends in vain.
	behind *heldLock
}

func (w *waiter) is(other *waiter) bool { return w == other }

func keyOf(claim api.LockClaim) string {
	return api.LockRecord{Lock: api.Lock{Name: claim.Name, Scope: claim.Scope, SessionID: claim.SessionID}}.Key()
}

// settleLocked serves the queues of some locks, having freed those of them that are over.
func (s *Service) settleLocked(keys ...string) error {
	if err := s.adopt(nil); err != nil {
		return err
	}
	setting := s.setting()
	for _, key := range keys {
		if own, ok := bus.Get[api.LockRecord](s.Bus, s.Bus.MachineID(), key); ok && s.over(own.Value, time.Now()) {
			if err := s.Bus.Delete(own.Value, api.Event{}); err != nil {
				return err
			}
		}
		holders := s.holders(key)
		s.dequeueLocked(key, func(w *waiter) bool {
			if w.res.Moved = s.movedFor(w.req.LockRouting, setting); w.res.Moved != nil {
				w.behind = nil
			} else if w.behind = s.inTheWay(w.req, holders); w.behind != nil {
				return false
			} else if w.res, w.err = s.give(w.req, setting); w.res.Acquired {
				holders = s.holders(key)
			}
			close(w.done)
			return true
		})
	}
	return nil
}

// inTheWay returns the holder of a request's lock that keeps it waiting, or nil.
func (s *Service) inTheWay(req *api.PeerLockAcquireRequest, holders []heldLock) *heldLock {
	for i := range holders {
		if held := &holders[i]; (held.Origin == s.Bus.MachineID() || req.Setting != nil) && held.Value.Owner != req.Owner {
			return held
		}
	}
	return nil
}

// give grants or renews a lock that nobody else holds.
func (s *Service) give(req *api.PeerLockAcquireRequest, setting api.LockSetting) (res api.PeerLockAcquireResult, err error) {
	self := s.Bus.MachineID()
	res.Home = s.name(self)
	now := time.Now().UTC()
	held, renewed := bus.Get[api.LockRecord](s.Bus, self, keyOf(req.LockClaim))
	lock := held.Value
	if !renewed {
		if bus.CountOwn[api.LockRecord](s.Bus) >= api.MaxLocks {
			return res, api.Errorf(api.CodeRefused, "%s holds %d locks, which is the limit", res.Home, api.MaxLocks).WithNext("runpane lock list")
		}
		lock.Lock = api.Lock{Name: req.Name, Scope: req.Scope, SessionID: req.SessionID, Owner: req.Owner, AcquiredAt: now}
		if lock.Token, err = s.nextToken(now); err != nil {
			return res, err
		}
	}
	if req.Note != "" {
		lock.Note = req.Note
	}
	if req.Setting != nil {
		lock.Term = max(setting.Term, soloTerm)
	}
	lock.TTL, lock.ExpiresAt, lock.Run = req.TTL, now.Add(req.TTL.Duration()), req.Run
	if s.over(lock, now) {
		return res, api.Errorf(api.CodeRefused, "the panel or Pane that would hold %s has ended", req.Name)
	}
	if err := s.Bus.Put(lock, api.Event{}); err != nil {
		return res, err
	}
	res.OK, res.Acquired, res.Renewed, res.Lock = true, true, renewed, s.describe(heldLock{Origin: self, Value: lock})
	return res, nil
}

func (s *Service) refusal(held heldLock) api.LockAnswer {
	lock := s.describe(held)
	return api.LockAnswer{Home: s.name(s.Bus.MachineID()), Lock: lock, HeldBy: &lock.Owner, ExpiresAt: lock.ExpiresAt}
}

func (s *Service) grant(ctx context.Context, req *api.PeerLockAcquireRequest, streams api.IO) (*api.PeerLockAcquireResult, error) {
	w := &waiter{req: req, key: keyOf(req.LockClaim), done: make(chan struct{})}
	queued, err := s.enqueue(w)
	if err != nil {
		return nil, err
	}
	if queued {
		_ = streams.Send(struct{}{}) // A caller that has left ends ctx.
		wake.Within(ctx, req.Wait.Duration(), w.done)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dequeueLocked(w.key, w.is)
	if w.behind != nil {
		w.res.LockAnswer = s.refusal(*w.behind)
	}
	if ctx.Err() == nil {
		w.res.TimedOut = queued && !w.res.Acquired
		return &w.res, w.err
	}
	// Nobody would hear of the grant, and so nobody would release it.
	held, ok := bus.Get[api.LockRecord](s.Bus, s.Bus.MachineID(), w.key)
	if ok && w.res.Acquired && !w.res.Renewed && held.Value.ExpiresAt.Equal(w.res.Lock.ExpiresAt) {
		if err := s.Bus.Delete(held.Value, api.Event{}); err != nil {
			return nil, err
		}
	}
	return nil, api.Errorf(api.CodeUnreachable, "%s stopped serving the request for %s", w.res.Home, req.Name).WithNext("repeat the command")
}

// enqueue gives a request its first try, and reports whether it goes on waiting.
func (s *Service) enqueue(w *waiter) (queued bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting >= maxWaiters && w.req.Wait > 0 {
		return false, api.Errorf(api.CodeRefused, "%d requests are waiting for locks, which is the limit", maxWaiters).WithNext("try again when fewer are, or without --wait")
	}
	if err := s.adopt(w.req.Setting); err != nil {
		return false, err
	}
	if s.queues == nil {
		s.queues = map[string][]*waiter{}
	}
	s.queues[w.key] = append(s.queues[w.key], w)
	s.waiting++
	if err = s.settleLocked(w.key); err != nil || w.req.Wait <= 0 {
		s.dequeueLocked(w.key, w.is)
	}
	return slices.Contains(s.queues[w.key], w), err
}

// dequeueLocked asks of each waiter for a lock, oldest first, whether it leaves.
func (s *Service) dequeueLocked(key string, leaves func(*waiter) bool) {
	before := s.queues[key]
	rest := slices.DeleteFunc(before, leaves)
	s.waiting -= len(before) - len(rest)
	if len(rest) == 0 {
		delete(s.queues, key)
	} else {
		s.queues[key] = rest
	}
}

// free leaves the waiters to Run, which its change wakes.
func (s *Service) free(_ context.Context, req *api.PeerLockReleaseRequest) (*api.PeerLockReleaseResult, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.catchUp(req.LockRouting, keyOf(req.LockClaim)); err != nil {
		return nil, err
	}
	res := new(api.PeerLockReleaseResult)
	if res.Moved = s.movedFor(req.LockRouting, s.setting()); res.Moved != nil {
		return res, nil
	}
	res.OK, res.Home = true, s.name(s.Bus.MachineID())
	held, ok := bus.Get[api.LockRecord](s.Bus, s.Bus.MachineID(), keyOf(req.LockClaim))
	switch {
	case !ok:
		return res, nil
	case held.Value.Owner != req.Owner && !req.Force:
		res.LockAnswer, res.Reason = s.refusal(held), "not-owner"
		return res, nil
	}
	res.Released, res.Forced, res.Lock = true, held.Value.Owner != req.Owner, s.describe(held)
	return res, s.Bus.Delete(held.Value, api.Event{})
}

func (s *Service) catchUp(routing api.LockRouting, keys ...string) error {
	if err := s.adopt(routing.Setting); err != nil {
		return err
	}
	return s.settleLocked(keys...)
}
