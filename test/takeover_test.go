package e2e

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"panemesh/api"
	"panemesh/test/agentclis"
	"panemesh/test/harness"
	"panemesh/test/standin"
)

// firstRelease stored format 1, and its keeper speaks protocol 1.
const firstRelease = "54aecd6dfc5e4224e244cc48550c17aede2a5405"

// The release leaves a machine in the middle of its work, and today's programs go on from there.
// It asserts only what commands show, so that it holds however these things come to be stored.
func TestTakeOverFromTheFirstRelease(t *testing.T) {
	t.Parallel()
	released := harness.Release(t, firstRelease)
	mesh, agents := harness.Prepare(t, "laptop", "devbox"), map[string]*standin.Agent{}
	for _, m := range mesh.Machines {
		m.Use(released)
		agents[m.Name] = staffMachine(t, m)
		standin.Install(t, m.Path("agents"), standin.Cursor)
		// The host's gh is signed out here, which becomes a warning as soon as the daemon has asked it.
		m.Write("agents/gh", "#!/bin/sh\necho '[]'\n")
	}
	mesh.Join()
	laptop, devbox := mesh.Machine("laptop"), mesh.Machine("devbox")
	r := newLifeRig(t, laptop, laptop, "app")
	r.publish(".worktreeinclude", ".env\nvendor/key\n")
	withCursor := []string{"--agent", "cursor", "--wait-ready", "--ready-timeout-ms", harness.Patience.String()}

	laptop.OK("new", "shell")
	laptop.OK("run", "shell", "--", "word=marmalade")
	working := readyAgent(laptop, "working", "pf")
	held := send(laptop, working, "[hold:upgrade] quince", "--op-id", "before")
	awaitStatus(t, laptop, working, "working")
	session := newSession(laptop, "launch")
	onSession(laptop, "associate", "launch", "--pane", "working")

	shelved := r.create("shelved", withCursor...)
	r.commit(shelved.WorktreePath, "a", "committed")
	laptop.Write(shelved.WorktreePath+"/a", "staged")
	laptop.Git(shelved.WorktreePath, "add", "a")
	for _, name := range []string{"README.md", "untracked", ".env", "vendor/key"} {
		laptop.Write(filepath.Join(shelved.WorktreePath, name), "the work in "+name)
	}
	shelvedWork := workIn(t, laptop, shelved.WorktreePath)
	r.removed(shelved, "--force")

	leaving := r.create("leaving", withCursor...)
	laptop.Write(leaving.WorktreePath+"/draft", "not committed")
	devbox.OK("daemon", "stop")
	waiting := handOff(laptop, "devbox", "--live", "--pane", "leaving", "--when-online")
	wantSame(t, waiting.State, api.HandoffWaiting)

	// The release must take today's programs for newer than itself, also where no tag has named them.
	laptop.Write("releases/checksums.txt", fmt.Sprintf("0  panemesh_%s_%s_%s.tar.gz\n", api.Version, runtime.GOOS, runtime.GOARCH))
	wantIn(t, laptop.OK("update", "--from", laptop.Path("releases"), "--dry-run"), "would put version "+api.Version)

	pids := func() []int {
		all := []int{laptop.KeeperPID()}
		for _, pane := range []string{api.ScratchName, "working", "leaving", session.PaneID} {
			all = append(all, firstPanel(laptop, pane).PID)
		}
		return all
	}
	before := pids()
	if slices.Contains(before, 0) {
		t.Fatalf("not all of %v run", before)
	}
	laptop.OK("daemon", "stop")
	for _, m := range mesh.Machines {
		m.Use(filepath.Dir(harness.Program(t, "runpane")))
	}

	laptop.OK("daemon", "start")
	wantSame(t, pids(), before)
	status := harness.JSON[api.DaemonStatusResult](laptop, "daemon", "status")
	if status.Warnings != nil || status.KeeperUsage == nil {
		t.Errorf("the status is %+v", status)
	}
	wantIn(t, laptop.OK("run", "shell", "--", "echo more $word"), "more marmalade")
	wantSame(t, send(laptop, working, "[hold:upgrade] quince", "--op-id", "before").Turn, held.Turn)
	agents["laptop"].Release("upgrade")
	wantSame(t, awaitTurn(t, laptop, held.Turn).TurnOutcome, api.ReasonDone)
	wantSame(t, awaitTurn(t, laptop, send(laptop, working, "damson").Turn).TurnOutcome, api.ReasonDone)
	wantPrompts(t, agents["laptop"], "[hold:upgrade] quince", "damson")
	wantIn(t, laptop.OK("sessions", "overview", "--session", "launch"), "working")
	wantSame(t, len(overviewOf(laptop, "launch").Panes), 1)

	wantIn(t, laptop.OK("panes", "list", "--archived", "--json"), shelved.PaneID)
	r.restore(shelved)
	wantWork(t, laptop, shelved.WorktreePath, shelvedWork)
	laptop.Until("ready", "agents", "status", "--pane", "shelved")
	wantIn(t, laptop.OK("agents", "status", "--pane", "shelved", "--json"), `"cursor"`)

	awaitHandoff(t, laptop, waiting.ID, api.HandoffWaiting)
	leavingWork := workIn(t, laptop, leaving.WorktreePath)
	devbox.OK("daemon", "start")
	arrived := awaitHandoff(t, laptop, waiting.ID, api.HandoffDone).Pane
	wantWork(t, devbox, arrived.WorktreePath, leavingWork)
	awaitStatus(t, devbox, arrived.PanelID, "ready")
	wantSame(t, statusOf(laptop, leaving.PanelID).Status, "exited")

	// It cannot freeze an agent, so that gets a copy and no cover.
	send(laptop, working, "[hold:never] plum")
	awaitStatus(t, laptop, working, "working")
	laptop.OK("standby", "devbox")
	awaitCover(t, laptop, "working", api.CoverOff)
	wantIn(t, laptop.OK("standby", "--json"), "the keeper is of an earlier release")

	// The old keeper also starts and ends terminals for today's daemon.
	laptop.OK("kill", "shell")
	wantSame(t, laptop.KeeperPID(), before[0])
	if syscall.Kill(before[1], 0) == nil {
		t.Error("the shell outlived its terminal")
	}
}

