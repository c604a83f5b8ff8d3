package prompt

import (
	"cmp"
	"context"
	"fmt"
	osexec "os/exec"
	"strings"
	"time"

	"panemesh/agent/transcript"
	"panemesh/api"
)

const versionLimit = 20 * time.Second

func (v *Service) doctor(ctx context.Context, req *api.AgentsDoctorRequest) (*api.AgentsDoctorResult, error) {
	rules, err := v.Panels.Agent(req.Agent)
	if err != nil {
		return nil, err
	}
	res := &api.AgentsDoctorResult{Machine: v.Machine(), Agent: rules.Name}
	if len(rules.Programs) > 0 {
		res.Command = rules.Programs[0]
	}
	self := v.Roster.Bus.MachineID()
	repo, err := v.Roster.Repo(req.From, self, req.RepoSelector())
	// A check registers nothing, and can do without the repository that the caller stands in.
	unregistered := req.Repo == api.ActiveRepo && req.From.Repo != nil
	if err == nil {
		res.Repo = new(v.Roster.RepoRow(req.From, self, repo))
	} else if req.Repo != "" && !unregistered {
		return nil, err
	}
	env := v.Login.Env(ctx)
	if warning := v.Login.Warning(); warning != "" {
		res.Warnings = append(res.Warnings, warning)
	}
	if res.ExecutablePath, err = v.Panels.Find(rules, env); err != nil {
		failure := api.AsError(err)
		res.Checks = []api.Finding{{Name: "executable", Message: failure.Message + "; " + failure.Next}}
		return res, nil
	}
	res.Checks = []api.Finding{{Name: "executable", OK: true, Message: res.ExecutablePath}}

	ctx, cancel := context.WithTimeout(ctx, versionLimit)
	defer cancel()
	cmd := osexec.CommandContext(ctx, res.ExecutablePath, "--version")
	cmd.Env, cmd.Dir, cmd.WaitDelay = env, cmp.Or(repo.Path, "/"), time.Second
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	line, _, _ := strings.Cut(cmp.Or(strings.TrimSpace(string(output)), strings.TrimSpace(complaints.String())), "\n")
	if err != nil {
		res.Checks = append(res.Checks, api.Finding{Name: "version", Message: fmt.Sprintf("`%s --version` failed (%v): %s", res.Command, err, line)})
		return res, nil
	}
	res.OK = true
	res.Available = true
	res.Version = line
	res.Checks = append(res.Checks, api.Finding{Name: "version", OK: true, Message: line})
	if untested := rules.Untested(line); untested != "" {
		res.Checks = append(res.Checks, api.Finding{Name: "tested", OK: true, Message: untested})
	}
	if req.SignIn && len(rules.SignedInArgs) > 0 && !transcript.DirsFor(env).HasOwnProvider(rules.Transcript) {
		ending, err := v.Keeper.Run(ctx, append([]string{res.ExecutablePath}, rules.SignedInArgs...), cmd.Dir, env)
		answer := fmt.Sprint("exit status ", ending.Code)
		if err != nil {
			answer = "could not be asked: " + err.Error()
		} else {
			res.SignedIn = new(ending.Code == 0)
		}
		res.OK = err == nil && ending.Code == 0
		res.Checks = append(res.Checks, api.Finding{Name: "sign-in", OK: res.OK, Message: fmt.Sprintf("`%s %s`: %s", res.Command, strings.Join(rules.SignedInArgs, " "), answer)})
	}
	return res, nil
}
