package start

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"sync/atomic"

	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/handoff/note"
	"panemesh/pane"
	"panemesh/pane/checkpoint"
)

// fork has a machine plant a checkpoint as a Task of its own. It arrives as a handoff does, but nothing leaves.
func (s *Service) fork(ctx context.Context, req *api.ForkRequest) (*api.ForkResult, error) {
	first, err := s.Panes.Pane(req.Pane)
	if err != nil {
		return nil, err
	}
	to := s.self()
	if req.On != "" {
		if to, err = s.Roster.Machines.Resolve(req.On); err != nil {
			return nil, err
		}
	}
	source, err := s.Checkpoints.Source(ctx, first, req.Turn, req.Before)
	if err != nil {
		return nil, err
	}
	key := api.MakeID(api.KindHandoff, s.self(), cmp.Or(req.OpID, api.NewOpID()))
	paneID := api.MakeID(api.KindPane, to, key)
	names, release, err := s.reserveNames([]string{"fork"}, req.Name, first.Name+"-fork", "", []string{paneID})
	if err != nil {
		return nil, err
	}
	defer release()
	agent, err := s.twin(ctx, first, source.Task.Panels[0])
	if err != nil {
		return nil, err
	}
	agent.Tool.InitialInput = req.Task
	arrive := &api.HandoffArriveRequest{
		Common: api.Common{Machine: to}, HandoffKey: api.HandoffKey{Key: key}, Mode: api.HandoffFork, Notes: []string{""},
		Source: api.HandoffSource{Machine: s.Roster.Machines.Locate(s.self()).Machine, Name: first.Name, PaneID: first.ID, Path: first.WorktreePath},
		Task: api.Task{
			Lineage: paneID, Name: names[0], Head: source.Task.Head, Base: source.Task.Base, Snapshot: source.Task.Snapshot,
			Untrusted: source.Task.Untrusted, Author: source.Task.Author, Panels: []api.Launch{agent},
		},
	}
	res := &api.ForkResult{Name: names[0], Warnings: source.Warnings}
	if partial := source.Task.Partial; partial != nil {
		res.Warnings = append(res.Warnings, api.Warning{Code: "partial", Message: "the fork has only the files, and not the rest: " + partial.Message})
	}
	checked, err := api.HandoffCheck.Call(ctx, s.Caller, &api.HandoffCheckRequest{Common: arrive.Common, Task: api.Task{Panels: api.ForCheck(arrive.Task.Panels)}, Login: to != s.self()})
	if err != nil {
		return nil, err
	}
	for _, lack := range slices.Concat(checked.Lacks, agent.Belongings.Warnings) {
		res.Warnings = append(res.Warnings, api.Warning{Code: "lacks", Message: lack})
	}
	if err := s.sendCheckpoint(ctx, source, first.RepoID, arrive); err != nil {
		return nil, err
	}
	if err := s.sendConversation(ctx, source, path.Join(checked.Inbox, pane.PanelSeed(key, 0)), arrive, res); err != nil {
		return nil, err
	}
	arrived, err := api.HandoffArrive.Call(ctx, s.Caller, arrive)
	if err != nil {
		return nil, incomplete(err, req.OpID, nil)
	}
	if arrived.Error != nil {
		return nil, arrived.Error
	}
	res.OK = arrived.Blocked == nil
	res.PanelRef = api.PanelRef{PanelID: arrived.Pane.PanelID, PaneID: arrived.Pane.ID, Machine: s.Roster.Machines.Locate(to).Machine}
	res.Branch = arrived.Pane.Branch
	res.WorktreePath = arrived.Pane.WorktreePath
	res.Blocked = arrived.Blocked
	res.Next = "runpane attach " + res.PanelID
	for _, message := range arrived.Warnings {
		res.Warnings = append(res.Warnings, api.Warning{Code: "arrival", Message: message})
	}
	return res, nil
}

