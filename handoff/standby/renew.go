package standby

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/handoff/standby/lease"
	"panemesh/internal/pause"
	"panemesh/internal/uptime"
	"panemesh/internal/wake"
	"panemesh/pane/panel"
	"panemesh/term/keeper"
)

// callLimit bounds one renewal.
const callLimit = 5 * time.Second

// keepRenewing sends each renewal when it is due, until ctx ends.
func (s *source) keepRenewing(ctx context.Context) {
	s.start(ctx)
	var failedAt time.Time
	var enforced []string
	for ctx.Err() == nil {
		wait := s.sleeper(ctx)
		s.mu.Lock()
		// An agent that is started in an armed Pane must freeze with the others.
		if terminals := s.armedTerminalsLocked(); !slices.Equal(terminals, enforced) && s.enforceLocked(ctx) == nil {
			enforced = terminals
		}
		sleep := s.untilRenewalLocked(failedAt)
		s.mu.Unlock()
		if sleep > 0 {
			wait(sleep)
			continue
		}
		if err := s.renew(ctx); err != nil {
			failedAt = time.Now()
		}
		// This comes after the attempt, so that an agent which goes on a moment after waking raises no alarm.
		s.showPauses(ctx)
	}
}

// start takes up the lease where the last daemon left it, which only the keeper knows.
func (s *source) start(ctx context.Context) {
	var left keeper.Lease
	var err error
	for ctx.Err() == nil {
		asking, cancel := context.WithTimeout(ctx, callLimit)
		left, err = s.Keeper.Lease(asking)
		cancel()
		if err == nil || api.Is(err, api.CodeUnsupported) {
			break
		}
		_ = pause.For(ctx, time.Second) // The loop ends with ctx.
	}
	s.locked(func() {
		s.cannotFreeze = err
		s.Lease.Start(s.times, left.Until)
		s.started = true
		s.record.change(api.Event{}, func(r *api.StandbyRecord) { r.To = s.To })
		if s.To != "" {
			// Without it, the standby may ignore this run's first renewal, and its answer puts that right.
			_ = s.saveLocked()
		}
		if s.To != "" || len(left.Terminals) > 0 {
			_ = s.enforceLocked(ctx) // The first renewal does it again.
		}
	})
}

// workingLocked lists the Panes that the standby is to cover.
func (s *source) workingLocked(panes []guardedPane) (ids []string) {
	if s.leaving || s.cannotFreeze != nil || s.excused[everyPane] > 0 {
		return nil
	}
	reachable := s.Network.Reachable(s.To)
	for _, pane := range panes {
		c, armed := s.copies[pane.ID], slices.Contains(s.Lease.Armed, pane.ID)
		// A copy that falls further and further behind is no cover. One that waits for the link is the standby's to judge.
		isBehind := c != nil && c.err != nil && c.round > 1 && !api.Is(c.err, api.CodeUnreachable)
		if pane.works(armed || c.showsWork()) && s.excused[pane.ID] == 0 && !isBehind && (armed || reachable && c.showsWork()) {
			ids = append(ids, pane.ID)
		}
	}
	return ids
}

func (s *source) keepLocked(panes []guardedPane) (ids []string) {
	for _, pane := range panes {
		if !s.leaving {
			ids = append(ids, pane.ID)
		}
	}
	return ids
}

// newsLocked changes when a renewal is called for, apart from the lease. The standby's records only say that it is time to ask.
func (s *source) newsLocked(panes []guardedPane) string {
	theirs, _ := bus.Get[api.StandbyRecord](s.Bus, s.To, api.KindStandby)
	news := fmt.Sprintln(s.keepLocked(panes), s.settled, theirs.Value.Closing)
	for held := range bus.Each[api.TakeoverRecord](s.Bus) {
		if held.Origin == s.To {
			news += fmt.Sprintln(held.Value.ID, held.Value.Over())
		}
	}
	return news
}

// untilRenewalLocked is how long the loop may sleep if nothing happens.
func (s *source) untilRenewalLocked(failedAt time.Time) time.Duration {
	if s.To == "" {
		return wake.Forever
	}
	if s.asks > s.tried {
		return 0
	}
	panes, sleep := s.guarded(), wake.Forever
	reachable := s.Network.Reachable(s.To)
	if at, needed := s.Lease.Due(s.workingLocked(panes)); needed && (reachable || len(s.Lease.Armed) > 0) {
		sleep = at - uptime.Now()
	}
	if reachable && s.newsLocked(panes) != s.told {
		sleep = 0
	}
	sleep = max(sleep, s.times.Renew/5-time.Since(failedAt))
	if len(s.Lease.Armed) > 0 {
		// A timer does not count the time that the machine sleeps.
		sleep = min(sleep, s.times.Renew/10)
	}
	return sleep
}

