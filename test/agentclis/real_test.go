package agentclis_test

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"panemesh/agent/catalog"
	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/term/screen"
	"panemesh/test/harness"
	"panemesh/test/mockmodel"
	"panemesh/test/netns"
)

func (r *rig) finishTurn(wantReply string) {
	r.t.Helper()
	if h := r.awaitHook("Stop"); h.LastMessage != wantReply {
		r.t.Errorf("the turn ended with %q, want %q", h.LastMessage, wantReply)
	}
	r.AwaitReport("state=done")
	r.awaitState(api.Idle, "")
}

// failTurn waits for an error, and for the end of its turn. Codex reports the error
// first, and drops a prompt that comes in between as one for the turn that has failed.
func (r *rig) failTurn() {
	r.t.Helper()
	r.AwaitReport("state=error")
	rollouts, _ := filepath.Glob(filepath.Join(transcript.DirsFor(r.env).Codex, "sessions/*/*/*/*.jsonl"))
	for _, path := range rollouts {
		harness.Eventually(r.t, "the end of the turn", func() bool {
			saved, _ := os.ReadFile(path)
			return strings.LastIndex(string(saved), `"task_complete"`) > strings.LastIndex(string(saved), `"task_started"`)
		})
	}
}

func (r *rig) wantFile(name string, want bool) {
	r.t.Helper()
	if _, err := os.Stat(filepath.Join(r.dir, name)); (err == nil) != want {
		r.t.Errorf("%s should exist: %v; but %v", name, want, err)
	}
}

func (r *rig) wantRequest(pattern string) {
	r.t.Helper()
	if !slices.ContainsFunc(r.mock.Requests(), func(q mockmodel.Request) bool { return regexp.MustCompile(pattern).Match(q.Body) }) {
		r.t.Errorf("no request to the model matches %s", pattern)
	}
}

func forBothAgents(t *testing.T, test func(*rig), trusted bool) {
	if !netns.Enter(t) {
		return
	}
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, agent, trusted))
		})
	}
}

func TestTurns(t *testing.T) {
	t.Parallel()
	forBothAgents(t, func(r *rig) {
		r.launch(catalog.Launch{})
		r.AwaitReport("state=idle")
		r.awaitState(api.Idle, "")
		r.Look(func(term *screen.Terminal) {
			if catalog.Builtin().ByScreen(term) != r.entry {
				r.t.Error("its screen was not recognised")
			}
		})

		r.Paste("[hold:a] first", r.entry.SubmitKey)
		r.AwaitText(mockmodel.Holding)
		r.awaitState(api.Working, "")
		r.Paste("queued", "")
		r.Await("the draft", func() bool { return r.read().Composer.Text == "queued" })
		if reading := r.read(); reading.State == api.Idle {
			r.t.Errorf("a draft made it look idle:\n%s", r.Text())
		}
		r.Type(r.entry.BusySubmitKey)
		r.Await("the queue", func() bool { return r.read().Queued })
		r.mock.Release("a")
		r.awaitHook("Stop")
		r.finishTurn("ack: queued")

		for range 2 {
			r.Paste("[error]", r.entry.SubmitKey)
			r.failTurn()
		}
		long := strings.Repeat("a line of a long prompt\n", 900) + "END"
		r.Paste(long, r.entry.SubmitKey)
		r.finishTurn("ack: END")
		for range 2 {
			r.Paste("again", r.entry.SubmitKey)
			r.finishTurn("ack: again")
		}

		r.Paste("[hold:never]", r.entry.SubmitKey)
		r.AwaitText(mockmodel.Holding)
		r.Type(r.entry.InterruptKey)
		r.AwaitReport("state=idle")
		r.awaitState(api.Idle, "")
		r.Paste("last", r.entry.SubmitKey)
		r.finishTurn("ack: last")
		r.wantPrompts("[hold:a] first", "queued", "[error]", "[error]", long, "again", "again", "[hold:never]", "last")
	}, true)
}

// A space in front keeps ! from running a command, and one at the end keeps a
// list of completions from taking the Enter.
func TestSpacesKeepAPromptPlain(t *testing.T) {
	t.Parallel()
	forBothAgents(t, func(r *rig) {
		if err := os.WriteFile(filepath.Join(r.dir, "README"), nil, 0o600); err != nil {
			r.t.Fatal(err)
		}
		r.launch(catalog.Launch{Prompt: "!touch argument"})
		r.finishTurn("ack: argument")
		prompts := []string{"!touch argument", "!touch pasted", "see @READ", "set $i"}
		for _, prompt := range prompts[1:] {
			r.Paste(" "+prompt+" ", r.entry.SubmitKey)
			r.awaitHook("Stop")
			r.AwaitReport("state=done")
		}
		r.wantFile("argument", false)
		r.wantFile("pasted", false)
		r.wantPrompts(prompts...)
	}, true)
}

