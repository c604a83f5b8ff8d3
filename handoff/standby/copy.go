package standby

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"panemesh/agent/hook"
	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/bus"
	"panemesh/handoff/commits"
	"panemesh/internal/wake"
	"panemesh/pane/checkpoint"
	"panemesh/pane/worktree"
)

// guardedPane is a Pane of which the standby is to have a copy.
type guardedPane struct {
	api.PaneRecord
	// agents are those that run, or else the last that ran. A worker cannot move, and is left out.
	agents []api.PanelRecord
	// commands counts those that its shells have finished, each of which may have changed files.
	commands int
	// drafted is when its user last typed at a draft.
	drafted time.Time
}

// guarded lists this machine's Panes that have a worktree and an agent.
func (c *Config) guarded() (panes []guardedPane) {
	panels := c.Roster.PanelsByPane()
	for _, record := range bus.Own[api.PaneRecord](c.Bus) {
		if record.RepoID == 0 || record.Moved != nil {
			continue
		}
		pane := guardedPane{PaneRecord: record}
		var ended []api.PanelRecord
		for _, held := range panels[record.ID] {
			panel := held.Value
			pane.commands += panel.Activity.Finished
			if _, isWorker := c.Panes.WorkerIn(panel.ID); isWorker || !checkpoint.IsAgent(panel) {
				continue
			}
			if panel.Ended == nil {
				pane.agents = append(pane.agents, panel)
			} else {
				ended = []api.PanelRecord{panel}
			}
		}
		if pane.agents == nil {
			pane.agents = ended
		}
		if pane.agents != nil {
			panes = append(panes, pane)
		}
	}
	return panes
}

// works reports whether an agent is in a turn. One whose state is not known is taken to be as it was.
func (p guardedPane) works(before bool) bool {
	return slices.ContainsFunc(p.agents, func(a api.PanelRecord) bool {
		return a.Ended == nil && (a.Agent.State == api.Working || a.Agent.State == api.Unknown && before)
	})
}

// stamp changes whenever a turn begins or ends.
func (p guardedPane) stamp() string {
	stamp := p.Name
	for _, a := range p.agents {
		stamp += fmt.Sprintln(a.ID, a.Run, a.Ended != nil, a.Agent.State, a.Agent.Since.UnixNano())
	}
	return stamp
}

// copyState is what the source knows of one copy. It is guarded by the source's mu.
type copyState struct {
	// held is the last that the standby was known to have. Unless isSure, it may have a later one.
	held     *api.Copy
	isSure   bool
	copiedAt time.Time
	err      error

	// stamp, commands and drafted are the Pane's when the last attempt began, at triedAt. round counts those since the stamp changed.
	stamp    string
	commands int
	drafted  time.Time
	triedAt  time.Time
	round    int
	// stop is set while an attempt runs.
	stop context.CancelFunc
}

func (c *copyState) cancel() {
	if c.stop != nil {
		c.stop()
	}
}

// isAwaited reports whether the first attempt has yet to end.
func (c *copyState) isAwaited() bool { return c == nil || c.held == nil && c.err == nil }

// showsWork reports whether the standby would find a working agent in its copy.
func (c *copyState) showsWork() bool { return c != nil && c.held != nil && showsWork(c.held) }

func showsWork(held *api.Copy) bool {
	return slices.ContainsFunc(held.Agents, func(a api.CopiedAgent) bool { return a.Working && a.State != api.Blocked })
}

// due returns when the next attempt is. It reports false if nothing calls for one, so an idle Pane costs nothing.
func (c *copyState) due(pane guardedPane, every time.Duration) (at time.Time, needed bool) {
	switch {
	case c.stop != nil:
		return at, false
	case c.stamp != pane.stamp():
		return c.triedAt, true
	case c.err != nil && !pane.works(true):
		// What is wrong may stay so for long.
		return c.triedAt.Add(every / 8 << min(c.round, 8)), true
	case c.err != nil || pane.works(c.showsWork()):
		// People close the lid just after a prompt, so the first copies of a turn follow each other more closely.
		return c.triedAt.Add(every / 8 << min(c.round-1, 3)), true
	}
	return c.triedAt.Add(every), c.commands != pane.commands || !c.drafted.Equal(pane.drafted)
}