// It follows the first step of the changelog, with a real agent in the middle of a turn on each machine.
func TestUpdateFromTheFirstReleaseWhileAgentsWork(t *testing.T) {
	needLong(t)
	t.Parallel()
	released := harness.Release(t, firstRelease)
	if !enterAgentNamespace(t) {
		return
	}
	model, mesh := startModel(t), harness.Prepare(t, "laptop", "devbox")
	for _, m := range mesh.Machines {
		m.Use(released)
		m.OK("install", "client", "--bin-dir", m.Path(".local/bin"))
		m.Use(m.Path(".local/bin"))
		seedAgents(t, m, model, agentclis.Options{Trusted: []string{m.Path("app")}})
		publish(t, m, api.Version, "")
	}
	mesh.Join()
	laptop, devbox := mesh.Machine("laptop"), mesh.Machine("devbox")
	turns := map[string]string{}
	for agent, m := range map[string]*harness.Machine{agentclis.Claude: devbox, agentclis.Codex: laptop} {
		addRepo(m, "app")
		turns[agent] = send(m, readyAgent(m, agent, agent), "[hold:update] before-"+agent).Turn
		if err := model.WaitFor(t.Context(), "before-"+agent); err != nil {
			t.Fatal(err)
		}
	}

	laptop.OK("new", "--machine", "devbox", "--cmd", "runpane update --from ~/releases")
	laptop.Until("upgrade", "workspace", "list")
	wantIn(t, laptop.OK("update", "--from", laptop.Path("releases")), "Restarted")
	laptop.Until(api.Version, "daemon", "status", "--machine", "devbox")
	model.Release("update")
	for agent, turn := range turns {
		wantReply(t, awaitTurn(t, laptop, turn).TurnResult, "before-"+agent)
		wantReply(t, awaitTurn(t, laptop, send(laptop, agent, "after-"+agent).Turn).TurnResult, "after-"+agent)
		wantSame(t, []int{model.Count("before-" + agent), model.Count("after-" + agent)}, "[1 1]")
	}
}
