package e2e

import (
	"syscall"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/standin"
)

// A system that shuts down in good order sends SIGTERM to every process at once.
func TestResumeAfterAShutdown(t *testing.T) {
	t.Parallel()
	m, _ := withStandIn(t, standin.PF)
	readyAgent(m, "task", "pf")
	m.OK("new", "--name", "shell")
	m.OK("new", "--name", "host")
	m.Run("agents", "start", "--target", "host", "--tool-command", "echo migrating; exec sleep 600", "--ready-timeout-ms", "1", "--yes") // It never gets ready.
	awaitText(m, "host", "migrating")
	pids := append([]int{m.DaemonPID(), m.KeeperPID()}, terminalPIDs(m)...)
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGTERM) // The keeper may have ended it already.
	}
	harness.Eventually(t, "all is down", func() bool { return m.DaemonPID() == 0 && m.KeeperPID() == 0 })
	if resumed := harness.JSON[api.PanelsResumeResult](m, "panels", "resume", "--all").Items; len(resumed) != 2 {
		t.Errorf("want the agent and the shell back, and not the command: %+v", resumed)
	}
}