func TestTranscriptAndResume(t *testing.T) {
	t.Parallel()
	forBothAgents(t, func(r *rig) {
		t, format, dirs := r.t, r.entry.Transcript, transcript.DirsFor(r.env)
		// The dollars for one of the mock's replies. Claude Code prints the same figure.
		l, want := catalog.Launch{Model: "gpt-6.2-sol", Effort: "low", Prompt: "--help me"}, 0.0044
		if r.entry.TakesSessionID() {
			l.Model, l.SessionID, want = "claude-sonnet-5-6", "0b5c1f0e-7d0b-4a53-9d6e-3c1d2f4a5b6c", 0.00565
		}
		r.launch(l)
		start := r.awaitHook("SessionStart")
		if l.SessionID != "" && start.SessionID != l.SessionID {
			t.Errorf("the conversation is %s", start.SessionID)
		}
		awaitSaved := func(reply string) {
			r.finishTurn(reply)
			r.Await("the transcript", func() bool {
				text, _ := transcript.LastMessage(format, start.Transcript)
				return text == reply
			})
		}
		awaitSaved("ack: me")
		for _, id := range []string{"", start.SessionID} {
			if path, err := transcript.Find(dirs, format, id, r.dir, time.Time{}); path != start.Transcript {
				t.Errorf("found %q (%v), want %q", path, err, start.Transcript)
			}
		}
		if id, err := transcript.SessionID(format, start.Transcript); id != start.SessionID {
			t.Errorf("id %q (%v), want %q", id, err, start.SessionID)
		}

		r.Kill()
		r.launch(catalog.Launch{Resume: start.SessionID, Prompt: "go on"})
		awaitSaved("ack: on")
		r.wantPrompts("--help me", "go on")
		r.wantRequest(`"effort":"low"`)
		r.wantRequest(`ack: me.*go on`)

		prices, err := transcript.LoadPrices(filepath.Join(r.home, "none"))
		if err != nil {
			t.Fatal(err)
		}
		usage, _, err := new(transcript.Ledger).Since(t.Context(), dirs, time.Time{})
		if err != nil || len(usage) != 2 {
			t.Fatalf("usage %+v, %v", usage, err)
		}
		for _, u := range usage {
			if got := prices.Cost(u); u.Dir != r.dir || u.Model != l.Model || math.Abs(got.Total-want) > 1e-9 {
				t.Errorf("%+v cost %+v, want %v", u, got, want)
			}
		}
	}, true)
}

func TestExpiredLogin(t *testing.T) {
	t.Parallel()
	forBothAgents(t, func(r *rig) {
		refused := func() bool { return r.read().LoginRefused != "" }
		r.launch(catalog.Launch{Prompt: "[error]"})
		id := r.awaitHook("SessionStart").SessionID
		r.failTurn()
		r.AwaitText(mockmodel.ErrorMessage)
		if refused() {
			r.t.Errorf("another error reads as a refused login:\n%s", r.Text())
		}
		r.mock.ExpireLogin()
		r.Paste("hello", r.entry.SubmitKey)
		r.Await("the refusal", refused)

		// As a user has it, Claude Code tries again for minutes.
		r.Kill()
		r.env = append(r.env, "CLAUDE_CODE_MAX_RETRIES=10")
		r.launch(catalog.Launch{Resume: id, Prompt: "again"})
		r.AwaitText("again")
		r.AwaitReport("state=working")
		r.Await("the refusal", refused)
	}, true)
}

func TestEditedAndForkedCodexMovesAsOneFile(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	r := newRig(t, "codex", true)
	rewind := func() {
		r.Type("\x1b")
		r.AwaitText("esc again to edit")
		r.Type("\x1b")
		r.AwaitText("rewind")
		r.Type("\r")
		r.Await("the prompt to edit", func() bool { return r.read().Composer.HasUndeliveredText })
	}
	say := func(text, reply string) {
		r.Paste(text, r.entry.SubmitKey)
		r.finishTurn(reply)
	}
	r.launch(catalog.Launch{Prompt: "one"})
	r.finishTurn("ack: one")
	say("two", "ack: two")
	rewind()
	say(" edited", "ack: edited")
	r.Paste("/fork", r.entry.SubmitKey)
	r.awaitState(api.Blocked, "question")
	// It ignores keys at first, and nothing on the screen says when that is over.
	time.Sleep(1500 * time.Millisecond)
	r.pickByDigit("^Use current")
	r.awaitState(api.Idle, "")
	r.Paste("three", r.entry.SubmitKey)
	last := r.awaitHook("Stop")
	r.AwaitReport("state=done")
	say("four", "ack: four")
	// No hook tells of the file that this starts.
	rewind()
	r.Kill()

	there := newRig(t, "codex", true)
	whole, err := transcript.OpenWhole(transcript.DirsFor(r.env), transcript.Codex, last.Transcript)
	if err != nil {
		t.Fatal(err)
	}
	defer whole.Close()
	text, err := io.ReadAll(whole)
	if err != nil {
		t.Fatal(err)
	}
	path, err := transcript.Home(transcript.DirsFor(there.env), transcript.Codex, last.SessionID, filepath.Base(last.Transcript), there.dir)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	r = there
	r.launch(catalog.Launch{Resume: last.SessionID, Prompt: "five"})
	r.finishTurn("ack: five")
	r.AwaitText("ack: one")
	// Codex can cut the joined file in its turn.
	rewind()
	say(" again", "ack: again")
	// A request for the conversation's title has no replies in it.
	var replies []string
	for _, q := range r.mock.Requests() {
		if found := regexp.MustCompile(`ack: \w+`).FindAllString(string(q.Body), -1); found != nil {
			replies = found
		}
	}
	if want := []string{"ack: one", "ack: edited", "ack: three"}; !slices.Equal(replies, want) {
		t.Errorf("the model was reminded of %q, want %q", replies, want)
	}
}
