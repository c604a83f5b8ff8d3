package e2e

import (
	"strings"
	"testing"

	"panemesh/test/harness"
)

func TestAReportEndsAtAnUnmarkedPrompt(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	addRepo(m, "app")
	m.OK("watch", "--as", "events", "--timeout-ms", "0")
	panel := createPane(m, "plain", "--tool-command", "sh -i").PanelID
	enter := func(line string) { m.OK("send", panel, line, "--enter") }
	const report = `printf '\033]7501;state=working\033\\'`

	// A builtin is over before anybody can look at the foreground.
	enter(report)
	seen := ""
	harness.Eventually(t, "it is seen to work", func() bool {
		seen += agentEvents(m, "events")
		return strings.Contains(seen, "BUSY")
	})
	awaitStatus(t, m, panel, "unknown")

	// The shell's own report stands while it is busy.
	enter(report + "; echo wait''ing; read -r line")
	awaitText(m, panel, "waiting")
	m.Run("wait", panel, "--done", "--timeout", "2s")
	if now := statusOf(m, panel).Status; now != "working" {
		t.Errorf("before the prompt it is %s", now)
	}
	enter("go on")
	awaitStatus(t, m, panel, "unknown")
}
