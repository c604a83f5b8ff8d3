package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/ptytest"
	"panemesh/test/standin"
)

// startRig is a repository on the laptop that is not registered, with a remote, and a colleague's clone.
type startRig struct {
	lifeRig
	devbox    *harness.Machine
	colleague string
}

// installStandIns puts both stand-ins on the PATH of a machine's login shell, and returns pf.
func installStandIns(t *testing.T, m *harness.Machine) *standin.Agent {
	m.Write("agents/.keep", "")
	m.Write(".bash_profile", "export PATH=$HOME/agents:$PATH\n")
	standin.Install(t, m.Path("agents"), standin.Cursor)
	return standin.Install(t, m.Path("agents"), standin.PF)
}

func newStartRig(t *testing.T, laptop, devbox *harness.Machine, name string) startRig {
	laptop = laptop.For(t)
	repo, remote := laptop.Repo(name), laptop.Path(name+"-forge/o/r.git")
	r := startRig{lifeRig{t: t, user: laptop.In(repo), owner: laptop, name: name, repo: repo}, devbox.For(t), repo + "-colleague"}
	laptop.Git(repo, "init", "-q", "--bare", "--initial-branch=main", remote)
	laptop.Git(repo, "remote", "add", "origin", remote)
	r.publish(".gitignore", ".env\n")
	laptop.Git(repo, "branch", "--set-upstream-to=origin/main")
	laptop.Git(repo, "clone", "-q", remote, r.colleague)
	laptop.Write(repo+"/.env", "SECRET=1\n")
	return r
}

// pushed has the colleague add a file to a ref of the remote.
func (r startRig) pushed(ref, file, text string) string {
	r.commit(r.colleague, file, text)
	r.owner.Git(r.colleague, "push", "-q", "origin", "HEAD:"+ref)
	return r.owner.Git(r.colleague, "rev-parse", "HEAD")
}

func (r startRig) start(args ...string) api.StartResult {
	r.t.Helper()
	return harness.JSON[api.StartResult](r.user, args...)
}

func (r startRig) fails(code api.Code, text string, args ...string) (next string) {
	r.t.Helper()
	failure, _ := r.user.Fails(code, args...)
	r.has(failure.Message+"\n"+failure.Next, text)
	return failure.Next
}

func (r startRig) head(dir string) string { return r.owner.Git(dir, "rev-parse", "HEAD") }

// changes lists the files that a Pane has changed since its base.
func (r startRig) changes(pane string) (files []string) {
	for _, file := range harness.JSON[api.PanesDiffResult](r.user, "panes", "diff", "--pane", pane).Files {
		files = append(files, file.Path)
	}
	return files
}

func TestOneWordToStart(t *testing.T) {
	t.Parallel()
	w := harness.Prepare(t, "laptop", "devbox")
	for _, m := range w.Machines {
		installStandIns(t, m)
	}
	w.Machines[0].Write(".panemesh/agents.toml", "[echoer]\nprograms = [\"echoer\"]\n[ls]\nprograms = [\"echoer\"]\n")
	w.Machines[0].Write("agents/echoer", "#!/bin/sh\nprintf '<%s>' \"$@\"; echo; exec cat\n")
	w.Join()
	for name, run := range map[string]func(startRig){
		"fresh": startFresh, "branch": startOnABranch, "there": startOnAnotherMachine, "here": startHere, "words": startWithArguments,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newStartRig(t, w.Machines[0], w.Machines[1], name))
		})
	}
}

