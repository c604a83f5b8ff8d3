package fleet

import (
	"context"
	"errors"
	"net"
	"time"

	"panemesh/api"
	"panemesh/api/wire"
	"panemesh/internal/wake"
	"panemesh/mesh"
)

// patience keeps a command aimed at a stopped machine under 5 s.
const patience = 3500 * time.Millisecond

// How long a link rests between tries. News from the tailnet, the gossip or the peer ends a rest.
const (
	firstRest   = 100 * time.Millisecond
	daemonRest  = 4 * time.Second
	offlineRest = 30 * time.Second
	// strangerRest is for a device that never had a daemon, such as a phone.
	strangerRest = 5 * time.Minute
	// nudgeEvery stops two daemons from waking each other for ever.
	nudgeEvery = 2 * time.Second
)

var (
	errOffTailnet = errors.New("this machine is off the tailnet")
	errStopped    = errors.New("its daemon has stopped")
	errRestarted  = errors.New("its daemon has restarted")
)

// link is the connection to one device. It learns which machine that is, keeps
// track of whether it answers and, if it grants this machine full access, copies its journal.
type link struct {
	fleet  *Fleet
	run    *run
	client *pool
	stop   context.CancelFunc
	wake   chan struct{}

	// The rest is guarded by Fleet.mu.
	device mesh.Device
	// machine is set while the device answers.
	machine *machine
	// following says that it answers and that all that can be copied has been.
	following bool
	// err is why it does not answer, or why its journal is not being copied.
	err     error
	peerRun string
	nudged  time.Time
	rest    time.Duration
	abort   context.CancelFunc
}

// linkTo starts a link. The caller holds mu.
func (f *Fleet) linkTo(r *run, d mesh.Device) *link {
	ctx, stop := context.WithCancel(r.ctx)
	l := &link{fleet: f, run: r, stop: stop, wake: make(chan struct{}, 1), device: d, abort: func() {}}
	l.client = newPool(ctx, r, d.ID)
	r.links[d.ID] = l
	r.running.Go(func() { l.keep(ctx) })
	return l
}

var errNoAnswer = errors.New("it does not answer")

// keep tries for as long as the link lasts.
func (l *link) keep(ctx context.Context) {
	defer l.client.CloseIdle()
	f := l.fleet
	for woken := false; ctx.Err() == nil; {
		leave := l.awaitTurn(ctx, woken)
		attempt, abort := context.WithCancel(mesh.InBackground(ctx))
		f.mu.Lock()
		l.abort = abort
		f.mu.Unlock()
		hello, err := l.greet(attempt)
		if leave(); err == nil {
			l.follow(attempt, hello)
		}
		abort()
		f.mu.Lock()
		l.rest = min(max(2*l.rest, firstRest), l.longestRest())
		rest := l.rest
		f.mu.Unlock()
		woken = wake.Within(ctx, rest, l.wake)
	}
}

// awaitTurn holds back only a device that should answer and has not. One that is offline
// is seldom tried, and would keep the others waiting.
func (l *link) awaitTurn(ctx context.Context, woken bool) (leave func()) {
	l.fleet.mu.Lock()
	silent := l.device.Online && errors.As(l.err, new(*wire.LinkError))
	l.fleet.mu.Unlock()
	if !silent {
		return func() {}
	}
	return l.run.lanes.enter(ctx, woken, l.wake)
}

func (l *link) longestRest() time.Duration {
	known := l.fleet.machineOn(l.device.ID) != nil
	switch {
	case !known && (l.device.Level != mesh.Full && !l.device.Knocked || !errors.As(l.err, new(*api.Error))):
		return strangerRest
	case l.device.Online || l.device.Alive:
		return daemonRest
	}
	return offlineRest
}

// greet asks the device which machine it is, and records the answer or its lack.
func (l *link) greet(ctx context.Context) (*api.Hello, error) {
	limit := patience
	if l.client.peerRun() != "" {
		limit = wire.LongestStall
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	hello, err := api.PeerHello.Call(limited, l.client, &api.HelloRequest{Run: l.run.id})
	f := l.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case l.run.ctx.Err() != nil || l.run.links[l.device.ID] != l:
		return nil, &wire.LinkError{Err: errOffTailnet}
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, wire.ErrSilent):
		err = &wire.LinkError{Err: errNoAnswer}
	case api.Is(err, api.CodeUnreachable):
		err = &wire.LinkError{Err: errStopped}
	case err == nil:
		if err = compatible(hello); err == nil {
			err = f.bind(l, hello)
		}
	}
	if err != nil {
		l.drop(err)
		return nil, err
	}
	l.peerRun = hello.Run
	return hello, nil
}

