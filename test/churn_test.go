package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/ptytest"
	"panemesh/test/standin"
)

const (
	// roundEvery paces the churn, so that it takes a fraction of a core.
	roundEvery = 6 * time.Second
	// absenceEvery is the number of rounds in which the third machine goes and comes back once.
	absenceEvery = 4
)

// TestChurn makes and ends everything that a day's work does, round after round for as long
// as PANEMESH_CHURN says, and demands that what two daemons and their keepers hold levels off.
// They are never restarted, and each is the other's standby; a third machine comes and goes.
func TestChurn(t *testing.T) {
	if os.Getenv("PANEMESH_CHURN") == "" || runtime.GOOS != "linux" {
		t.Skip("it takes long, and reads /proc; on Linux, set PANEMESH_CHURN=30m")
	}
	length, err := time.ParseDuration(os.Getenv("PANEMESH_CHURN"))
	if err != nil || length < 10*time.Minute {
		t.Fatal("PANEMESH_CHURN must be a time of 10m or more, since caches take minutes to fill")
	}
	// The journal has reached its full length when the warm-up, a quarter of the run, is over.
	c := startChurn(t, length/8)
	steady, samples := []*harness.Machine{c.laptop, c.devbox}, map[string][]holdings{}
	began, pace := time.Now(), time.NewTicker(roundEvery)
	defer pace.Stop()
	for ; time.Since(began) < length || c.round%absenceEvery != 0; c.round++ {
		// Each machine takes its turn at driving the other, and at being driven.
		here, there := steady[c.round%2], steady[1-c.round%2]
		c.comeAndGo()
		c.useTerminal(here, there)
		c.moveFiles(here, there)
		c.contend(here, there)
		c.takeTurn(here, there)
		c.workOnPane(here, there)
		<-pace.C
		for _, m := range steady {
			samples[m.Name] = append(samples[m.Name], holdingsOf(t, m))
		}
	}
	t.Logf("%d rounds in %v", c.round, time.Since(began).Round(time.Second))
	if got := strings.Count(c.events.Stop().Stdout, "GONE "); got != 2*c.round {
		t.Errorf("a watch that ran throughout saw %d of %d Panes go", got, 2*c.round)
	}
	for _, m := range steady {
		if started := harness.JSON[api.DaemonStatusResult](m, "daemon", "status").StartedAt; started.After(began) {
			t.Errorf("the daemon of %s was started again at %v", m.Name, started)
		}
		harness.Eventually(t, m.Name+" keeps only the copy of the lasting agent", func() bool { return copiesOn(m) == 1 })
		wantLevel(t, m.Name, samples[m.Name])
		wantExpiry(t, m)
	}
}

type churn struct {
	t                     *testing.T
	mesh                  *harness.Workspace
	laptop, devbox, nomad *harness.Machine
	events                *harness.Process
	// cursors has each machine's stand-in for Cursor, which saves conversations.
	cursors map[string]*standin.Agent
	round   int
}

func startChurn(t *testing.T, retention time.Duration) *churn {
	mesh := harness.Prepare(t, "laptop", "devbox", "nomad")
	cursors := map[string]*standin.Agent{}
	for _, m := range mesh.Machines {
		m.Env = append(m.Env, "TMPDIR="+filepath.Dir(m.Write("tmp/.keep", "")))
		m.Write(".profile", "export PATH=$HOME/agents:/usr/bin:/bin\n")
		m.Write(".panemesh/config.toml", fmt.Sprintf("[journal]\nretention = \"%ds\"\n", int(retention.Seconds())))
		standin.Install(t, filepath.Dir(m.Write("agents/.keep", "")), standin.PF, standin.QuickTurn)
		cursors[m.Name] = standin.Install(t, m.Path("agents"), standin.Cursor)
		for n := range 20 {
			m.Write(fmt.Sprintf("tree/%d/file", n), strings.Repeat("small\n", 100))
		}
		m.Write("tree/large", strings.Repeat("large\n", 200_000))
	}
	mesh.Join()
	c := &churn{t: t, mesh: mesh, laptop: mesh.Machines[0], devbox: mesh.Machines[1], nomad: mesh.Machines[2], cursors: cursors}
	for _, m := range mesh.Machines {
		addRepo(m, "app")
		// These two last for the whole run, as a user's main shell and agent do.
		m.OK("new", "--name", "lasting-shell")
		// Its scrollback is full, and saved, from the start. That one step would otherwise pass for growth.
		m.OK("run", m.Name+"/lasting-shell", "for n in $(seq 30); do seq 2000; done")
		readyAgent(m, "lasting-agent", "pf")
	}
	c.laptop.OK("standby", "devbox")
	c.devbox.OK("standby", "laptop")
	c.laptop.OK("lock", "home", "devbox")
	c.events = c.laptop.Start("watch", "--follow", "--kinds", "pane.gone")
	c.events.WaitLine("WATCH OK")
	return c
}

