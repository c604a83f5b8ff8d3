package handoff

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"time"

	"panemesh/api"
	"panemesh/handoff/note"
	"panemesh/internal/pause"
)

// step does a job's present step and names the next. forward also ends when the handoff is cancelled.
func (s *Service) step(daemon, forward context.Context, t *task, j *job) (err error) {
	switch j.Step {
	case stepWaiting:
		return s.await(forward, j)
	case stepPushing:
		j.Step = stepStarting
		return s.push(forward, j)
	case stepCopying:
		// The bulk goes while the agent still works, so that it is stopped only for the rest.
		j.Step = stepStopping
		if err := s.carry(forward, t, j); err != nil {
			return err
		}
		return s.sendAhead(forward, t, j)
	case stepStopping:
		if err := s.takeTurn(forward, t, j.Order.To); err != nil {
			return err
		}
		return s.stopAgents(daemon, t, j)
	case stepSending:
		j.Step = stepStarting
		if err := s.carry(forward, t, j); err != nil {
			return err
		}
		return s.sendConversations(forward, t, j)
	case stepStarting:
		return s.ask(forward, t, j)
	case stepFinishing:
		return s.finish(daemon, j)
	case stepUndoing:
		return s.undo(daemon, t, j)
	}
	return api.Errorf(api.CodeUnsupported, "the handoff is at the step %q, which this release does not know", j.Step)
}

// takeTurn waits, while the agents still work, until no other handoff has stopped its own for the same destination.
// Side by side they would share the link and wait for each other's checkouts and starts, all of them stopped.
func (s *Service) takeTurn(ctx context.Context, t *task, machine string) error {
	release, err := s.stopping.Take(ctx, machine)
	if err == nil {
		t.endTurn = sync.OnceFunc(release)
	}
	return err
}

// lookAgain is how often a destination that seems to be asleep is tried all the same.
const lookAgain = 30 * time.Second

// await waits for the destination, and then checks both ends afresh.
func (s *Service) await(ctx context.Context, j *job) error {
	if err := pause.For(ctx, retryPause); err != nil {
		return err
	}
	for due := time.After(lookAgain); ; {
		changed := s.Bus.Changed()
		if !s.Roster.Machines.Locate(j.Order.To).Stale {
			break
		}
		select {
		case <-changed:
		case <-time.After(retryPause):
		case <-ctx.Done():
			return ctx.Err()
		case <-due:
			if _, err := api.PeerHello.Call(ctx, s.Caller, &api.HelloRequest{Common: api.Common{Machine: j.Order.To}}); !api.Is(err, api.CodeUnreachable) {
				return s.prepare(ctx, j, false)
			}
			due = time.After(lookAgain)
		}
	}
	return s.prepare(ctx, j, false)
}

func (s *Service) push(ctx context.Context, j *job) error {
	if !j.Order.Push {
		return nil
	}
	tree := s.checkout(ctx, j)
	standing, err := tree.Standing(ctx, true)
	if err != nil {
		return err
	}
	if err := j.checkPushed(standing.ForPush(), false); err != nil {
		return err
	}
	j.Git, err = tree.Publish(ctx, standing, j.Order.NoteFile, "WIP: hand off to "+j.Destination.Name)
	if err == nil && j.Git.Branch != standing.Branch {
		j.warn("the work went to %s/%s, not to %s", j.Git.Remote, j.Git.Branch, standing.Branch)
	}
	return err
}

// carry captures the checkout as it is, and gives the destination what it lacks of that.
func (s *Service) carry(ctx context.Context, t *task, j *job) error {
	now, err := s.Panes.Capture(ctx, j.Source.PaneID, j.Source.Path)
	if now.Partial != nil {
		return now.Partial
	}
	// A working agent may delete a file as it is read. The commits can go ahead all the same.
	if err != nil && (j.Step != stepStopping || now.Head == "") {
		return err
	}
	send := &api.CommitsSendRequest{Dir: j.Source.Path, Rev: now.Head, To: j.Order.To, ToRepo: j.Order.Repo}
	if j.Repo.ID != 0 {
		send.ToRepo = j.repo()
	}
	res, err := s.Commits.Send(ctx, send, &t.sent)
	if err != nil {
		return err
	}
	j.Repo.Cloned = res.Cloned || j.Repo.ID != 0 && j.Repo.Cloned
	j.Repo.ID, j.Repo.Name, j.Repo.Path = res.Repo.ID, res.Repo.Name, res.Repo.Path
	if now.Snapshot != "" {
		earlier := j.Snapshot
		if n := len(now.Trail); earlier == "" && n > 1 {
			earlier = now.Trail[n-2].Snapshot
		}
		pane, _ := s.Panes.Pane(j.Source.PaneID) // A checkout that is no Pane counts as being of no repository.
		take := &api.CommitsTakeRequest{Common: api.Common{Machine: j.Order.To}, Repo: j.repo()}
		if err := s.Commits.SendSnapshot(ctx, j.Source.Path, pane.RepoID, now, earlier, take, &t.sent); err != nil {
			return err
		}
	}
	j.SentBytes = t.sent.Load()
	j.Git.Pushed = j.Git.Pushed && j.Git.Head == now.Head
	j.Git.Head, j.Git.Branch, j.Git.Dirty = now.Head, now.Branch, now.Dirty
	now.Panels = nil
	j.Task = now
	return nil
}