func startFresh(r startRig) {
	news := r.pushed("main", "news", "")
	first := r.start("pf", "Fix the login redirect", "--op-id", "once")
	r.same([]any{first.Name, first.Branch, first.PromptDelivered, r.head(first.WorktreePath)}, []any{"fix-login-redirect", "fix-login-redirect", true, news})
	r.same(r.owner.Read(first.WorktreePath+"/.env"), "SECRET=1\n")
	r.same(r.start("pf", "Fix the login redirect", "--op-id", "once").PaneID, first.PaneID)
	r.fails(api.CodeConflict, "in use", "pf", "--name", "fix-login-redirect")

	// Work that has landed and is not pushed is built on, and is not the next Pane's own.
	r.owner.Git(r.repo, "merge", "-q", "--ff-only", "origin/main")
	r.commit(r.repo, "landed", "")
	r.owner.Git(r.repo, "config", "remote.origin.uploadpack", "sleep 600 #")
	both := r.start("pf,cursor", "Fix the login redirect")
	r.same([]any{both.Name, both.Others[0].Name, both.Others[0].PromptDelivered}, "[fix-login-redirect-pf fix-login-redirect-cursor true]")
	r.same([]any{r.head(both.WorktreePath), r.changes(both.Name), both.Warnings[0].Code}, []any{r.head(r.repo), "[]", "not-fetched"})

	r.fails(api.CodeInvalid, `no agent "nosuch"`, "pf,nosuch", "Half of it")
	r.same(strings.Contains(r.user.OK("panes", "list"), "half"), false)
	failure, _ := r.owner.Fails(api.CodeInvalid, "pf")
	r.has(failure.Message, "you are in none")
}

func startOnABranch(r startRig) {
	tip := r.pushed("refs/heads/feat/pay", "pay", "1")
	pay := r.start("pf", "--branch", "feat/pay")
	r.same([]any{pay.Name, pay.Branch, r.head(pay.WorktreePath), r.changes(pay.Name)}, []any{"feat-pay", "feat/pay", tip, "[pay]"})
	r.commit(pay.WorktreePath, "pay", "2")
	r.has(r.user.OK("panes", "push", "--pane", pay.Name, "--yes"), "origin/feat/pay")
	r.fails(api.CodeConflict, "the Pane feat-pay", "pf", "--branch", "feat/pay")
	r.user.OK("panes", "archive", "--pane", pay.Name, "--yes")

	// The local branch is now behind the remote's.
	r.owner.Git(r.colleague, "pull", "-q", "--ff-only", "origin", "feat/pay")
	tip = r.pushed("refs/heads/feat/pay", "pay", "3")
	again := r.start("pf", "--branch", "feat/pay")
	r.same([]any{again.Name, r.head(again.WorktreePath), r.owner.Git(again.WorktreePath, "status", "-sb")}, []any{"feat-pay-2", tip, "## feat/pay...origin/feat/pay"})

	r.fails(api.CodeConflict, "--here", "pf", "--branch", "main")
	r.fails(api.CodeNotFound, "--base origin/main", "pf", "--branch", "feat/pya")
	r.same(r.start("pf", "--branch", "feat/new", "--base", "origin/main").Branch, "feat/new")
}

func startOnAnotherMachine(r startRig) {
	first := r.start("pf", "Clone it", "--on", "devbox")
	r.same([]any{first.Machine, first.PromptDelivered, first.Warnings[0].Code}, "[devbox true cloned]")

	// The clone there has fetched nothing since.
	news := r.pushed("main", "news", "")
	second := r.start("pf", "Go on there", "--machine", "devbox")
	r.same([]any{r.head(second.WorktreePath), r.changes(second.Name)}, []any{news, "[]"})
	r.same(harness.JSON[api.Action[api.GitStatusData]](r.user, "panes", "git-status", "--pane", second.Name).Data.GitStatus.Base, "origin/main")

	r.owner.Git(r.repo, "merge", "-q", "--ff-only", "origin/main")
	r.commit(r.repo, "only-here", "")
	r.owner.Write(r.repo+"/README.md", "changed\n")
	r.owner.Write(r.repo+"/draft", "new\n")
	before := r.owner.Git(r.repo, "status", "-s")
	for _, machine := range []string{"devbox", "laptop"} {
		dirty := r.start("pf", "--dirty", "--on", machine)
		r.same([]any{r.owner.Git(dirty.WorktreePath, "status", "-s"), r.changes(dirty.Name)}, []any{before, "[README.md draft]"})
		r.same(r.owner.Read(dirty.WorktreePath+"/.env"), "SECRET=1\n")
	}
	r.same(r.owner.Git(r.repo, "status", "-s"), before)

	// A base that only the laptop has is landed on all the same.
	r.owner.Git(r.repo, "stash", "-q", "--include-untracked")
	ahead := r.start("pf", "Build on it", "--on", "devbox")
	r.user.OK("agents", "wait", "--turn", ahead.Turn)
	r.devbox.Write(ahead.WorktreePath+"/built", "")
	r.same(r.changes(ahead.Name), "[built]")
	r.user.OK("land", ahead.Name, "--push")
	r.same(r.owner.Git(r.repo, "log", "-2", "--format=", "--name-only", "origin/main"), "built\nonly-here")

	r.same(harness.JSON[api.StartResult](r.owner, "pf", "By its name", "--repo", r.name, "--on", "devbox").Machine, "devbox")
	r.fails(api.CodeInvalid, "--dirty", "pf", "--here", "--on", "devbox")
}

