package handoff

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/bus/ops"
	"panemesh/internal/pause"
)

// The steps. Each can be repeated, and the next is stored before it begins. Until
// stepStarting the source may undo on its own; from then on, only the destination's
// answer or the user's force decides.
const (
	stepWaiting   = "waiting"
	stepPushing   = "pushing"
	stepCopying   = "copying"
	stepStopping  = "stopping"
	stepSending   = "sending"
	stepStarting  = "starting"
	stepFinishing = "finishing"
	stepUndoing   = "undoing"
)

// job is a handoff as its source stores it. Only Handoff goes into the journal, and without screens.
type job struct {
	api.Handoff
	// Task is as it was last sent. Its panels are in Agents.
	api.Task
	Order api.HandoffOrder `json:"order"`
	// Attempt counts the times that it was undone and begun again.
	Attempt int       `json:"attempt"`
	Inbox   string    `json:"inbox,omitempty"`
	Agents  []leaving `json:"agents,omitempty"`
	// After is the state in which stepUndoing ends, and Withdraw says that the destination must be told.
	After    string `json:"after,omitempty"`
	Withdraw bool   `json:"withdraw,omitempty"`
}

func (j *job) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(j.Warnings, text) {
		j.Warnings = append(slices.Clip(j.Warnings), text)
	}
}

// key names the present attempt at the destination.
func (j *job) key() string {
	_, source, _ := api.ParseID(j.ID)
	return api.MakeID(api.KindHandoff, source, fmt.Sprint(j.ID, "/", j.Attempt))
}

// task is a job while its daemon runs. The job belongs to the goroutine that drives it.
type task struct {
	job  job
	sent atomic.Int64
	// asked says that the destination may have been told to start.
	asked  bool
	driven bool
	// ahead has what the destination holds of each conversation, by its path there. A daemon that starts sends them whole.
	ahead map[string]beginning
	// endTurn lets the next handoff stop its agents. It may be called at any time, and again.
	endTurn func()

	mu      sync.Mutex
	public  api.Handoff
	changed chan struct{}
	// calledOff is closed by `handoff cancel`.
	calledOff chan struct{}
}

func newTask(j job) *task {
	return &task{
		job: j, public: j.Handoff, asked: j.Step == stepStarting, endTurn: func() {},
		changed: make(chan struct{}), calledOff: make(chan struct{}),
	}
}

func (t *task) watch() (api.Handoff, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.public, t.changed
}

func (t *task) now() api.Handoff {
	h, _ := t.watch()
	return h
}

func (t *task) cancelled() bool {
	select {
	case <-t.calledOff:
		return true
	default:
		return false
	}
}

func (s *Service) underWay() []*task {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.tasks))
}

// errCalledOff keeps a cancelled handoff from taking another step forward.
var errCalledOff = api.Errorf(api.CodeSuperseded, "the handoff was cancelled")

// store makes a job's state durable, and then known.
func (s *Service) store(t *task, j *job) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cancelled() && j.After == "" {
		return errCalledOff
	}
	j.UpdatedAt = time.Now().UTC()
	if err := s.jobs().Put(j.ID, j); err != nil {
		return err
	}
	s.publish(j.Handoff)
	t.public = j.Handoff
	close(t.changed)
	t.changed = make(chan struct{})
	return nil
}

func (s *Service) loadJobs() {
	for _, j := range s.jobs().All(s.Log) {
		s.publish(j.Handoff)
		if !j.Over() {
			s.tasks[j.ID] = newTask(*j)
		}
	}
}

// Run drives this machine's handoffs until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var drivers sync.WaitGroup
	defer drivers.Wait()
	defer s.stop()
	s.settleMarks(ctx)
	s.expire(time.Now())
	tidy := time.NewTicker(time.Hour)
	defer tidy.Stop()
	for {
		for _, t := range s.underWay() {
			if !t.driven {
				t.driven = true
				drivers.Go(func() { s.drive(ctx, t) })
			}
		}
		select {
		case <-s.wake:
		case now := <-tidy.C:
			s.expire(now)
		case <-ctx.Done():
			return
		}
	}
}

