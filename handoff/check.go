package handoff

import (
	"context"
	"encoding/json"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"time"

	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/bus"
)

// check says whether this machine could take a task. It changes nothing.
func (s *Service) check(ctx context.Context, req *api.HandoffCheckRequest) (*api.HandoffCheckResult, error) {
	host := s.Host()
	res := &api.HandoffCheckResult{Outcome: api.Done, OS: host.OS, Environment: strings.ToLower(host.OS), Inbox: string(s.inbox())}
	if host.IsWSL {
		res.Environment = "wsl"
	}
	find := s.Commits.Find
	if req.Remote != "" {
		find = func(ctx context.Context, of api.CloneOf) (api.RepoRecord, bool, error) {
			repo, err := s.withRemote(ctx, of, req.Remote)
			return repo, true, err
		}
	}
	repo, ok, err := find(ctx, req.CloneOf)
	if err != nil {
		return nil, err
	} else if ok {
		res.Repo = new(s.Roster.RepoRow(req.From, s.Bus.MachineID(), repo))
	}
	for _, launch := range req.Task.Panels {
		tool := launch.Tool
		_, err := s.Panes.CheckTool(ctx, tool, "/")
		if err == nil && req.Login && tool.Agent != "" && tool.Command == "" {
			err = s.checkLogin(ctx, tool.Agent)
		}
		if err != nil {
			return nil, err
		}
	}
	res.Lacks, err = s.Panes.Lacks(ctx, repo.Path, req.Task)
	return res, err
}

// withRemote finds the repository that can fetch from a remote: the one named, or else the last one used.
func (s *Service) withRemote(ctx context.Context, of api.CloneOf, remote string) (found api.RepoRecord, err error) {
	candidates, which := bus.Own[api.RepoRecord](s.Bus), "no repository on "+s.Machine()+" has a"
	if of.Repo != "" {
		named, err := s.Roster.Repo(api.Standpoint{Repo: &of.Identity}, s.Bus.MachineID(), of.Repo)
		if err != nil {
			return found, err
		}
		candidates, which = []api.RepoRecord{named}, named.Name+" on "+s.Machine()+" has no"
	}
	for _, repo := range candidates {
		// A repository whose folder is gone has no remotes.
		if name, _ := s.Panes.Git(ctx).RemoteFor(ctx, repo.Path, remote); name != "" && !found.UsedAt.After(repo.UsedAt) {
			found = repo
		}
	}
	if found.ID == 0 {
		err = api.Errorf(api.CodeNotFound, "%s remote for %s", which, remote).
			WithNext("run `runpane repos add --machine %s --from-here --yes`, or hand off with --carry", s.Machine())
	}
	return found, err
}

const loginLimit = 20 * time.Second

// checkLogin refuses an agent that says it is not logged in. One that cannot say is given the benefit of the doubt.
func (s *Service) checkLogin(ctx context.Context, agent string) error {
	rules, program, err := s.Panes.Program(ctx, agent)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, loginLimit)
	defer cancel()
	env := s.Panes.Git(ctx).Env
	ask := func(args ...string) *osexec.Cmd {
		cmd := osexec.CommandContext(ctx, program, args...)
		cmd.Env, cmd.Dir, cmd.WaitDelay = env, "/", time.Second
		return cmd
	}
	var fix string
	switch {
	case rules.Transcript == transcript.Claude:
		said, _ := ask("auth", "status").Output()
		status := struct {
			LoggedIn bool `json:"loggedIn"`
		}{true}
		if json.Unmarshal(said, &status) == nil && !status.LoggedIn {
			fix = "auth login"
		}
	case rules.Transcript == transcript.Codex && !transcript.DirsFor(env).HasOwnProvider(rules.Transcript):
		if said, err := ask("login", "status").CombinedOutput(); err != nil && strings.Contains(string(said), "Not logged in") {
			fix = "login"
		}
	}
	if fix == "" {
		return nil
	}
	return api.Errorf(api.CodeRefused, "%s is not logged in on %s, so nothing was stopped", rules.Title, s.Machine()).
		WithNext("run `%s %s` there", filepath.Base(program), fix)
}