func (j *job) repo() api.RepoSelector { return api.RepoSelector(strconv.Itoa(j.Repo.ID)) }

// ask tells the destination to start, and takes its answer.
func (s *Service) ask(ctx context.Context, t *task, j *job) error {
	req := &api.HandoffArriveRequest{
		Common: api.Common{Machine: j.Order.To}, HandoffKey: api.HandoffKey{Key: j.key()},
		Mode: j.Mode, Source: j.Source, Repo: j.repo(), Task: j.Task, Remote: j.Git.Repository,
	}
	req.Task.Head = j.Git.Head
	req.Task.Branch = cmp.Or(j.Branch, j.Git.Branch)
	req.Task.Name = nameFor(req.Task.Branch)
	req.Task.Panels = j.launches()
	if j.Mode == api.HandoffLive {
		req.Task.Name = j.Source.Name
		req.Task.Epoch++
		req.SessionID = s.sessionOf(j.Source.PaneID)
	}
	for _, agent := range j.Agents {
		text := agent.Note
		if text != "" && j.Order.Note != "" {
			text += "\n\n"
		}
		text += note.Body(j.Order.Note)
		if text != "" {
			text = s.originOf(j).FrontMatter() + text + note.Instructions(j.Mode, j.Git, j.ReportBack)
		}
		req.Notes = append(req.Notes, text)
	}
	res, err := api.HandoffArrive.Open(ctx, s.Caller, req, api.IO{Item: func(json.RawMessage) error {
		t.endTurn()
		return nil
	}})
	// These are given before the handler runs.
	t.asked = t.asked || !api.Is(err, api.CodeUnreachable, api.CodeForbidden, api.CodeUnsupported, api.CodeInvalid, api.CodeNotFound)
	if err != nil {
		return err
	}
	j.State, j.Step, j.Arrival = api.HandoffRunning, stepFinishing, res.Arrival
	for _, warning := range res.Warnings {
		j.warn("%s", warning)
	}
	if res.Error != nil {
		j.undo(api.HandoffFailed, res.Error)
	}
	return nil
}

func (s *Service) finish(ctx context.Context, j *job) error {
	if j.Mode == api.HandoffLive {
		if err := s.Panes.Moved(ctx, j.Source.PaneID, api.Move{Handoff: j.ID, Machine: j.Destination.Name, PaneID: j.Pane.ID}, j.Snapshot); err != nil {
			return err
		}
		for _, late := range s.Panes.RunningAgents(j.Source.PaneID) {
			j.warn("%s (%s) was started after the handoff began, and still runs on %s", late.Title, late.ID, j.Source.Machine)
		}
	}
	j.end(api.HandoffDone)
	return nil
}

// end drops the texts, which have no more reason to be here.
func (j *job) end(state string) {
	j.State, j.Step, j.Agents, j.Order.Note = state, "", nil, ""
}

// undo gives the task back to the source.
func (s *Service) undo(ctx context.Context, t *task, j *job) error {
	if j.Withdraw {
		letter := &api.HandoffWithdrawRequest{Common: api.Common{Machine: j.Order.To, OpID: api.StepOpID(j.key(), "withdraw")}, HandoffKey: api.HandoffKey{Key: j.key()}}
		id, err := s.Outbox.Post(api.HandoffWithdraw.Command, letter, api.CodeFailed, api.CodeTimeout)
		if err != nil {
			return err
		}
		// A destination that is up stops its agent before this one is resumed.
		if s.Outbox.Await(ctx, id).Waiting() {
			j.warn("an agent may be running on %s until that machine is reachable again; it is then stopped, and any changes of its own are kept", j.Destination.Name)
		}
	}
	if j.Mode == api.HandoffLive {
		if err := s.resumeAgents(ctx, j); err != nil {
			return err
		}
	}
	t.asked = false
	if j.After == api.HandoffWaiting && t.cancelled() {
		j.After, j.Error = api.HandoffCancelled, errCalledOff
	}
	if j.After == api.HandoffWaiting {
		j.State, j.Step, j.After, j.Agents, j.Attempt = api.HandoffWaiting, stepWaiting, "", nil, j.Attempt+1
		return nil
	}
	if j.Mode == api.HandoffLive && j.After == api.HandoffFailed {
		j.Error = &api.Error{Code: j.Error.Code, Message: fmt.Sprintf("%s; the task stays on %s", j.Error.Message, j.Source.Machine), Next: j.Error.Next}
	}
	j.end(j.After)
	return nil
}