func compatible(h *api.Hello) error {
	switch {
	case h.Protocol < api.OldestProtocol:
		return api.Errorf(api.CodeUnsupported, "it speaks protocol %d, and this machine needs at least %d", h.Protocol, api.OldestProtocol).
			WithNext("upgrade runpane on %s", h.Name)
	case h.OldestProtocol > api.Protocol:
		return api.Errorf(api.CodeUnsupported, "it needs at least protocol %d, and this machine speaks %d", h.OldestProtocol, api.Protocol).
			WithNext("upgrade runpane on this machine")
	}
	return nil
}

// follow copies a machine's journal until that fails. A copy is kept while that
// machine grants this one full access, whatever it gets in return.
func (l *link) follow(ctx context.Context, hello *api.Hello) {
	f, journal := l.fleet, l.fleet.cfg.Bus
	origin, full := hello.MachineID, !hello.Guest
	var err error
	if full {
		l.run.running.Go(func() { l.heed(ctx) })
		_, err = api.PeerJournal.Open(wire.WithBeat(ctx, slowBeat), l.client, &api.PeerJournalRequest{After: journal.Position(origin)}, api.IO{
			Item: api.Items(func(batch api.Batch) error { return l.take(ctx, origin, batch) }),
		})
	}
	callsOnly := !full || api.Is(err, api.CodeForbidden) && err.Error() != wire.NotAdmitted
	if callsOnly {
		if err = nil; f.holds(origin) {
			err = journal.Forget(origin)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case ctx.Err() != nil:
	case errors.As(err, new(*wire.LinkError)):
		l.drop(err)
	case api.Is(err, api.CodeUnreachable):
		l.drop(errStopped)
	default:
		if err != nil && l.err == nil {
			f.cfg.Log.Warn("copying a peer's journal", "peer", l.device.Name, "error", err)
		}
		l.following, l.err = callsOnly && err == nil, err
		f.changed.Fire()
	}
}

func (l *link) take(ctx context.Context, origin string, batch api.Batch) error {
	if err := l.fleet.cfg.Bus.Import(origin, batch); err != nil {
		return err
	}
	l.fleet.mu.Lock()
	defer l.fleet.mu.Unlock()
	if batch.Current && !l.following && ctx.Err() == nil {
		l.following, l.err = true, nil
		l.fleet.changed.Fire()
	}
	return nil
}

// The methods below are called with Fleet.mu held.

// drop notes that the device does not answer.
func (l *link) drop(why error) {
	if m := l.machine; m != nil {
		l.fleet.cfg.Log.Info("lost a machine", "name", m.Name, "why", why)
		m.link, m.LastSeen, m.downAt = nil, time.Now(), time.Now().Add(downAfter)
		l.rest = 0
		l.abort()
	}
	l.machine, l.following, l.err = nil, false, why
	// Whatever ended one connection has probably ended them all, unannounced.
	l.client.CloseIdle()
	// A device that crashed never says that its own are dead, and TCP takes hours
	// to ask. The most recent are spared, as they may be of its next run.
	l.run.idle.HangUp(patience, func(c net.Conn) bool { return c.(*mesh.Conn).Device == l.device.ID })
	l.fleet.changed.Fire()
}

func (l *link) close() {
	l.drop(errOffTailnet)
	l.stop()
	delete(l.run.links, l.device.ID)
}

// retry ends the link's rest.
func (l *link) retry() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// see takes in the tailnet's latest word on the device.
func (l *link) see(d mesh.Device) {
	old := l.device
	l.device = d
	switch {
	case d.Level != old.Level, d.Knocked && !old.Knocked:
		l.following, l.rest = false, 0
		l.abort()
		l.retry()
	case l.machine == nil && (d.Online && !old.Online || d.Alive && !old.Alive):
		l.rest = 0
		l.retry()
	case l.machine == nil:
	case old.Online && !d.Online, old.Alive && !d.Alive:
		// A hint that it has gone is checked at once.
		l.abort()
		l.retry()
	}
}

// greeted takes in that the device's daemon has said hello to this one.
func (l *link) greeted(peerRun string) {
	restarted := l.peerRun != "" && l.peerRun != peerRun
	if l.peerRun = peerRun; restarted {
		l.drop(errRestarted)
	}
	if restarted || time.Since(l.nudged) > nudgeEvery {
		if l.nudged = time.Now(); l.machine == nil {
			// A try that began before the peer was there would sit out TCP's retransmission timer.
			l.abort()
		}
		l.retry()
	}
}
