package lock

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"panemesh/api"
	"panemesh/bus"
)

// soloTerm is the term of a machine that is the home because it has no peer.
const soloTerm = 1

func later(a, b api.LockSetting) api.LockSetting {
	if cmp.Or(cmp.Compare(a.Term, b.Term), cmp.Compare(a.Home, b.Home)) >= 0 {
		return a
	}
	return b
}

// rise returns a number above last. It also keeps up with the clock, so that it
// is above those of a machine that was wiped, restored or cut off.
func rise(last uint64, now time.Time) uint64 { return max(last+1, uint64(max(0, now.UnixMilli()))) }

// ledgers leaves out those of hosts, which have no say in where this machine's locks are kept.
func (s *Service) ledgers() []bus.Held[api.LockLedger] {
	return slices.DeleteFunc(bus.All[api.LockLedger](s.Bus), func(held bus.Held[api.LockLedger]) bool { return !s.Trusts(held.Origin) })
}

// setting returns the latest that any machine is known to have.
func (s *Service) setting() (latest api.LockSetting) {
	for _, ledger := range s.ledgers() {
		latest = later(latest, ledger.Value.Setting)
	}
	return latest
}

// homeUnder returns the id of the home, or "" when one must be set first.
func (s *Service) homeUnder(setting api.LockSetting) string {
	isPeer := func(id string) bool { return id != s.Bus.MachineID() && s.Trusts(id) }
	if setting.Home == "" && !slices.ContainsFunc(s.Directory.Machines(), isPeer) {
		return s.Bus.MachineID()
	}
	return setting.Home
}

// movedFor returns the setting if it sends a request to another machine.
func (s *Service) movedFor(routing api.LockRouting, setting api.LockSetting) *api.LockSetting {
	if routing.Setting != nil && setting.Home != "" && setting.Home != s.Bus.MachineID() {
		return &setting
	}
	return nil
}

func (s *Service) ledger() api.LockLedger {
	held, _ := bus.Get[api.LockLedger](s.Bus, s.Bus.MachineID(), api.LockLedger{}.Key())
	return held.Value
}

// adopt copies the latest setting into this machine's ledger, so that it outlives
// the machine that wrote it. The caller holds s.mu.
func (s *Service) adopt(heard *api.LockSetting) error {
	ledger, latest := s.ledger(), s.setting()
	if heard != nil {
		latest = later(latest, *heard)
	}
	if ledger.Setting == latest {
		return nil
	}
	ledger.Setting = latest
	return s.Bus.Put(ledger, api.Event{})
}

func (s *Service) hear(setting *api.LockSetting) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.adopt(setting)
}

func (s *Service) lastToken() (last uint64) {
	for _, ledger := range s.ledgers() {
		last = max(last, ledger.Value.Token, ledger.Value.Setting.Floor)
	}
	return last
}

// nextToken stores a token before any lock has it, so that no crash can give it twice.
func (s *Service) nextToken(now time.Time) (uint64, error) {
	ledger := s.ledger()
	ledger.Token = rise(s.lastToken(), now)
	return ledger.Token, s.Bus.Put(ledger, api.Event{})
}