// twin says how a second agent like one of a Pane is started.
func (s *Service) twin(ctx context.Context, first api.PaneRecord, sketch api.Launch) (api.Launch, error) {
	if worker, isWorker := s.Panes.WorkerIn(sketch.PanelID); isWorker {
		return sketch, api.Errorf(api.CodeRefused, "that is the work of the worker %s, which cannot be forked", worker.Name).WithNext("runpane checkpoints %s", first.ID)
	}
	twin := s.Panes.Equip(ctx, first, s.Panes.Plainly(s.Panes.Complete(ctx, first, sketch)))
	if twin.Tool.Agent+twin.Tool.Command+twin.Tool.ACP == "" {
		return twin, api.Errorf(api.CodeUnsupported, "%s was started by hand, and it is not known how to start another", twin.Type).WithNext("runpane docs read agent-catalog")
	}
	// The first agent keeps its panel, its name, its turn, and the prompts that are not to be done twice.
	twin.PanelID = ""
	twin.Run = 0
	twin.Name = ""
	twin.Tool.Title = ""
	twin.Working = false
	twin.Belongings.Unsent = api.Unsent{}
	return twin, nil
}

// sendCheckpoint gives the destination the commits and the files, and tells the arrival which repository has them.
func (s *Service) sendCheckpoint(ctx context.Context, source checkpoint.Source, repoID int, arrive *api.HandoffArriveRequest) error {
	var sent atomic.Int64
	if arrive.Machine != s.self() {
		res, err := s.Commits.Send(ctx, &api.CommitsSendRequest{Dir: source.Repo, Rev: source.Task.Head, To: arrive.Machine}, &sent)
		if err != nil {
			return err
		}
		repoID = res.Repo.ID
	}
	arrive.Repo = api.RepoSelector(strconv.Itoa(repoID))
	take := &api.CommitsTakeRequest{Common: arrive.Common, Repo: arrive.Repo}
	return s.Commits.SendStored(ctx, source.Repo, source.Store, arrive.Task, "", take, &sent)
}

// sendConversation puts the conversation, as far as it had come, in the destination's inbox. One that cannot be resumed becomes a note.
func (s *Service) sendConversation(ctx context.Context, source checkpoint.Source, inbox string, arrive *api.HandoffArriveRequest, res *api.ForkResult) error {
	agent := &arrive.Task.Panels[0]
	id := agent.Conversation
	agent.Conversation = ""
	res.Conversation = api.ConversationNone
	rules, err := s.Panes.Agent(agent.Type)
	if err != nil || agent.Transcript == "" {
		res.Warnings = append(res.Warnings, api.Warning{Code: "no-conversation", Message: fmt.Sprintf("%s has saved no conversation that can be copied, so the fork begins a new one", agent.Type)})
		return nil
	}
	whole, err := transcript.OpenWhole(transcript.DirsFor(s.Panes.Git(ctx).Env), rules.Transcript, agent.Transcript)
	if err != nil {
		return err
	}
	defer whole.Close()
	cut, err := os.CreateTemp(path.Dir(source.Store), "conversation-")
	if err != nil {
		return err
	}
	defer os.Remove(cut.Name())
	defer cut.Close()
	hasTimes, err := transcript.CopyUntil(cut, whole, rules.Transcript, source.Until)
	if err != nil {
		return err
	}
	if source.IsPast && !hasTimes {
		res.Warnings = append(res.Warnings, api.Warning{Code: "whole-conversation", Message: rules.Title + " saves no times, so the fork is told of the later turns too"})
	}
	account, err := transcript.Recount(rules.Transcript, cut.Name())
	if err != nil || len(account.Sayings) == 0 {
		return err
	}
	if !transcript.Moves(rules.Transcript) || !rules.Resumes() || id == "" || agent.Tool.Agent == "" {
		res.Conversation = api.ConversationNote
		arrive.Notes[0] = note.Of(arrive.Source.Name, agent.Type, account, "")
		return nil
	}
	res.Conversation = api.ConversationResumed
	agent.Conversation = id
	if _, err := cut.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return s.Commits.SendConversation(ctx, arrive.Machine, inbox, *agent, cut, new(atomic.Int64))
}