func startHere(r startRig) {
	r.owner.Write(r.repo+"/sub/draft", "mine\n")
	r.user = r.user.In(r.repo + "/sub")
	first, second := r.start("pf", "Tidy up here", "--here"), r.start("cursor", "Review it here", "--here")
	r.same([]any{first.WorktreePath, first.Branch, second.PaneID}, []any{r.repo, "main", first.PaneID})
	r.same(statusOf(r.user, second.Name).PanelID, second.PanelID)
	for _, verb := range [][]string{{"stash"}, {"commit", "--message", "x"}, {"archive", "--remove-worktree", "--force"}} {
		r.fails(api.CodeRefused, "primary checkout", append(append([]string{"panes"}, verb...), "--pane", first.Name, "--yes")...)
	}
	r.user.OK("panes", "archive", "--pane", first.Name, "--force", "--yes")
	r.user.OK("panes", "delete", "--pane", first.Name, "--yes")
	r.same([]any{r.owner.Git(r.repo, "status", "-sb"), r.owner.Read(r.repo + "/.env")}, "[## main...origin/main\n?? sub/ SECRET=1\n]")

	// A task that comes back gets a worktree, since the checkout is the user's.
	away := r.start("pf", "Travel far", "--here")
	r.user.OK("agents", "wait", "--turn", away.Turn)
	there := harness.JSON[api.HandoffResult](r.user, "handoff", "devbox", "--live", "--pane", away.Name, "--yes").Pane
	r.devbox.Write(there.WorktreePath+"/sub/draft", "theirs\n")
	back := harness.JSON[api.HandoffResult](r.user, "handoff", "laptop", "--live", "--pane", there.ID, "--yes").Pane
	r.same([]any{r.owner.Read(back.WorktreePath + "/sub/draft"), r.owner.Read(r.repo + "/sub/draft")}, "[theirs\n mine\n]")
	r.same(r.start("pf", "Stay put", "--here").PaneID == away.PaneID, false)
}

func startWithArguments(r startRig) {
	// A command wins over an agent of its name.
	r.has(r.user.OK("ls", "--json"), `"terminals"`)

	cmd := r.user.WithEnv("CI=", "TERM=xterm-256color").Cmd("echoer", "A private task", "--name", "echo", "--", "--json", "two words", "", "$HOME")
	p := ptytest.Start(r.t, cmd)
	const echoed = "<--json><two words><><$HOME>"
	p.AwaitText(echoed)
	p.AwaitText("A private task")
	listed := inShell(r.t, r.user, "ps", "-ww", "-o", "args=", "-p", fmt.Sprint(cmd.Process.Pid)).Stdout
	r.has(strings.Join(strings.Fields(listed), " "), "runpane echoer --name echo")
	p.Type("typed\r")
	r.user.Until("typed", "panels", "screen", "--panel", "echo")
	p.Type("\x1c")
	p.AwaitText("runpane attach echo")
	r.same(p.ExitCode(), 0)
	// An argument may be a token, and the journal is copied to every machine.
	blocks, _ := filepath.Glob(r.owner.Dir.Join("journal/store/jetstream/*/streams/journal/msgs/*.blk"))
	r.same([]bool{len(blocks) > 0, slices.ContainsFunc(blocks, func(path string) bool { return strings.Contains(r.owner.Read(path), "two words") })}, "[true false]")

	r.user.OK("panes", "archive", "--pane", "echo", "--force", "--yes")
	r.user.OK("panes", "restore", "--pane", "echo", "--yes")
	r.user.Until(echoed, "panels", "screen", "--panel", "echo")
}

