package prompt

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"panemesh/agent/tracker"
	"panemesh/api"
	"panemesh/pane/panel"
	"panemesh/test/paneltest"
)

// claude draws what Claude Code does, without its hooks.
type claude struct {
	*paneltest.Terminal
	t *testing.T
}

func startClaude(t *testing.T, first string) claude {
	launch := panel.Launch{ToolInfo: api.ToolInfo{Agent: "claude"}, Detection: tracker.Declared, Prompt: first}
	return claude{paneltest.Start(t, api.Tool{Agent: "claude"}, launch, DeliverFirst), t}
}

const wipe = "\x1b[H\x1b[2J"

var border = strings.Repeat("─", panel.Cols)

func (c claude) composer(text string) {
	c.Print("\x1b[?2004h" + wipe + border + "\r\n❯\u00a0" + text + "\r\n" + border)
}

func (c claude) report(state string) { c.Print("\x1b]7501;state=" + state + "\a") }

func (c claude) dialog() {
	c.Print(wipe + border + "\r\n Do you want to proceed?\r\n ❯ 1. Yes\r\n   2. No\r\n\r\n Esc to cancel")
	c.report("blocked:kind=permission")
}

// ready shows an empty composer, into which pastes go. Any other key is passed to onKey.
func (c claude) ready(onKey func()) {
	c.OnKeys(func(keys string) {
		if text, pasted := strings.CutPrefix(keys, "\x1b[200~"); pasted {
			c.composer(strings.TrimSuffix(text, "\x1b[201~"))
		} else {
			onKey()
		}
	})
	c.composer("")
	c.report("idle")
	time.Sleep(time.Second)
}

func (c claude) work() {
	c.composer("")
	c.report("working")
}

func (c claude) send(opID, text string) (*delivery, error) {
	return (&Service{Dir: c.Dir}).deliver(c.t.Context(), c.Panel, opID, api.Prompt{Text: &text}, true)
}

func (c claude) wantDelivery(opID, text, want string) string {
	c.t.Helper()
	d, err := c.send(opID, text)
	if err != nil || d.result.Delivery == nil || d.result.Delivery.State != want {
		c.t.Fatalf("the delivery is %+v, %v; want %s", d.result.Delivery, err, want)
	}
	return d.result.Turn
}

func (c claude) wantWritten(want ...string) {
	c.t.Helper()
	if got := c.Written(); !slices.Equal(got, want) {
		c.t.Errorf("it was written %q, want %q", got, want)
	}
}

func (c claude) outcome(turn string) api.TurnResult {
	c.t.Helper()
	res, err := awaitOpenTurn(c.t.Context(), c.Panel, turn, time.Minute)
	if err != nil {
		c.t.Fatal(err)
	}
	return res
}

const hello = "\x1b[200~hello\x1b[201~"

func TestARetriedPromptIsWrittenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startClaude(t, "")
		c.ready(c.work)
		turn := c.wantDelivery("op", "hello", api.DeliveryTaken)
		c.wantDelivery("op", "hello", api.DeliveryTaken)
		if res := c.outcome(turn); !res.TimedOut {
			t.Errorf("a turn that goes on is %+v", res)
		}
		c.report("done")
		if res := c.outcome(turn); res.TurnOutcome != api.ReasonDone {
			t.Errorf("the turn is %+v", res)
		}
		c.wantDelivery("op", "hello", api.DeliveryTaken)
		c.wantWritten(hello, "\r")
	})
}

func TestATurnTooShortForTheAgentToReportIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startClaude(t, "")
		c.ready(func() { c.composer("") })
		c.report("done")
		if res := c.outcome(c.wantDelivery("op", "hello", api.DeliveryTaken)); res.TurnOutcome != api.ReasonDone {
			t.Errorf("the turn is %+v", res)
		}
	})
}

func TestAPromptWaitsForTheEndOfAFailedTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startClaude(t, "")
		c.ready(c.work)
		failed := c.wantDelivery("first", "hello", api.DeliveryTaken)
		c.report("error")
		synctest.Wait()
		next := c.wantDelivery("second", "hello", api.DeliveryTaken)
		c.report("done")
		if got := c.outcome(failed).TurnOutcome + " " + c.outcome(next).TurnOutcome; got != "error done" {
			t.Errorf("the turns ended as %q", got)
		}
	})
}

func TestADroppedEnterIsPressedAgainButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startClaude(t, "")
		c.ready(func() {})
		c.wantDelivery("op", "hello", api.DeliveryInComposer)
		c.wantWritten(hello, "\r", "\r", "\r")
	})
}

func TestNothingIsWrittenOverADraftOrIntoADialog(t *testing.T) {
	for name, draw := range map[string]func(claude){"draft": func(c claude) { c.composer("mine") }, "dialog": claude.dialog} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := startClaude(t, "")
				c.ready(c.work)
				draw(c)
				synctest.Wait()
				if _, err := c.send("op", "hello"); !api.Is(err, api.CodeRefused) {
					t.Errorf("the prompt gave %v", err)
				}
				c.wantWritten()
			})
		})
	}
}

