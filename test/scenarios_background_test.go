package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/mockmodel"
)

func init() {
	scenarios = append(scenarios,
		scenario{name: "a shell in the background", run: backgroundShell},
		scenario{name: "a shell that never ends", long: true, run: endlessShell},
		scenario{name: "a subagent in the background", agents: []string{"claude", "codex", "copilot", "opencode"}, long: true, run: backgroundSubagent},
		scenario{name: "a failed reply to a shell", agents: []string{"opencode"}, long: true, run: failedLastWord},
		scenario{name: "turns beside a subagent", agents: onlyClaude, run: turnsBesideASubagent},
	)
}

// background is how an agent's model leaves work running.
type background struct {
	// shell and subagent are directives for the mock, with a place for the command or the task.
	shell, subagent string
	// repliesAgain says that the agent tells its model when that work has ended.
	repliesAgain bool
}

var backgrounds = map[string]background{
	"claude": {
		shell:        `[tool:Bash {"command":"%s","description":"Serve","run_in_background":true}]`,
		subagent:     `[tool:Agent {"description":"Look about","prompt":"%s"}]`,
		repliesAgain: true,
	},
	"codex": {
		shell:    `[tool:exec_command {"cmd":"%s","yield_time_ms":250}]`,
		subagent: `[tool:collaboration__spawn_agent {"fork_turns":"none","task_name":"look_NUMBER","message":"%s"}]`,
	},
	"copilot": {
		shell:        `[tool:bash {"command":"%s","description":"Serve","mode":"async"}]`,
		subagent:     `[tool:task {"name":"look","agent_type":"explore","mode":"background","description":"Look about","prompt":"%s"}]`,
		repliesAgain: true,
	},
	"gemini": {shell: `[tool:run_shell_command {"command":"%s","is_background":true}]`},
	"opencode": {
		shell:        `[tool:shell {"command":"%s","background":true}]`,
		subagent:     `[tool:subagent {"agent":"explore","background":true,"description":"Look about","prompt":"%s"}]`,
		repliesAgain: true,
	},
}

// gatedShell is a prompt whose command runs until a file exists.
func (b background) gatedShell(gate string) string {
	return fmt.Sprintf(b.shell, "until test -e "+gate+"; do sleep 0.1; done")
}

// heldSubagent is a prompt whose subagent works until its name is released.
func (b background) heldSubagent(name string) string {
	// Codex wants a new name for each.
	directive := strings.Replace(b.subagent, "NUMBER", strings.ReplaceAll(name, "-", "_"), 1)
	return fmt.Sprintf(directive, `\u005bhold:`+name+`] look`)
}

// approveUntilReply says yes until the tool of the prompt with some word has run, and returns how often.
func approveUntilReply(t *testing.T, m *harness.Machine, model *mockmodel.Server, panel, word string) (dialogs int) {
	harness.Eventually(t, "the tool of "+word+" has run", func() bool {
		if model.GotResult(word) {
			return true
		}
		if q := statusOf(m, panel).Question; q != nil {
			dialogs++
			answerWith(m, panel, q, "Yes", "Allow")
		}
		return false
	})
	return dialogs
}

// staysOpen reports whether a turn outlasts the time in which one that had its last reply would end.
func staysOpen(m *harness.Machine, turn string) bool {
	return m.Run("agents", "wait", "--turn", turn, "--timeout", "5s").Code == 124
}

func requestsWith(model *mockmodel.Server, text string) (n int) {
	for _, r := range model.Requests() {
		if bytes.Contains(r.Body, []byte(text)) {
			n++
		}
	}
	return n
}

// leaveRunning starts work in the background, and returns its turn once the model has been told that it runs.
func (s *scene) leaveRunning(prompt string) (turn string) {
	s.t.Helper()
	sent := send(s.Machine, s.panel, prompt+" meanwhile")
	approveUntilReply(s.t, s.Machine, s.model, s.panel, "meanwhile")
	return sent.Turn
}

