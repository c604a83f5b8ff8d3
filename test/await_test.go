package e2e

import (
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/standin"
)

func TestWaitForAStateOutlivesTheDaemon(t *testing.T) {
	t.Parallel()
	m, agent := withStandIn(t, standin.PF)
	quiet, busy := readyAgent(m, "quiet", "pf"), readyAgent(m, "busy", "pf")
	send(m, busy, "[hold:a] work")
	awaitStatus(t, m, busy, "working")
	wait := m.Start("agents", "wait", quiet, busy, "--until", "ready", "--json")
	// Nothing shows that a wait has begun, but this one began later.
	if r := m.Run("agents", "wait", busy, "--timeout", "500ms"); r.Code != 124 {
		t.Fatal(r)
	}
	m.Kill()
	agent.Release("a")
	if res := harness.Decode[api.AgentsWaitResult](t, wait.Wait().Stdout); !res.OK || res.PanelID != busy || res.Baseline != api.Working || res.Edge.To != api.Idle {
		t.Errorf("the wait gave %s", wait.Stdout())
	}
}