// comeAndGo takes the third machine away for two rounds, in each of four ways in turn.
func (c *churn) comeAndGo() {
	ways := []struct{ leave, back func() }{
		{func() { c.mesh.Tailnet.Partition("nomad") }, c.mesh.Tailnet.Heal},
		{func() { c.nomad.Signal(syscall.SIGSTOP) }, func() { c.nomad.Signal(syscall.SIGCONT) }},
		{c.nomad.Kill, func() { c.nomad.OK("daemon", "start") }},
		{func() { c.nomad.OK("workspace", "disable") }, func() { c.nomad.OK("workspace", "enable") }},
	}
	switch way := ways[c.round/absenceEvery%len(ways)]; c.round % absenceEvery {
	case 0:
		way.leave()
	case 1:
		// A call that gets no answer.
		c.laptop.Start("workspace", "nomad", "exec", "--", "true")
	case 2:
		way.back()
	case 3:
		for _, m := range []*harness.Machine{c.laptop, c.devbox} {
			m.Until("back", "workspace", "nomad", "exec", "--", "echo", "back")
		}
		c.nomad.Until("back", "run", "devbox/lasting-shell", "echo back")
	}
}

func (c *churn) useTerminal(here, there *harness.Machine) {
	panel := harness.JSON[api.PanelRef](here, "new", "--machine", there.Name, "--name", fmt.Sprint("t", c.round)).PanelID
	viewer := ptytest.Start(c.t, here.WithEnv("TERM=xterm-256color").Cmd("attach", panel))
	wantIn(c.t, here.OK("run", panel, "seq -f '%099.0f' 20000; echo flooded-$((6*7))"), "flooded-42")
	viewer.AwaitText("flooded-42")
	viewer.Press("echo typed-$((6*7))\r")
	viewer.AwaitText("typed-42")
	// One viewer in three detaches, one is killed, and one sees the terminal end.
	switch c.round % 3 {
	case 0:
		viewer.Press("\x1c")
		wantSame(c.t, viewer.ExitCode(), 0)
	case 1:
		viewer.Kill()
	}
	here.OK("kill", panel)
	wantIn(c.t, here.OK("log", panel), "typed-42")
	here.OK("prune", panel)
	viewer.Kill()
	wantIn(c.t, here.OK("run", there.Name+"/lasting-shell", "seq 2000"), "2000")
}

func (c *churn) moveFiles(here, there *harness.Machine) {
	here.OK("workspace", "cp", "-r", "tree", there.Name+":copy")
	wantSame(c.t, here.OK("workspace", there.Name, "read", "~/copy/large") == here.Read("tree/large"), true)
	here.WithStdin("input").OK("workspace", there.Name, "exec", "--", "cat && rm -r copy")
	wantSame(c.t, here.Run("workspace", there.Name, "exec", "--timeout-ms", "50", "--", "sleep 60").Code, 125)
}

// contend has one machine wait for a lock that the other holds. Every round has a lock of its own.
func (c *churn) contend(here, there *harness.Machine) {
	lock := func(verb, note string, flags ...string) []string {
		return append([]string{"lock", verb, "--name", fmt.Sprint("lock-", c.round), "--note", note}, flags...)
	}
	here.OK(lock("acquire", "first", "--ttl", "10m")...)
	waiter := there.Start(lock("acquire", "second", "--ttl", "10m", "--wait", "1m")...)
	here.OK(lock("release", "first")...)
	wantSame(c.t, waiter.Wait().Code, 0)
	there.OK(lock("release", "second")...)
}

// takeTurn prompts the other machine's lasting agent after a change to its files, which a checkpoint and the standby must get.
func (c *churn) takeTurn(here, there *harness.Machine) {
	pane, prompt := paneOn(there, there.Name, "lasting-agent"), fmt.Sprint("do round-", c.round)
	there.Write(filepath.Join(pane.WorktreePath, "work.txt"), prompt)
	changed := time.Now()
	wantSame(c.t, awaitTurn(c.t, here, send(here, there.Name+"/lasting-agent", prompt).Turn).TurnOutcome, api.ReasonDone)
	wantIn(c.t, here.OK("checkpoints", pane.ID), prompt)
	awaitCopy(c.t, there, pane.Name, changed)
}

// workOnPane makes a Pane on the other machine, has its agent take a turn under the standby's lease, has it handed
// over, and archives and deletes both.
func (c *churn) workOnPane(here, there *harness.Machine) {
	name := fmt.Sprint("task-", c.round)
	watch := here.Start("watch", "--follow", "--as", "churn", "--kinds", "pane.created")
	watch.WaitLine("WATCH OK")
	pane := createPane(here, name, "--machine", there.Name, "--agent", "cursor", "--wait-ready", "--ready-timeout-ms", harness.Patience.String())
	watch.WaitLine("NEW", pane.PaneID)
	watch.Signal([]syscall.Signal{syscall.SIGINT, syscall.SIGKILL}[c.round/2%2])
	turn := send(here, pane.PanelID, "[hold:"+name+"] work").Turn
	there.Write(filepath.Join(pane.WorktreePath, "work.txt"), name)
	awaitCover(c.t, there, name, api.CoverOn)
	c.cursors[there.Name].Release(name)
	wantSame(c.t, awaitTurn(c.t, here, turn).TurnOutcome, api.ReasonDone)
	wantIn(c.t, here.OK("diff", pane.PaneID, "--turn", "1"), "work.txt")
	arrived := handOff(here, "here", "--live", "--pane", pane.PaneID).Pane
	wantSame(c.t, here.Read(filepath.Join(arrived.WorktreePath, "work.txt")), name)
	for _, id := range []string{pane.PaneID, arrived.ID} {
		here.OK("panes", "archive", "--pane", id, "--force", "--yes")
		here.OK("panes", "delete", "--pane", id, "--yes")
	}
}
