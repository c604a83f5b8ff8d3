package handoff

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/internal/durable"
	"panemesh/pane"
)

// arrival is what the destination stores of one key.
type arrival struct {
	api.HandoffArriveResult
	At     time.Time `json:"at"`
	Agents int       `json:"agents"`
	// Final says that the result is the answer for good.
	Final bool `json:"final,omitempty"`
}

// withArrival lets one caller at a time act on a key.
func (s *Service) withArrival(ctx context.Context, key string, act func(*arrival) error) error {
	release, err := s.busy.Take(ctx, key)
	if err != nil {
		return err
	}
	defer release()
	a, err := s.arrivals().Get(key)
	if err == nil {
		err = act(cmp.Or(a, &arrival{At: time.Now()}))
	}
	if err != nil {
		// Any other code would tell the source that nothing has started here.
		return api.Errorf(api.CodeFailed, "%v", err)
	}
	return nil
}

// arrive starts a task, or takes back all that it did and says why. Its error, unlike the result's, decides nothing.
func (s *Service) arrive(ctx context.Context, req *api.HandoffArriveRequest, streams api.IO) (res *api.HandoffArriveResult, err error) {
	hasRoom := sync.OnceFunc(func() { _ = streams.Send(struct{}{}) }) // A source that has left asks again.
	err = s.withArrival(ctx, req.Key, func(a *arrival) error {
		res = &a.HandoffArriveResult
		if a.Final {
			return nil
		}
		if a.Error == nil {
			a.Agents = len(req.Task.Panels)
			if err := s.plant(ctx, a, req, hasRoom); err != nil && ctx.Err() == nil {
				a.Error = api.AsError(fmt.Errorf("on %s: %w", s.Machine(), err))
			}
		}
		return s.conclude(ctx, req.Key, a)
	})
	return res, err
}

func (s *Service) withdraw(ctx context.Context, req *api.HandoffWithdrawRequest) (*api.Ack, error) {
	return &api.Ack{Outcome: api.Done}, s.withArrival(ctx, req.Key, func(a *arrival) error {
		if a.Final && a.Error != nil {
			return nil
		}
		a.Final = false
		a.Error = errCalledOff
		// The source must go on asking until the refusal is stored, or a late request to start would be obeyed.
		return cmp.Or(s.conclude(ctx, req.Key, a), s.arrivals().Put(req.Key, a))
	})
}