func TestEnterIsNotPressedAtADialogThatFollowsThePaste(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startClaude(t, "")
		c.ready(c.work)
		c.OnKeys(func(string) { c.dialog() })
		c.wantDelivery("op", "hello", api.DeliveryInComposer)
		c.wantWritten(hello)
	})
}

func TestTheFirstPromptWaitsForADialogToBeAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startClaude(t, "hello")
		c.dialog()
		time.Sleep(2 * time.Hour)
		q := c.outcome("first").Question
		if _, err := answer(t.Context(), c.Panel, &api.AgentsAnswerRequest{ID: "q-old", Choice: new(1)}); !api.Is(err, api.CodeConflict) {
			t.Errorf("the answer to another question gave %v", err)
		}
		c.OnKeys(func(string) { go c.ready(c.work) })
		if res, err := answer(t.Context(), c.Panel, &api.AgentsAnswerRequest{ID: q.ID, Text: "yes"}); err != nil || !res.Answered {
			t.Fatalf("the answer gave %+v, %v", res, err)
		}
		time.Sleep(time.Minute)
		c.wantWritten("\r", hello, "\r")
		if first := c.Panel.FirstPrompt(); !first.Delivered {
			t.Errorf("the first prompt is %+v", first)
		}
	})
}

func TestTheFirstPromptFollowsTheComposerAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startClaude(t, "hello")
		time.Sleep(5 * time.Second)
		c.wantWritten()
		began := time.Now()
		var delay time.Duration
		c.ready(func() {
			delay = time.Since(began)
			c.work()
		})
		c.wantWritten(hello, "\r")
		if delay > 2*panel.DrawTime {
			t.Errorf("Enter came after %s", delay)
		}
	})
}

func TestNothingIsPastedWhileCodexLoads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		launch := panel.Launch{ToolInfo: api.ToolInfo{Agent: "codex"}, Detection: tracker.Declared, Prompt: "hello"}
		c := claude{paneltest.Start(t, api.Tool{Agent: "codex"}, launch, DeliverFirst), t}
		c.Print("\x1b[?2004h" + wipe + border + "\r\n› \r\n" + border)
		time.Sleep(20 * time.Second)
		c.wantWritten()
		c.report("idle")
		time.Sleep(time.Second)
		c.wantWritten(hello)
	})
}

func TestAFirstPromptThatFailsEndsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startClaude(t, "two\nlines")
		c.composer("")
		c.Print("\x1b[?2004l")
		res := c.outcome("first")
		if first := c.Panel.FirstPrompt(); first.Error == "" || first.Delivery != nil || res.TurnOutcome != api.OutcomeUnknown {
			t.Errorf("without pastes the prompt is %+v, and its turn %+v", first, res)
		}
		if ready, err := c.Panel.Wait(t.Context(), api.ForIdle, time.Minute, func(s *panel.State, now time.Time) (bool, time.Duration) {
			return s.Is(api.ForReady, now)
		}); err != nil || !ready.Matched {
			t.Errorf("the agent is %+v, %v", ready, err)
		}
		c.wantWritten()
	})
}

func TestAFirstPromptThatWasReplacedIsNotWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startClaude(t, "")
		c.ready(c.work)
		d := newDelivery(c.Panel, "turn")
		d.text = "make"
		d.first = &panel.FirstPrompt{Turn: "turn", Text: "make"}
		if err := d.submit(t.Context()); !api.Is(err, api.CodeRefused) {
			t.Errorf("the shell's line gave %v", err)
		}
		c.wantWritten()
	})
}

func TestAnAnswerGoesToTheCallerThatWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startClaude(t, "")
		c.ready(c.work)
		req := &api.AskRequest{Words: []string{"Where?"}, ID: "where", Choices: []string{"here", "there"}, Wait: true}
		if res, err := ask(t.Context(), c.Panel, req); err != nil || res.OK || !res.TimedOut {
			t.Errorf("with nobody to answer it gave %+v, %v", res, err)
		}
		reply := &api.AgentsAnswerRequest{ID: "where", Choice: new(2)}
		if _, err := answer(t.Context(), c.Panel, reply); !api.Is(err, api.CodeConflict) {
			t.Errorf("the answer to a question that was withdrawn gave %v", err)
		}
		time.AfterFunc(time.Minute, func() {
			if _, err := answer(t.Context(), c.Panel, reply); err != nil {
				t.Error(err)
			}
		})
		if res, err := ask(t.Context(), c.Panel, req); err != nil || !res.OK || *res.Answer != "there" {
			t.Errorf("it gave %+v, %v", res, err)
		}
		synctest.Wait()
		c.wantWritten()
	})
}