func (s *Service) move(_ context.Context, req *api.PeerLockMoveRequest) (*api.PeerLockMoveResult, error) {
	if !api.IsToken(req.To) {
		return nil, api.Errorf(api.CodeInvalid, "%q is not the id of a machine", req.To)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.catchUp(req.LockRouting, slices.Collect(maps.Keys(s.queues))...); err != nil {
		return nil, err
	}
	old := s.setting()
	res := &api.PeerLockMoveResult{Outcome: api.Done, Setting: old}
	if old.Home == req.To {
		return res, nil
	}
	res.Setting = api.LockSetting{Home: req.To, Term: rise(old.Term, time.Now()), Settled: old.Settled, Floor: s.lastToken()}
	// A Session's locks stay with the Session.
	unaffected := func(l heldLock) bool { return l.Value.SessionID != "" || s.over(l.Value, time.Now()) }
	switch held := slices.DeleteFunc(slices.Collect(s.binding), unaffected); {
	case old.Home == "" || req.Force:
	case old.Home != s.Bus.MachineID():
		return &api.PeerLockMoveResult{LockRedirect: api.LockRedirect{Moved: &old}}, nil
	case len(held) > 0:
		return nil, api.Errorf(api.CodeRefused, "the home cannot leave %s while a lock is held, and %s is", s.name(old.Home), held[0].Value.Name).
			WithNext("wait until `runpane lock list` is empty, or free them with `runpane lock release --force --name NAME`")
	default:
		res.Setting.Settled = old.Term
	}
	return res, s.adopt(&res.Setting)
}

func (s *Service) home(ctx context.Context, req *api.LockHomeRequest) (*api.LockHomeResult, error) {
	old := s.setting()
	if req.Machine != "" && req.Home != "" {
		return nil, api.Errorf(api.CodeInvalid, "the home is set for the whole workspace, so name only the new one").
			WithNext("runpane lock home %s", req.Home)
	}
	if req.Machine+req.Home == "" {
		if req.Force {
			return nil, api.Errorf(api.CodeInvalid, "--force needs the name of the new home")
		}
		if home := s.homeUnder(old); home != "" {
			return &api.LockHomeResult{Outcome: api.Done, Home: s.name(home)}, nil
		}
		return nil, errNoHome()
	}
	if req.Home == "" {
		return nil, api.Errorf(api.CodeInvalid, "lock home takes the new home as its argument").WithNext("runpane lock home %s", req.Machine)
	}
	to, err := s.Directory.Resolve(req.Home)
	if err != nil {
		return nil, err
	}
	// A home that cannot be reached would grant nothing, and could not hand over again.
	if _, err := api.DaemonStatus.Call(ctx, s.Caller, &api.Empty{Common: api.Common{Machine: to}}); err != nil {
		return nil, err
	}
	res := &api.LockHomeResult{Outcome: api.Done, Home: s.name(to), Changed: old.Home != to}
	ask := func(at string, setting api.LockSetting) (*api.LockSetting, error) {
		move := &api.PeerLockMoveRequest{Common: api.Common{Machine: at}, To: to, Force: res.Forced}
		move.Setting = &setting
		got, err := api.PeerLockMove.Call(ctx, s.Caller, move)
		if err != nil {
			return nil, err
		}
		return got.Moved, s.hear(&got.Setting)
	}
	err = s.follow(func(setting api.LockSetting) (*api.LockSetting, error) {
		at := cmp.Or(setting.Home, to)
		if !slices.Contains(s.Directory.Machines(), at) {
			return nil, errForgotten()
		}
		return ask(at, setting)
	})
	if api.Is(err, api.CodeUnreachable, api.CodeOutcomeUnknown) && old.Home != "" && old.Home != to {
		if !req.Force {
			return nil, api.AsError(err).WithNext("the present home must hand over; if it is gone for good: runpane lock home %s --force", res.Home)
		}
		res.Forced = true
		_, err = ask(to, s.setting())
	}
	return res, err
}

func errNoHome() error {
	return api.Errorf(api.CodeRefused, "locks have no home yet, and this workspace has several machines").
		WithNext("choose one that is rarely asleep: runpane lock home MACHINE")
}

func errForgotten() error {
	return api.Errorf(api.CodeUnreachable, "the home of locks is a machine that is not known here").
		WithNext("if it is gone for good: runpane lock home MACHINE --force")
}

// follow asks under the setting, and again under each newer one that it is told of.
func (s *Service) follow(ask func(api.LockSetting) (moved *api.LockSetting, err error)) error {
	const maxHops = 8
	for range maxHops {
		moved, err := ask(s.setting())
		if err != nil || moved == nil {
			return err
		}
		if err := s.hear(moved); err != nil {
			return err
		}
	}
	return api.Errorf(api.CodeConflict, "the home of locks keeps moving").WithNext("repeat the command")
}