// conclude makes an arrival final, having undone it if it has an Error.
func (s *Service) conclude(ctx context.Context, key string, a *arrival) error {
	if a.Error != nil {
		_ = s.arrivals().Put(key, a) // The agents are stopped even when the disk is full.
		kept, err := s.Panes.Unplant(ctx, key, a.Agents)
		if err != nil {
			return err
		}
		a.Arrival = api.Arrival{Error: a.Error}
		a.Warnings = nil
		if kept != "" {
			a.Warnings = []string{kept}
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	a.OK = a.Error == nil
	a.Final = true
	if err := s.arrivals().Put(key, a); err != nil {
		s.Log.Warn("storing the outcome of a handoff", "key", key, "error", err)
		return nil
	}
	sent, _ := os.ReadDir(string(s.inbox())) // What stays expires.
	for _, file := range sent {
		for i := range a.Agents {
			if name, _, _ := strings.Cut(file.Name(), "+"); name == pane.PanelSeed(key, i) {
				_ = s.inbox().Delete(file.Name())
			}
		}
	}
	return nil
}

func (s *Service) plant(ctx context.Context, a *arrival, req *api.HandoffArriveRequest, hasRoom func()) error {
	for _, launch := range req.Task.Panels {
		if launch.Dir != "" && !filepath.IsLocal(launch.Dir) {
			return api.Errorf(api.CodeInvalid, "an agent would start in %q, which is outside its worktree", launch.Dir)
		}
	}
	repo, err := s.Roster.Repo(req.From, s.Bus.MachineID(), req.Repo)
	if err != nil {
		return err
	}
	// A withdrawal must know how many agents to stop.
	if err := s.arrivals().Put(req.Key, a); err != nil {
		return err
	}
	order := pane.Order{
		Seed:    req.Key,
		Task:    req.Task,
		Pane:    api.PaneRecord{RepoID: repo.ID, Pinned: true},
		Spare:   nameFor(req.Task.Branch),
		Session: req.SessionID,
		Foreign: req.Foreign,
		Prepare: func(i int, start *pane.Start, home api.PaneRecord) error { return s.brief(ctx, a, req, i, start, home) },
		Accept:  func(planted *pane.Planted) error { return a.awaitAgents(ctx, req.Mode, planted.Panels, hasRoom) },

		SettingUp: hasRoom,
	}
	if req.Task.Snapshot == "" {
		if err := s.fetch(ctx, repo, req); err != nil {
			return err
		}
		// The source goes on with the branch, so the receiver gets one of its own.
		order.Task.Branch = ""
	}
	planted, err := s.Panes.Plant(ctx, order)
	if err != nil {
		return err
	}
	a.Pane = describe(planted.Pane)
	a.Pane.PanelID = planted.Panels[0].Record().ID
	a.Pane.Reused = planted.Reused
	a.KeptFiles = planted.Replaced
	if planted.Passed != nil {
		a.Kept = describe(*planted.Passed)
	}
	for _, warning := range planted.Warnings {
		a.Warnings = append(a.Warnings, warning.Message)
	}
	if joined := planted.Association; joined != nil && !joined.OK {
		a.Warnings = append(a.Warnings, joined.Error)
	}
	return nil
}

// fetch gets the commit of a task that comes by way of its remote.
func (s *Service) fetch(ctx context.Context, repo api.RepoRecord, req *api.HandoffArriveRequest) error {
	git := s.Panes.Git(ctx)
	remote, err := git.RemoteFor(ctx, repo.Path, req.Remote)
	if err != nil {
		return err
	}
	return git.FetchCommit(ctx, repo.Path, remote, req.Task.Branch, req.Task.Head)
}

func describe(pane api.PaneRecord) *api.HandoffPane {
	return &api.HandoffPane{ID: pane.ID, Name: pane.Name, WorktreePath: pane.WorktreePath, Branch: pane.Branch}
}

// brief gives an arriving agent its note, its conversation and its first prompt.
func (s *Service) brief(ctx context.Context, a *arrival, req *api.HandoffArriveRequest, i int, start *pane.Start, home api.PaneRecord) (err error) {
	if err := makeInside(home.WorktreePath, start.Dir); err != nil {
		return api.Errorf(api.CodeInvalid, "an agent cannot start in %q: %v", start.Dir, err)
	}
	var notePath string
	if text := req.Notes[i]; text != "" {
		name := fmt.Sprintf("%s-%s-%s.md", a.At.UTC().Format("20060102-150405"), nameFor(req.Task.Branch), transcript.IDFrom(start.Seed))
		notePath = s.Dir.Join("handoffs", name)
		a.NotePath = cmp.Or(a.NotePath, notePath)
		start.Env = []string{"PANE_HANDOFF_NOTE=" + notePath}
		if err := durable.WriteFile(notePath, []byte(text)); err != nil {
			return err
		}
	}
	start.Tool.InitialInput = firstPrompt(req, start.Launch, s.Machine(), home.WorktreePath, notePath)
	// An agent that an earlier attempt started has gone on with its copy.
	_, notStarted := s.Panes.Panel(ctx, api.Target{Panel: api.MakeID(api.KindPanel, s.Bus.MachineID(), start.Seed)})
	if start.Conversation != "" && notStarted != nil {
		start.Conversation, err = s.install(ctx, start.Launch, start.Seed, filepath.Join(home.WorktreePath, start.Dir), req.Mode == api.HandoffFork)
	}
	return err
}

// makeInside makes a folder of a worktree. It fails if a link that came with the task leads out of that.
func makeInside(worktree, dir string) error {
	if dir == "" {
		return nil
	}
	root, err := os.OpenRoot(worktree)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.MkdirAll(dir, 0o777)
}

// readyLimit is how long an agent may take to start on its prompt.
const readyLimit = time.Minute

// loginPatience is how long the agents of a live handoff are watched for a refused login. A later failure is the new Pane's.
const loginPatience = 30 * time.Second

// unverified is the kind of blocker that is no question.
const unverified = "submission_unverified"

// awaitAgents fails a live handoff whose agent cannot take over. It notes one that only needs a person.
func (a *arrival) awaitAgents(ctx context.Context, mode string, panels []pane.Opened, isUp func()) error {
	loginsBy := time.Now().Add(loginPatience)
	for _, p := range panels {
		ready, err := p.WaitReady(ctx, readyLimit)
		isUp()
		if err == nil && ready.OK && mode == api.HandoffLive {
			err = p.AwaitLogin(ctx, time.Until(loginsBy))
		}
		if err != nil {
			return err
		}
		record := p.Record()
		ended := record.Ended
		switch {
		case ready.OK, ended != nil && record.Agent == nil && ended.ExitCode != nil && *ended.ExitCode == 0:
			continue
		case mode != api.HandoffLive:
		case ended != nil:
			return api.Errorf(api.CodeFailed, "%s %s before it took over:\n%s", record.Title, ended, strings.TrimSpace(p.Screen(15).Text))
		case record.Agent != nil && record.Agent.Reason == "auth":
			return api.Errorf(api.CodeRefused, "%s asks to be logged in", record.Title)
		}
		blocker := api.Blocker{Kind: unverified, Message: record.Title + " is not known to have taken its prompt"}
		if ended != nil {
			blocker.Message = fmt.Sprintf("%s %s", record.Title, ended)
		} else if ready.Blocked != nil {
			blocker = *ready.Blocked
		}
		blocker.SuggestedCommand = cmp.Or(blocker.SuggestedCommand, ready.NextCommand)
		a.Blocked = cmp.Or(a.Blocked, &blocker)
	}
	return nil
}
