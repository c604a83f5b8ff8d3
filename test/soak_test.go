package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/test/agentclis"
	"panemesh/test/harness"
	"panemesh/test/mockmodel"
)

// A soak is one agent's run of many turns, driven from another machine.
type soak struct {
	realAgents
	t               *testing.T
	panel, worktree string
	work            background

	dialogs, background                    int
	wrongReplies, wrongAnswers, falseReady int
}

// TestSoak sends PANEMESH_SOAK prompts of all kinds to each real agent in its default mode, and counts them at the model.
func TestSoak(t *testing.T) {
	prompts, _ := strconv.Atoi(os.Getenv("PANEMESH_SOAK"))
	if prompts == 0 {
		needLong(t)
		prompts = 20
	}
	t.Parallel()
	for _, agent := range scenarioAgents {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			r, inside := withRealAgentsIn(t, agentclis.Options{})
			if inside {
				s := &soak{realAgents: r, t: t}
				s.run(agent, prompts)
			}
		})
	}
}

func (s *soak) run(agent string, prompts int) {
	s.work = backgrounds[agent]
	created := createPane(s.laptop, agent, "--machine", "devbox", "--agent", agent)
	s.panel = created.PanelID
	s.worktree = created.WorktreePath
	awaitStatus(s.t, s.laptop, s.panel, "ready")
	kinds := []func(word string){s.plain, s.held, s.permitted, s.plain, s.held, s.question, s.held, s.denied}
	kinds = append(kinds, s.shell, s.subagent)
	word := func(i int) string { return fmt.Sprintf("%s-%04d", agent, i) }
	began := time.Now()
	for i := range prompts {
		kinds[i%len(kinds)](word(i))
	}

	lost, doubled := 0, 0
	for i := range prompts {
		n := s.model.Count(word(i))
		lost += max(0, 1-n)
		doubled += max(0, n-1)
	}
	awaitStatus(s.t, s.laptop, s.panel, "ready")
	s.laptop.OK("panels", "close", "--panel", s.panel)
	var events string
	for batch := "x"; batch != ""; events += batch + " " {
		batch = agentEvents(s.laptop, "events")
	}
	ready := strings.Count(events, "READY")
	s.falseReady += max(0, ready-prompts)
	s.t.Logf("%s: %d prompts in %s, with %d dialogs and %d background tasks: %d lost, %d doubled, %d wrong replies, %d wrong answers, %d READY, %d of them false",
		agent, prompts, time.Since(began).Round(time.Second), s.dialogs, s.background, lost, doubled, s.wrongReplies, s.wrongAnswers, ready, s.falseReady)
	if lost+doubled+s.wrongReplies+s.wrongAnswers+s.falseReady > 0 || ready != prompts {
		s.t.Errorf("the events were %s", events)
	}
}

func (s *soak) checkReply(got api.TurnResult, reply string) {
	if got.TurnOutcome != api.ReasonDone || !strings.HasSuffix(got.LastMessage, reply) {
		s.wrongReplies++
		s.t.Logf("a turn is %+v, want done with %q", got, reply)
	}
}

func (s *soak) checkNotReady() {
	if statusOf(s.laptop, s.panel).Status == "ready" {
		s.falseReady++
	}
}

func (s *soak) plain(word string) {
	sent := send(s.laptop, s.panel, "prompt "+word)
	s.checkReply(awaitTurn(s.t, s.laptop, sent.Turn).TurnResult, "ack: "+word)
}

// held keeps a turn open, so that a READY before its end would be seen.
func (s *soak) held(word string) {
	sent := send(s.laptop, s.panel, "[hold:"+word+"] a held prompt\nin two lines "+word)
	harness.Eventually(s.t, "the model gets "+word, func() bool { return s.model.Count(word) > 0 })
	s.checkNotReady()
	s.model.Release(word)
	s.checkReply(awaitTurn(s.t, s.laptop, sent.Turn).TurnResult, "ack: "+word)
}

// converse gives each question of a turn the first choice that starts in one of some ways. An agent need not ask.
func (s *soak) converse(prompt string, starts ...string) (ended api.TurnResult, asked bool) {
	sent := send(s.laptop, s.panel, prompt)
	ended, dialogs := finishTurn(s.t, s.laptop, s.panel, sent.Turn, starts...)
	s.dialogs += dialogs
	return ended, dialogs > 0
}

func (s *soak) checkFile(name string, want bool) {
	if _, err := os.Stat(filepath.Join(s.worktree, name)); (err == nil) != want {
		s.wrongAnswers++
		s.t.Logf("%s should exist: %v", name, want)
	}
}

// makeFile is a command that no agent takes for harmless at sight.
func makeFile(name string) string { return "[run:sh -c 'touch " + name + "']" }

func (s *soak) permitted(word string) {
	ended, _ := s.converse(makeFile(word), "Yes", "Allow")
	s.checkReply(ended, mockmodel.ToolFinished)
	s.checkFile(word, true)
}

func (s *soak) denied(word string) {
	_, asked := s.converse(makeFile(word), "No", "Reject")
	s.checkFile(word, !asked)
}

func (s *soak) question(word string) {
	ended, asked := s.converse("[question] "+word, "Blue")
	if !asked {
		s.checkReply(ended, "ack: "+word)
	} else if !strings.Contains(ended.LastMessage, "Blue") || strings.Contains(ended.LastMessage, "Red") {
		s.wrongAnswers++
		s.t.Logf("the answer Blue gave %+v", ended)
	}
}

func (s *soak) shell(word string) {
	gate := s.devbox.Path(fmt.Sprint("gate-", s.background))
	s.inBackground(s.work.gatedShell(gate), word, func() { s.devbox.Write(gate, "") })
}

func (s *soak) subagent(word string) {
	if s.work.subagent == "" {
		s.shell(word)
		return
	}
	name := fmt.Sprint("sub-", s.background)
	s.inBackground(s.work.heldSubagent(name), word, func() { s.model.Release(name) })
}

// inBackground ends a turn's task once the agent has replied. If it replies again, the turn must last until then.
func (s *soak) inBackground(prompt, word string, end func()) {
	s.background++
	sent := send(s.laptop, s.panel, prompt+" "+word)
	s.dialogs += approveUntilReply(s.t, s.laptop, s.model, s.panel, word)
	if !s.work.repliesAgain {
		s.checkReply(awaitTurn(s.t, s.laptop, sent.Turn).TurnResult, mockmodel.ToolFinished)
		end()
		return
	}
	if !staysOpen(s.laptop, sent.Turn) {
		s.wrongReplies++
		s.t.Logf("the turn of %s ended before its task", word)
	}
	s.checkNotReady()
	before := requestsWith(s.model, word)
	end()
	ended := awaitTurn(s.t, s.laptop, sent.Turn).TurnResult
	if ended.TurnOutcome != api.ReasonDone || requestsWith(s.model, word) == before {
		s.wrongReplies++
		s.t.Logf("the turn of %s ended as %+v, before the model heard of its task", word, ended)
	}
}
