// Package lock owns named locks: which machine is their home, and at the home
// who holds each and who is next.
//
// Only one machine may grant a name at a time. So the home itself writes the
// setting that replaces it, when it holds nothing, and grants no more from then
// on. Where that cannot be had (the first setting, or a forced one) the new home
// honours the locks that it can see at other machines until they end.
package lock

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"panemesh/api"
	"panemesh/bus"
)

// The scopes of a caller that belongs to a Session, and of one that does not.
const (
	sessionScope = "session"
	globalScope  = "global"
)

// Names finds the Panes and panels that users name.
type Names interface {
	PaneID(c api.Common, selector string) (string, error)
	PanelID(c api.Common, selector string) (string, error)
}

// Service serves the lock commands. Run must be running.
type Service struct {
	// Trusts reports whether a machine has full access here.
	Trusts    func(machineID string) bool
	Bus       *bus.Bus
	Directory api.Directory
	Names     Names
	Sessions  api.SessionSelector
	Caller    api.Caller
	Log       *slog.Logger

	// mu orders every change of this machine's locks and ledger.
	mu sync.Mutex
	// queues has, by the key of their lock, the requests not yet answered, oldest first. waiting counts them.
	queues  map[string][]*waiter
	waiting int
}

// Register adds the handlers.
func (s *Service) Register(h api.Handlers) {
	api.LockAcquire.Serve(h, s.acquire)
	api.LockRelease.Serve(h, s.release)
	api.LockList.Serve(h, s.list)
	api.LockHome.Serve(h, s.home)
	api.PeerLockAcquire.ServeStream(h, s.grant)
	api.PeerLockRelease.Serve(h, s.free)
	api.PeerLockMove.Serve(h, s.move)
}

type heldLock = bus.Held[api.LockRecord]

func (s *Service) name(machineID string) string { return s.Directory.Locate(machineID).Machine }

func (s *Service) describe(held heldLock) *api.Lock {
	lock, at := held.Value.Lock, s.Directory.Locate(held.Origin)
	lock.Home, lock.Stale = at.Machine, at.Stale
	return &lock
}

// binds returns the test for a lock that this machine must respect: its own, or
// one that another home granted in a term that is not known to be over.
func (s *Service) binds() func(heldLock) bool {
	setting, now := sync.OnceValue(s.setting), time.Now()
	return func(held heldLock) bool {
		return held.Origin == s.Bus.MachineID() || held.Value.Term > setting().Settled && !s.over(held.Value, now)
	}
}

// binding yields every lock that binds.
func (s *Service) binding(yield func(heldLock) bool) {
	binds := s.binds()
	for held := range bus.Each[api.LockRecord](s.Bus) {
		if binds(held) && !yield(held) {
			return
		}
	}
}

// holders returns the locks of one key that bind.
func (s *Service) holders(key string) []heldLock {
	binds := s.binds()
	return slices.DeleteFunc(bus.Keyed[api.LockRecord](s.Bus, key), func(held heldLock) bool { return !binds(held) })
}

// over reports whether a lock has expired or its holder has ended. A holder that
// the view lacks is not over: its record may still be on the way.
func (s *Service) over(lock api.LockRecord, now time.Time) bool {
	if !now.Before(lock.ExpiresAt) {
		return true
	}
	if _, _, gone := find[api.PaneRecord](s.Bus, lock.Owner.PaneID); gone {
		return true
	}
	panel, found, gone := find[api.PanelRecord](s.Bus, lock.Owner.PanelID)
	if !found || lock.Run == nil || panel.Run == *lock.Run {
		return gone || found && panel.Ended != nil
	}
	return panel.Run > *lock.Run
}

// find looks up a Pane or panel by its id. gone says that it has been deleted.
func find[T api.Thing](b *bus.Bus, id string) (thing T, found, gone bool) {
	if id == "" {
		return thing, false, false
	}
	_, origin, _ := api.ParseID(id)
	// In this order, a thing that appears between the two is not taken for deleted.
	_, known := bus.Last[T](b, origin, id)
	held, found := bus.Get[T](b, origin, id)
	return held.Value, found, known && !found
}

func (s *Service) list(_ context.Context, req *api.LockListRequest) (*api.LockListResult, error) {
	var only, session string
	var err error
	if req.Machine != "" {
		if only, err = s.Directory.Resolve(req.Machine); err != nil {
			return nil, err
		}
	}
	if req.Session != "" {
		if session, err = s.Sessions.SessionID(req.Common, req.Session); err != nil {
			return nil, err
		}
	}
	res := &api.LockListResult{Outcome: api.Done, Locks: []api.LockRow{}, Reach: s.Directory.Reach(only)}
	if home := cmp.Or(homeOf(cmp.Or(session, s.sessionOf(req.From))), only, s.homeUnder(s.setting())); home != "" {
		res.Home = s.name(home)
	}
	for _, held := range bus.All[api.LockRecord](s.Bus) {
		if (only == "" || only == held.Origin) && (session == "" || session == held.Value.SessionID) && !s.over(held.Value, time.Now()) {
			lock := s.describe(held)
			res.Locks = append(res.Locks, api.LockRow{Lock: *lock, Machine: lock.Home})
		}
	}
	slices.SortFunc(res.Locks, func(a, b api.LockRow) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Home, b.Home)) })
	return res, nil
}