// wantLastWord ends a turn's work, and demands that the turn is done exactly when the model has no more to say.
func (s *scene) wantLastWord(turn string, end func()) {
	s.t.Helper()
	if !backgrounds[s.agent].repliesAgain {
		wantReply(s.t, awaitTurn(s.t, s.Machine, turn).TurnResult, mockmodel.ToolFinished)
		before := requestsWith(s.model, "meanwhile")
		end()
		woke := s.Run("agents", "wait", s.panel, "--until", "working", "--timeout", "5s").Code != 124
		if woke || requestsWith(s.model, "meanwhile") != before {
			s.t.Error("the agent went on after its turn was done")
		}
		return
	}
	if !staysOpen(s.Machine, turn) || statusOf(s.Machine, s.panel).Status != "working" {
		s.t.Fatal("the turn is over before its work")
	}
	before := requestsWith(s.model, "meanwhile")
	end()
	ended := awaitTurn(s.t, s.Machine, turn).TurnResult
	// The mock takes OpenCode's notice for a prompt, and so repeats its closing tag.
	wantReply(s.t, ended, map[string]string{"claude": mockmodel.ToolFinished, "copilot": mockmodel.ToolFinished, "opencode": ">"}[s.agent])
	if requestsWith(s.model, "meanwhile") == before || ended.StillRunning != nil {
		s.t.Errorf("the turn ended before the model heard of its work: %+v", ended)
	}
}

func backgroundShell(s *scene) {
	s.start()
	gate := s.Path("gate")
	s.wantLastWord(s.leaveRunning(backgrounds[s.agent].gatedShell(gate)), func() { s.Write(gate, "") })
}

func backgroundSubagent(s *scene) {
	s.start()
	turn := s.leaveRunning(backgrounds[s.agent].heldSubagent("sub"))
	s.awaitPrompt("[hold:sub]")
	s.wantLastWord(turn, func() { s.model.Release("sub") })
}

// failedLastWord needs an agent whose notice of a shell's end reaches the mock as a prompt, with the shell's output.
func failedLastWord(s *scene) {
	s.start()
	s.Write("serve", "until test -e $0.gate; do sleep 0.1; done; echo '[error]'\n")
	turn := s.leaveRunning(fmt.Sprintf(backgrounds[s.agent].shell, "sh "+s.Path("serve")))
	if !staysOpen(s.Machine, turn) {
		s.t.Fatal("the turn is over before its work")
	}
	s.Write("serve.gate", "")
	if ended := awaitTurn(s.t, s.Machine, turn).TurnResult; ended.TurnOutcome != api.ReasonError {
		s.t.Errorf("the turn is %+v", ended)
	}
}

func endlessShell(s *scene) {
	s.start()
	ended := awaitTurn(s.t, s.Machine, s.leaveRunning(backgrounds[s.agent].gatedShell(s.Path("never"))))
	wantReply(s.t, ended.TurnResult, mockmodel.ToolFinished)
	if left := ended.StillRunning; len(left) != 1 || left[0].Kind != "shell" || left[0].Description == "" {
		s.t.Errorf("the turn is %+v", ended.TurnResult)
	}
	awaitStatus(s.t, s.Machine, s.panel, "ready")
	// Copilot CLI does not show how many run, so any turn may have added one.
	if next := s.say("then beta", "ack: beta"); next.StillRunning != nil && s.agent != "copilot" {
		s.t.Errorf("the next turn is %+v", next.TurnResult)
	}
}

// wantOpen demands that a turn has not ended, although Claude Code has replied and rests.
func (s *scene) wantOpen(turn string) {
	s.t.Helper()
	s.Until("only work in the background", "agents", "explain", s.panel)
	if waited := s.Run("agents", "wait", "--turn", turn, "--timeout-ms", "1"); waited.Code != 124 || statusOf(s.Machine, s.panel).Status != "working" {
		s.t.Fatalf("the turn is over before its work: %v", waited)
	}
}

func turnsBesideASubagent(s *scene) {
	s.start()
	first := s.leaveRunning(backgrounds[s.agent].heldSubagent("sub"))
	s.wantOpen(first)
	// Other turns end meanwhile, each in its own way.
	s.say("meanwhile beta", "ack: beta")
	held := send(s.Machine, s.panel, "[hold:never] held")
	s.awaitPrompt("held")
	wantReply(s.t, *send(s.Machine, s.panel, "rather gamma", "--interrupt", "--wait").TurnResult, "ack: gamma")
	if ended := awaitTurn(s.t, s.Machine, held.Turn); ended.TurnOutcome != api.ReasonInterrupted {
		s.t.Errorf("the held turn is %+v", ended.TurnResult)
	}
	s.wantOpen(first)
	s.Kill()
	s.model.Release("sub")
	// The mock answers a notice as it did the last prompt.
	wantReply(s.t, awaitTurn(s.t, s.Machine, first).TurnResult, "ack: gamma")
	awaitStatus(s.t, s.Machine, s.panel, "ready")
	if events := agentEvents(s.Machine, "events"); strings.Count(events, "READY") != 1 {
		s.t.Errorf("the events are %s", events)
	}
}