func (s *source) copyingLocked() bool {
	for _, c := range s.copies {
		if c.stop != nil {
			return true
		}
	}
	return false
}

// atOnce bounds the Panes that are copied, or checked, together.
const atOnce = 4

// keepCopying starts each copy when it is due, until ctx ends.
func (s *source) keepCopying(ctx context.Context) {
	var copying sync.WaitGroup
	defer copying.Wait()
	turns := make(chan struct{}, atOnce)
	for ctx.Err() == nil {
		wait, sleep := s.sleeper(ctx), wake.Forever
		s.mu.Lock()
		var panes []guardedPane
		if s.To != "" && !s.leaving && s.Network.Reachable(s.To) {
			panes = s.guarded()
			for id, c := range s.copies {
				if c.stop == nil && !slices.ContainsFunc(panes, func(p guardedPane) bool { return p.ID == id }) {
					delete(s.copies, id)
				}
			}
		}
		for _, pane := range panes {
			c := cmp.Or(s.copies[pane.ID], new(copyState))
			s.copies[pane.ID] = c
			var hasDraft bool
			if pane.drafted, hasDraft = s.draftedAt(ctx, pane); hasDraft {
				sleep = min(sleep, s.times.Takeover/4)
			}
			switch at, needed := c.due(pane, s.times.Takeover/4); {
			case !needed:
			case time.Until(at) > 0:
				sleep = min(sleep, time.Until(at))
			default:
				copying.Go(s.attemptLocked(ctx, pane, c, turns))
			}
		}
		s.mu.Unlock()
		wait(sleep)
	}
}

// sleeper returns a wait that ends early at any news from now on. Without a standby, only the choice of one is news.
func (s *source) sleeper(ctx context.Context) func(time.Duration) {
	changed := s.changed.Next()
	var records, machines <-chan struct{}
	if s.standby() != "" {
		records, machines = s.Bus.Changed(), s.Network.Changed()
	}
	return func(limit time.Duration) {
		select {
		case <-changed:
		case <-records:
		case <-machines:
		case <-time.After(limit):
		case <-ctx.Done():
		}
	}
}

// attemptLocked notes that a copy begins, and returns the work.
func (s *source) attemptLocked(ctx context.Context, pane guardedPane, c *copyState, turns chan struct{}) func() {
	if c.stamp != pane.stamp() {
		c.round = 0
	}
	c.round++
	c.stamp = pane.stamp()
	c.commands = pane.commands
	c.drafted = pane.drafted
	ctx, stop := context.WithCancel(ctx)
	c.stop = stop
	to, held, isSure := s.To, c.held, c.isSure
	return func() {
		defer stop()
		turns <- struct{}{}
		next, err := s.copy(ctx, to, pane, held, isSure)
		<-turns
		s.locked(func() {
			if err != nil && ctx.Err() == nil && (c.err == nil || c.err.Error() != err.Error()) {
				s.Log.Warn("copying a Pane to the standby", "pane", pane.ID, "error", err)
			}
			c.stop = nil
			c.triedAt = time.Now()
			c.err = err
			c.isSure = err == nil
			if err == nil {
				c.held = next
				c.copiedAt = next.At
			}
		})
	}
}