// renew is one exchange with the standby.
func (s *source) renew(ctx context.Context) (err error) {
	s.renewing.Lock()
	defer s.renewing.Unlock()
	s.mu.Lock()
	asks, panes := s.asks, s.guarded()
	news := s.newsLocked(panes)
	req := &api.StandbyRenewRequest{Common: api.Common{Machine: s.To}, Source: s.self(), Keep: s.keepLocked(panes), Settled: s.settled}
	err = s.changeLeaseLocked(ctx, func(h *lease.Holder) {
		renewal := h.Renew(s.workingLocked(panes), uptime.Now())
		req.Seq = renewal.Seq
		req.Covers = renewal.Covers
		req.Armed = renewal.Armed
		req.Patience = api.MillisOf(renewal.Patience)
	})
	s.mu.Unlock()
	defer s.locked(func() {
		if err != nil && s.renewErr == nil && ctx.Err() == nil {
			s.Log.Warn("renewing the lease with the standby", "error", err)
		}
		s.tried = asks
		s.renewErr = err
	})
	if err != nil || req.Machine == "" {
		return err
	}
	calling, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	res, err := api.StandbyRenew.Call(calling, s.Caller, req)
	if errors.Is(calling.Err(), context.DeadlineExceeded) && err != nil {
		return api.Errorf(api.CodeUnreachable, "%s does not answer", s.nameOf(req.Machine))
	}
	if err == nil {
		err = res.Check()
	}
	if err != nil {
		return err
	}
	s.locked(func() { s.theirRecords = res.Records })
	// The agents that it has taken over are stopped before any is thawed.
	settled, err := s.yieldAll(ctx, req.Machine, res.Takeovers)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// A standby can cover only what it was asked to.
	covered := slices.DeleteFunc(res.Covered, func(id string) bool { return !slices.Contains(req.Covers, id) })
	err = s.changeLeaseLocked(ctx, func(h *lease.Holder) { h.Answered(lease.Answer{Seq: res.Seq, Covered: covered, Closing: res.Closing}) })
	if err != nil {
		return err
	}
	if res.Seq != req.Seq {
		return api.Errorf(api.CodeConflict, "%s has had a later renewal in this machine's name", s.nameOf(req.Machine))
	}
	for _, id := range req.Covers {
		if c := s.copies[id]; c != nil && c.stop == nil && !res.Closing && !slices.Contains(covered, id) {
			// It has lost its copy.
			delete(s.copies, id)
		}
	}
	s.settled = settled
	s.told = news
	return nil
}

// changeLeaseLocked makes a change of the lease durable and gives it to the keeper, or leaves the lease as it was.
func (s *source) changeLeaseLocked(ctx context.Context, change func(*lease.Holder)) (err error) {
	before := s.Lease
	change(&s.Lease)
	differs := !slices.Equal(before.Armed, s.Lease.Armed) || before.Owed != s.Lease.Owed
	if differs {
		err = s.saveLocked()
	}
	if err != nil && len(s.Lease.Armed) <= len(before.Armed) && !slices.ContainsFunc(s.Lease.Armed, func(id string) bool { return !slices.Contains(before.Armed, id) }) {
		// A file that names too many is safe, and a full disk must not pause the agents.
		err = nil
	}
	if err == nil && (differs || len(s.Lease.Armed) > 0) {
		err = s.enforceLocked(ctx)
	}
	if err != nil {
		before.Seq = s.Lease.Seq
		s.Lease = before
	}
	return err
}

// armedAgentsLocked are the running agents of the armed Panes, also of one that is being moved.
func (s *source) armedAgentsLocked() (agents []api.PanelRecord) {
	for _, id := range s.Lease.Armed {
		agents = append(agents, s.movers(id)...)
	}
	return agents
}

func (s *source) armedTerminalsLocked() (terminals []string) {
	for _, agent := range s.armedAgentsLocked() {
		terminals = append(terminals, panel.TerminalOf(agent))
	}
	return terminals
}

// enforceLocked tells the keeper which terminals freeze, and when.
func (s *source) enforceLocked(ctx context.Context) error {
	if s.cannotFreeze != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err := s.Keeper.SetLease(ctx, keeper.Lease{Terminals: s.armedTerminalsLocked(), Until: s.Lease.Deadline()})
	if errors.Is(err, keeper.ErrEnded) {
		// Without a keeper there is no terminal to freeze.
		return nil
	}
	return err
}

// showPauses brings the panels' records into line with the lease.
func (s *source) showPauses(ctx context.Context) {
	s.showing.Lock()
	defer s.showing.Unlock()
	var paused []api.PanelRecord
	s.mu.Lock()
	if s.Lease.Paused(uptime.Now()) {
		paused = s.armedAgentsLocked()
	}
	s.mu.Unlock()
	for _, record := range bus.Own[api.PanelRecord](s.Bus) {
		isPaused := slices.ContainsFunc(paused, func(p api.PanelRecord) bool { return p.ID == record.ID })
		if isPaused != record.PausedAt.IsZero() || record.Ended != nil {
			continue
		}
		p, err := s.Panes.Panel(ctx, api.Target{Panel: record.ID})
		if err == nil {
			err = p.ShowPaused(isPaused)
		}
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("recording that an agent is paused, or goes on", "panel", record.ID, "error", err)
		}
	}
}

// sync returns after a renewal that began after its call, with what came of that.
func (s *source) sync(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var ask int
	s.locked(func() {
		s.asks++
		ask = s.asks
	})
	gaveUp := s.await(ctx, func() bool {
		if s.To == "" {
			err = nil
			return true
		}
		err = s.renewErr
		return s.tried >= ask
	})
	if gaveUp != nil {
		return gaveUp
	}
	return err
}

// release ends the lease on one Pane or on everyPane, and keeps it ended until resume is called. It must be, also after a failure.
func (s *source) release(ctx context.Context, paneID string) (resume func(), err error) {
	s.locked(func() { s.excused[paneID]++ })
	resume = func() {
		s.locked(func() {
			if s.excused[paneID]--; s.excused[paneID] == 0 {
				delete(s.excused, paneID)
			}
		})
	}
	released := func() bool {
		return len(s.Lease.Armed) == 0 || paneID != everyPane && !slices.Contains(s.Lease.Armed, paneID)
	}
	if s.await(ctx, released) != nil {
		return resume, api.Errorf(api.CodeUnreachable, "the standby, %s, does not answer, and may take the Pane over", s.nameOf(s.standby())).
			WithNext("try again when it does, or go on without it: runpane standby off")
	}
	return resume, nil
}