// settleMarks frees the Panes that are marked as leaving by a handoff which is over. Format 1 could leave one so.
func (s *Service) settleMarks(ctx context.Context) {
	for _, pane := range bus.Own[api.PaneRecord](s.Bus) {
		if pane.Moved == nil || pane.Moved.PaneID != "" {
			continue
		}
		move := *pane.Moved
		j, err := s.jobs().Get(move.Handoff)
		switch {
		case j != nil && j.State == api.HandoffDone:
			move.PaneID = j.Pane.ID
			err = s.Panes.Moved(ctx, pane.ID, move, j.Snapshot)
		case err == nil && (j == nil || j.Over()):
			_, _, err = s.Panes.Stay(ctx, pane.ID, move.Handoff, nil)
		}
		if err != nil {
			s.Log.Warn("a Pane stays marked as leaving", "pane", pane.ID, "error", err)
		}
	}
}

// expire forgets old handoffs.
func (s *Service) expire(now time.Time) {
	for _, h := range bus.Own[api.Handoff](s.Bus) {
		if h.Over() && now.Sub(h.UpdatedAt) > ops.Kept && s.Bus.Delete(h, api.Event{}) == nil {
			_ = s.jobs().Delete(h.ID) // One that stays is published and expired again.
		}
	}
	s.inbox().Expire(now.Add(-ops.Kept))
}

// retryPause is the time between tries of a step that must not be given up.
const retryPause = time.Second

// drive takes a job to its end.
func (s *Service) drive(daemon context.Context, t *task) {
	forward, cancel := context.WithCancel(daemon)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-t.calledOff:
			cancel()
		case <-forward.Done():
		}
	})
	defer watcher.Wait()
	defer cancel()
	for !t.job.Over() {
		// A step works on a copy, so that one which fails leaves the job as it is stored.
		j := t.job.clone()
		err := s.step(daemon, forward, t, &j)
		if err == nil {
			err = s.store(t, &j)
		}
		if err != nil || j.Step != stepSending && j.Step != stepStarting {
			t.endTurn()
		}
		if err != nil && daemon.Err() == nil {
			j, err = s.setBack(t, err)
		}
		if err == nil {
			t.job = j
		} else if pause.For(daemon, retryPause) != nil {
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tasks[t.job.ID] == t {
		delete(s.tasks, t.job.ID)
	}
}

func (j *job) clone() job {
	c := *j
	if c.Agents = slices.Clone(j.Agents); j.Repo != nil {
		c.Repo = new(*j.Repo)
	}
	return c
}

// setBack decides what the failure of a step means. An error means that the step is to be tried again.
func (s *Service) setBack(t *task, cause error) (job, error) {
	j := t.job.clone()
	unreachable := api.Is(cause, api.CodeUnreachable)
	switch {
	case j.Step == stepUndoing, j.Step == stepFinishing:
		s.Log.Warn("a handoff cannot be concluded yet", "handoff", j.ID, "error", cause)
		return j, cause
	case t.cancelled():
		j.undo(api.HandoffCancelled, errCalledOff)
		j.Withdraw = t.asked
	case j.Step == stepStarting && t.asked:
		if j.State == api.HandoffUnknown {
			return j, cause
		}
		j.State = api.HandoffUnknown
	case unreachable && j.Order.WhenOnline:
		j.undo(api.HandoffWaiting, nil)
	default:
		j.undo(api.HandoffFailed, api.AsError(cause))
	}
	if err := s.store(t, &j); err != nil && (j.After == "" || t.asked || errors.Is(err, errCalledOff)) {
		return j, err
	}
	// Nothing has started elsewhere, so a full disk need not keep the agent stopped.
	return j, nil
}

func (j *job) undo(after string, why *api.Error) {
	j.State, j.Step, j.After, j.Error = api.HandoffRunning, stepUndoing, after, why
}