// copy brings the standby's copy of a Pane up to date, and sends only what that lacks.
func (s *source) copy(ctx context.Context, to string, pane guardedPane, held *api.Copy, isSure bool) (*api.Copy, error) {
	there := api.Common{Machine: to}
	if !isSure {
		res, err := api.StandbyHeld.Call(ctx, s.Caller, &api.StandbyHeldRequest{Common: there, PaneID: pane.ID})
		if err == nil {
			err = res.Check()
		}
		if err != nil {
			return nil, err
		}
		held = res.Held
	}
	held = cmp.Or(held, new(api.Copy))
	session, _ := s.Roster.SessionOf(pane.ID)
	next := &api.Copy{
		PaneID: pane.ID, At: time.Now().UTC(), SessionID: session.ID,
		Source: api.HandoffSource{Machine: s.Network.Name(), Name: pane.Name, PaneID: pane.ID, Path: pane.WorktreePath},
	}
	// The conversations are read before the files. An agent can make sense of
	// a change that it does not remember, but would trust a memory of one that is missing.
	for _, launch := range s.launches(ctx, pane) {
		agent, err := s.copyAgent(ctx, there, pane.ID, launch, held)
		if err != nil {
			return nil, err
		}
		next.Agents = append(next.Agents, agent)
	}
	now, err := s.Checkpoints.Present(ctx, pane.ID, held.Task.Snapshot)
	if err != nil {
		return nil, err
	}
	if next.Task, err = s.Panes.AsDeparting(ctx, pane.ID, now.Task); err != nil {
		return nil, err
	}
	for i := range next.Agents {
		s.addUnsaved(&next.Agents[i], now.Prompts[next.Agents[i].PanelID], next.At)
	}
	err = s.send(ctx, there, now.Tree, next, held)
	if err != nil && held.PaneID != "" && ctx.Err() == nil && !api.Is(err, api.CodeUnreachable, api.CodeSuperseded) {
		// Either side may have lost what the two were thought to share.
		err = s.send(ctx, there, now.Tree, next, new(api.Copy))
	}
	return next, err
}

// launches says how a Pane's agents would be started elsewhere.
func (s *source) launches(ctx context.Context, pane guardedPane) (launches []api.Launch) {
	for _, launch := range s.Panes.Launches(ctx, pane.PaneRecord) {
		if slices.ContainsFunc(pane.agents, func(a api.PanelRecord) bool { return a.ID == launch.PanelID }) {
			launches = append(launches, s.Panes.Equip(ctx, pane.PaneRecord, s.Panes.Plainly(launch)))
		}
	}
	return launches
}

// screenRows is how much of an agent's terminal a copy has.
const screenRows = 120

func (s *source) copyAgent(ctx context.Context, there api.Common, paneID string, launch api.Launch, held *api.Copy) (api.CopiedAgent, error) {
	agent := api.CopiedAgent{Launch: launch}
	p, err := s.Panes.Panel(ctx, api.Target{Panel: launch.PanelID})
	if err != nil {
		return agent, err
	}
	agent.Screen = *p.Screen(screenRows)
	agent.State = agent.Screen.State.AgentState
	agent.LastMessage, _ = p.LastMessage(ctx) // It may have said nothing.
	var before api.CopiedAgent
	for _, earlier := range held.Agents {
		if earlier.PanelID == launch.PanelID {
			before = earlier
			// A state that is not known is no end of a turn.
			agent.Working = agent.Working || agent.State == api.Unknown && launch.Run != 0 && earlier.Working && earlier.State != api.Blocked
		}
	}
	if err := s.copyBelongings(ctx, there, paneID, &agent, before.Attached); err != nil {
		return agent, err
	}
	rules, unknown := s.Panes.Agent(launch.Type)
	if unknown != nil || launch.Transcript == "" {
		return agent, nil
	}
	open := func() (io.ReadCloser, error) {
		return transcript.OpenWhole(transcript.DirsFor(s.Panes.Git(ctx).Env), rules.Transcript, launch.Transcript)
	}
	agent.Saved, err = sendGrowing(open, before.Saved, func(name string, offset int64, rest io.Reader) error {
		req := &api.StandbyAppendRequest{Common: there, PaneID: paneID, Name: name, Offset: offset}
		_, err := api.StandbyAppend.Open(ctx, s.Caller, req, api.IO{In: rest})
		return err
	})
	return agent, err
}