func TestPullRequestVerbs(t *testing.T) {
	t.Parallel()
	w := harness.Prepare(t, "laptop", "devbox")
	laptop, devbox := w.Machines[0], w.Machines[1]
	installStandIns(t, laptop)
	agent := installStandIns(t, devbox)
	github := serveGitHub(t, laptop)
	laptop.Write(".bash_profile", laptop.Read(".bash_profile")+"export PATH=$HOME/agents:$PATH\n")
	// Only the laptop is ever signed in.
	devbox.Write(".panemesh/config.toml", laptop.Read(".panemesh/config.toml"))
	w.Join()
	r := newStartRig(t, laptop, devbox, "app")
	laptop.Git(r.repo, "remote", "add", "github", "https://github.com/o/r.git")

	pane := r.start("pf", "--name", "feature", "--on", "devbox")
	devbox.Write(pane.WorktreePath+"/work", "")
	r.fails(api.CodeUnsupported, "gh auth login", "pr", "feature")
	laptop.Write(".config/gh/hosts.yml", "github.com:\n  user: me\n  oauth_token: made-up\n")
	r.fails(api.CodeConflict, "-m MESSAGE", "pr", "feature")
	r.has(r.user.OK("pr", "feature", "-m", "-Add work\n\nBecause @reasons."), "Pushed feature.\nOpened #7 Feature (open)\nhttps://github.com/o/r/pull/7")
	r.same(harness.JSON[api.PRResult](r.user, "pr", "feature").Created, false)
	github.change(func() { r.same(github.created, "[feature main -Add work Because @reasons.]") })
	r.same(laptop.Git(r.repo, "ls-remote", "origin", "feature"), r.head(pane.WorktreePath)+"\trefs/heads/feature")

	// The Pane is in no Session, and its machine follows the pull request through the laptop's gh.
	github.change(func() { github.pull.checks = []string{"unit@push", "FAILURE"} })
	r.user.Until("#7 failed", "panes", "list")
	r.has(r.user.OK("pr", "feature", "--fix"), "Gave 1 failed check and 1 comment to the agent")
	harness.Eventually(t, "the agent to get the prompt", func() bool { return agent.Prompts() != nil })
	for _, part := range []string{`"unit" failed`, "want 2, got 3", "On work, line 1:\nlead: Rename it"} {
		r.has(agent.Prompts()[0], part)
	}

	r.user.OK("panes", "archive", "--pane", "feature", "--force", "--yes")
	own := r.start("pf", "--pr", "#7")
	r.same([]any{own.Name, own.Branch, r.changes(own.Name), onDisk(own.WorktreePath + "/.env")}, "[pr-7 feature [work] true]")

	github.change(func() { github.fork = true })
	ran := laptop.Path("ran")
	laptop.Git(r.repo, "config", "core.hooksPath", "tools")
	r.commit(r.colleague, "tools/post-checkout", "#!/bin/sh\ntouch "+ran+"\n")
	r.pushed("refs/pull/7/head", "pane.json", fmt.Sprintf(`{"scripts": {"setup": "touch %s", "archive": "touch %[1]s"}}`, ran))
	refusal := r.fails(api.CodeConfirmation, `+{"scripts"`, "pf", "--pr", "7", "--yes")
	r.fails(api.CodeConfirmation, "tools/post-checkout", "pf", "--pr", "7")
	fork := r.start("pf,cursor", "--pr", "7", "--accept", refusal[strings.LastIndex(refusal, " ")+1:])
	r.fails(api.CodeRefused, "tools/post-checkout", "try", fork.Name)
	further := r.start("pf", "--base", fork.Branch, "--name", "further")
	r.same(onDisk(further.WorktreePath+"/.env"), false)
	r.fails(api.CodeRefused, "somebody's fork", "pr", "further")
	r.same(r.changes(fork.Name), "[pane.json tools/post-checkout]")
	r.same(harness.JSON[api.PRResult](r.user, "pr", fork.Name).Warnings[0].Code, "not-pushed")
	r.user.OK("panes", "archive", "--pane", fork.Name, "--force", "--yes")
	r.user.OK("panes", "restore", "--pane", fork.Name, "--yes")
	r.same([]bool{onDisk(fork.WorktreePath + "/.env"), onDisk(ran)}, "[false false]")
}