// tally counts and sums what is written to it.
type tally struct{ api.CopiedFile }

func (t *tally) Write(data []byte) (int, error) {
	t.Size += int64(len(data))
	t.CRC = crc32.Update(t.CRC, crc32.IEEETable, data)
	return len(data), nil
}

// sendGrowing sends what a file has gained since before. One that has changed otherwise is sent whole, under a new name.
func sendGrowing(open func() (io.ReadCloser, error), before api.CopiedFile, send func(name string, offset int64, rest io.Reader) error) (api.CopiedFile, error) {
	file, err := open()
	if err != nil {
		return api.CopiedFile{}, err
	}
	defer file.Close()
	read := &tally{api.CopiedFile{Name: cmp.Or(before.Name, api.NewToken())}}
	if _, err := io.CopyN(read, file, before.Size); err != nil && !errors.Is(err, io.EOF) {
		return api.CopiedFile{}, err
	}
	if before.Name != "" && read.CopiedFile != before {
		return sendGrowing(open, api.CopiedFile{}, send)
	}
	if err := send(read.Name, before.Size, io.TeeReader(file, read)); err != nil {
		return api.CopiedFile{}, err
	}
	return read.CopiedFile, nil
}

// addUnsaved gives an agent's copy the prompts of its turn, if the conversation that was read at some time may lack them.
func (s *source) addUnsaved(agent *api.CopiedAgent, turn checkpoint.Prompts, readAt time.Time) {
	// An agent saves its prompt within seconds, and looking for it means reading all of a long turn.
	if agent.Saved.Size > 0 && readAt.Sub(turn.Since) > 30*time.Second {
		return
	}
	if rules, err := s.Panes.Agent(agent.Type); err == nil && transcript.SavedPromptBetween(rules.Transcript, agent.Transcript, turn.Since, readAt) {
		return
	}
	// A queued prompt arrives as one.
	agent.Unsaved = slices.DeleteFunc(slices.Clone(turn.Texts), func(text string) bool {
		return slices.ContainsFunc(agent.Belongings.Queued, func(queued string) bool { return hook.Digest(queued) == hook.Digest(text) })
	})
}

// send gives the standby the commits and the files of a copy, and then the copy takes the place of the one that it held.
func (s *source) send(ctx context.Context, there api.Common, tree worktree.Checkpoints, next, held *api.Copy) error {
	var sent atomic.Int64
	task := next.Task
	next.RepoID = held.RepoID
	next.From = held.From
	if task.Head != held.Task.Head {
		order := &api.CommitsSendRequest{Dir: tree.Path, Rev: task.Head, To: there.Machine}
		if held.RepoID != 0 {
			order.ToRepo = api.RepoSelector(strconv.Itoa(held.RepoID))
		}
		res, err := s.Commits.Send(ctx, order, &sent)
		if err != nil {
			return err
		}
		next.RepoID = res.Repo.ID
		next.From = tree.Origin(ctx, task.Head, task.Branch)
	}
	keep := func(pack io.Reader) error {
		req := &api.StandbyKeepRequest{Common: there, Copy: *next, Age: api.MillisOf(time.Since(next.At))}
		_, err := api.StandbyKeep.Open(ctx, s.Caller, req, api.IO{In: pack})
		return err
	}
	if task.Snapshot == held.Task.Snapshot {
		return keep(nil)
	}
	git, err := tree.InStore(ctx, tree.Path, tree.Store)
	if err != nil {
		return err
	}
	shared := []string{task.Head}
	if held.Task.Snapshot != "" {
		shared = append(shared, worktree.SnapshotTrees(held.Task.Snapshot)...)
	}
	return commits.PackInto(ctx, func(ctx context.Context, w io.Writer) error {
		return git.Pack(ctx, tree.Path, []string{task.Snapshot}, shared, w)
	}, &sent, keep)
}
