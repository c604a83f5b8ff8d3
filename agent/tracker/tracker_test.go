package tracker

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"panemesh/agent/catalog"
	"panemesh/agent/hook"
	"panemesh/api"
)

// play tells a tracker a story on a virtual clock, saving and loading it at each line.
// It returns the events, and the turns as they closed.
func play(t *testing.T, story string) (events, turns string) {
	t.Helper()
	tracker, now := &Tracker{Type: "claude"}, time.Unix(1e9, 0)
	sight := Sight{Reading: catalog.Reading{State: api.Unknown}, Since: now, OutputAt: now, SaysDone: true}
	due := tracker.Step(now, sight)
	for line := range strings.SplitSeq(story, ";") {
		w := append(strings.Fields(line), "", "", "")
		switch w[0] {
		case "osc":
			status, ok := ParseStatus([]byte("state="+w[1]), now)
			if !ok {
				t.Fatalf("%q is no report", w[1])
			}
			tracker.Report(status)
			sight.OutputAt = now
		case "screen":
			sight.State, sight.Question, sight.Since, sight.OutputAt = api.AgentState(w[1]), w[2], now, now
			sight.Identity = sight.Question
		case "output":
			sight.OutputAt = now
		case "send":
			tracker.Begin(&Turn{ID: w[1], Digest: w[1], Stage: Sent, At: now, Behind: tracker.Verdict.State == api.Working})
		case "command":
			tracker.Begin(&Turn{ID: w[1], Digest: w[1], Stage: Sent, At: now, Command: true})
		case "computing", "resting":
			sight.Computing = w[0] == "computing"
		case "argv":
			tracker.Begin(&Turn{ID: w[1], Digest: w[1], Stage: Sent, At: now, Evidence: EvidenceArgv})
		case "emptied":
			turn, _ := tracker.Turn(w[1])
			tracker.LeftComposer(turn, now)
		case "prompt":
			tracker.Hear(hook.Note{Event: hook.Prompt, Digest: w[1], Turn: w[2]}, now)
		case "tool":
			tracker.Hear(hook.Note{Event: hook.ToolDone}, now)
		case "stop":
			tracker.Hear(hook.Note{Event: hook.Stop, Turn: w[1], Message: w[2], Tasks: tasksOf(w[3])}, now)
		case "started":
			tracker.Hear(hook.Note{Event: hook.ToolDone, Tasks: []hook.Task{{ID: w[1]}}}, now)
		case "notice":
			tracker.Hear(hook.Note{Event: hook.Prompt, Turn: w[2], Tasks: []hook.Task{{ID: w[1]}}}, now)
		case "shells":
			sight.Composer.IsPresent = true
			count, _ := strconv.Atoi(w[1])
			sight.Shells = catalog.Shells{Shown: true, Count: count, Awaited: w[2] == "awaited"}
		case "subagents":
			sight.Subagents = w[1] != "0"
		case "rejected":
			sight.Rejected = w[1]
		case "key":
			sight.InputAt = now
		case "draft":
			sight.Composer.HasUndeliveredText = true
		case "set":
			tracker.Pinned = &Claim{State: api.AgentState(w[1]), At: now}
		case "exit":
			tracker.Exit(now, sight)
			return summarise(tracker)
		default:
			d, err := time.ParseDuration(w[0])
			if err != nil {
				t.Fatalf("%q: %v", line, err)
			}
			// It is woken only when it asked to be.
			for end := now.Add(d); ; due = tracker.Step(now, sight) {
				if now = due; due.IsZero() || due.After(end) {
					now = end
					break
				}
			}
			continue
		}
		due = tracker.Step(now, sight)
		data, _ := json.Marshal(tracker)
		if tracker = new(Tracker); json.Unmarshal(data, tracker) != nil {
			t.Fatalf("cannot load %s", data)
		}
		now = now.Add(10 * time.Millisecond)
	}
	return summarise(tracker)
}

// tasksOf is a task that is named after its kind, or none.
func tasksOf(kind string) []hook.Task {
	if kind == "" {
		return nil
	}
	return []hook.Task{{ID: kind, Kind: kind}}
}

func summarise(tracker *Tracker) (events, turns string) {
	for _, change := range tracker.Changes {
		events += " " + strings.TrimPrefix(change.Event.Kind, "agent.")
	}
	for _, turn := range tracker.Closed {
		turns += fmt.Sprintf(" %s:%s:%s:%s", turn.ID, turn.Delivery, turn.Outcome, turn.Message)
		for _, task := range turn.StillRunning() {
			turns += "+" + task.Kind
		}
	}
	return strings.Join(strings.Fields(events), " "), strings.TrimSpace(turns)
}

func TestStories(t *testing.T) {
	const leftAShell = "osc idle; send a; osc working; shells 1"
	const busyOnA = "osc idle; send a; osc working; prompt a 1; "
	for name, c := range map[string]struct{ story, events, turns string }{
		"starting finishes nothing":       {"osc idle; 1m", "", ""},
		"no evidence is never ready":      {"output; 1h", "", ""},
		"a command that is slow to start": {"osc idle; command a; computing; emptied a; 10s; osc working; osc error; 5s", "busy ready", "a:taken:error:"},
		"a command that needs no work":    {"osc idle; command a; computing; emptied a; 10s; resting; 1s", "", "a:taken:done:"},
		"a turn":                          {busyOnA + "stop 1 A; osc done", "busy ready", "a:taken:done:A"},
		"the hook comes first":            {"osc done; send a; prompt a 1; 3s; osc working; stop 1 A; osc done", "busy ready", "a:taken:done:A"},
		"the reply comes last":            {busyOnA + "osc done; 1s; stop 1 A", "busy ready", "a:taken:done:A"},
		"idle before the first prompt":    {"argv a; osc blocked; 1m; osc clear; osc idle; 500ms; prompt a 1; osc working; stop 1 A; osc done", "blocked busy ready", "a:taken:done:A"},
		"queued, then its own turn":       {busyOnA + "send b; prompt b 1; stop 1 A; 1m; stop 2 B; osc done", "busy ready", "a:taken:done:A b:queued:done:B"},
		"queued, and read in the turn":    {busyOnA + "send b; prompt b 1; tool; stop 1 A; osc done; 1s", "busy ready", "a:taken:done:A b:queued:done:A"},
		"queued without a hook":           {busyOnA + "send b; emptied b; stop 1 A; prompt b 2; stop 2 B; osc done", "busy ready", "a:taken:done:A b:queued:done:B"},
		"sent as a turn winds down":       {busyOnA + "send b; stop 1 A; prompt b 1; stop 2 B; osc done", "busy ready", "a:taken:done:A b:taken:done:B"},
		"heard after the other's end":     {"argv a; osc idle; send b; prompt a 1; osc working; stop 1 A; prompt b 1; osc done; 1s; osc working; stop 2 B; osc done", "busy ready", "a:taken:done:A b:taken:done:B"},
		"Escape with a queue":             {busyOnA + "send b; prompt b 1; 5s; stop 2 B; osc done", "busy ready", "a:taken:interrupted: b:queued:done:B"},
		"Escape has no hook":              {busyOnA + "osc idle; 2s", "busy ready", "a:taken:interrupted:"},
		"an error has no hook":            {busyOnA + "osc error; 2s", "busy ready", "a:taken:error:"},
		"another hook makes it go on":     {busyOnA + "stop 1 early; tool; stop 1 late; osc done", "busy ready", "a:taken:done:late"},
		"a dialog after the turn":         {busyOnA + "stop 1 A; osc blocked", "busy blocked", "a:taken:done:A"},
		"a person's turn is not ours":     {"osc idle; prompt typed 1; osc working; send b; emptied b; stop 1 X; prompt b 2; stop 2 B; osc done", "busy ready", "b:queued:done:B"},
		"a prompt with no sign":           {"osc idle; send a; 10s", "", "a::unknown:"},
		"a turn too short to be reported": {"osc done; send a; emptied a; 10s", "busy ready", "a:taken:done:"},
		"or to be reported as work":       {"osc idle; send a; osc error; emptied a; 10s", "busy ready", "a:taken:error:"},
		"a late report is waited for":     {"osc done; send a; emptied a; 5s; osc working; 1m", "busy", ""},
		"no turn has ever ended":          {"osc idle; send a; emptied a; 10s", "", "a:taken:unknown:"},
		"hooks tell of every turn":        {busyOnA + "stop 1 A; osc done; send b; emptied b; 10s", "busy ready", "a:taken:done:A b:taken:unknown:"},
		"death in a turn":                 {busyOnA + "exit", "busy", "a:taken:exited:"},
		"done, and gone at once":          {"osc idle; send a; osc working; osc done; exit", "busy ready", "a:taken:done:"},

		"work after a dialog is not the queue's": {"osc idle; send a; osc working; send b; osc blocked; osc working; osc done; 1s", "busy blocked busy", "a:taken:done:"},
		"work after a rest is":                   {"osc idle; send a; osc working; send b; osc done; 1s; osc working; osc done; 1s", "busy ready", "a:taken:done: b:taken:done:"},

		"a shell's end brings the last word":   {busyOnA + "stop 1 A shell; screen idle; 20s; notice shell 2; stop 2 B; osc done", "busy ready", "a:taken:done:B"},
		"a shell is waited for":                {busyOnA + "stop 1 A shell; screen idle; 29s", "busy", ""},
		"but not for ever":                     {busyOnA + "stop 1 A shell; screen idle; 31s", "busy ready", "a:taken:done:A+shell"},
		"nor by the next turn":                 {busyOnA + "stop 1 A shell; screen idle; 1m; send b; osc working; prompt b 2; stop 2 B shell; osc done", "busy ready busy ready", "a:taken:done:A+shell b:taken:done:B"},
		"a subagent is":                        {busyOnA + "stop 1 A subagent; screen idle; 1h; notice subagent 2; stop 2 B; osc done", "busy ready", "a:taken:done:B"},
		"a turn beside a subagent":             {busyOnA + "stop 1 A subagent; screen idle; send b; prompt b 2; stop 2 B subagent; 5s", "busy", "b:taken:done:B"},
		"a notice within another turn":         {busyOnA + "stop 1 A shell; send b; prompt b 2; notice shell 2; tool; stop 2 B; osc done; 1s", "busy ready", "b:taken:done:B a:taken:done:B"},
		"a task that ends as the turn does":    {busyOnA + "started x; stop 1 A; osc done; 1s; notice x 2; osc working; stop 2 B; osc done", "busy ready", "a:taken:done:B"},
		"a task that the turn has heard of":    {busyOnA + "started x; notice x 1; stop 1 A; osc done", "busy ready", "a:taken:done:A"},
		"a task that the turn has stopped":     {busyOnA + "started x; stop 1 A; osc done; 4s", "busy ready", "a:taken:done:A"},
		"a notice is not the prompt in flight": {"osc idle; send a; notice x 1; osc working; stop 1 X; prompt a 2; stop 2 A; osc done", "busy ready", "a:taken:done:A"},
		"death beside a subagent":              {busyOnA + "stop 1 A subagent; screen idle; 5s; exit", "busy", "a:taken:exited:"},

		"done without a reply is not done":   {busyOnA + "osc done; 2s", "busy ready", "a:taken:unknown:"},
		"a hook rejects it":                  {busyOnA + "rejected why; osc done; 2s", "busy ready", "a:rejected:error:why"},
		"within one frame":                   {"osc done; send a; prompt a 1; rejected why; 10s", "", "a:rejected:error:why"},
		"a queued prompt that starts late":   {busyOnA + "send b; prompt b 1; stop 1 A; osc done; 3s; osc working; stop 2 B; osc done", "busy ready", "a:taken:done:A b:queued:done:B"},
		"a queued prompt comes back":         {busyOnA + "send b; key; prompt b 1; draft; stop 1 A; osc done; 1s", "busy ready", "a:taken:done:A b:rejected:error:" + HandedBack},
		"and is erased before the turn ends": {busyOnA + "send b; key; prompt b 1; draft; output; 3s; key; stop 1 A; osc done; 1s", "busy ready", "b:rejected:error:" + HandedBack + " a:taken:done:A"},
		"a person's draft is no rejection":   {busyOnA + "send b; prompt b 1; key; draft; tool; stop 1 A; osc done; 1s", "busy ready", "a:taken:done:A b:queued:done:A"},

		"a shell on the screen is waited for":    {leftAShell + " awaited; osc done; 20s", "busy", ""},
		"until the agent has replied to its end": {leftAShell + " awaited; osc done; 20s; shells 0; 1s; osc working; 1m; osc done; 5s", "busy ready", "a:taken:done:"},
		"and that reply may fail":                {leftAShell + " awaited; osc done; 20s; shells 0; 1s; osc working; 1m; osc error; 5s", "busy ready", "a:taken:error:"},
		"or be interrupted":                      {leftAShell + " awaited; osc done; 20s; osc working; shells 0 awaited; osc idle; 5s", "busy ready", "a:taken:interrupted:"},
		"another turn's failure is not its own":  {leftAShell + " awaited; osc done; 5s; osc working; osc error; 1m", "busy ready", "a:taken:done:+shell"},
		"or for 30 s":                            {leftAShell + " awaited; osc done; 31s", "busy ready", "a:taken:done:+shell"},
		"a rest before the reply to a subagent":  {"osc idle; send a; osc working; subagents 1; 1m; subagents 0; osc done; 2s; osc working; osc done; 5s", "busy ready", "a:taken:done:"},
		"but not if its end goes unanswered":     {leftAShell + "; osc done; 1s", "busy ready", "a:taken:done:+shell"},

		"silent work expires":               {"osc working; 4m; output; 4m", "busy", ""},
		"and its end still counts":          {"osc working; 6m; osc done", "busy unknown ready", ""},
		"a frozen busy screen expires":      {"screen working; 40s", "busy unknown", ""},
		"a screen between frames":           {"screen working; screen idle; 100ms; screen unknown; 1s; screen working", "busy", ""},
		"the screen corrects a hook":        {"prompt typed 1; screen idle; 5s", "busy ready", ""},
		"an old screen does not":            {"screen idle; prompt typed 1; 1m", "busy", ""},
		"a report outranks the screen":      {"osc working; screen idle; 1m", "busy", ""},
		"a turn too short to be seen":       {"screen idle; send a; emptied a; 10s", "busy ready", "a:taken:done:"},
		"one question follows another":      {"screen blocked one; 1s; screen blocked two; 1s", "blocked blocked", ""},
		"a question reported, then drawn":   {"osc blocked:msg=T0s=; 1s; screen blocked one; 1s; screen unknown; 1s; osc working", "blocked busy", ""},
		"a state that is set holds at once": {busyOnA + "set idle", "busy ready", ""},
		"a blocked part blocks":             {"osc working; osc blocked:id=a/b; osc clear:id=a", "busy blocked busy", ""},
		"a finished part ends nothing":      {"osc working; osc done:id=a", "busy", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if events, turns := play(t, c.story); events != c.events || turns != c.turns {
				t.Errorf("events %q and turns %q, want %q and %q", events, turns, c.events, c.turns)
			}
		})
	}
}

func TestAFloodOfReportsIsThinned(t *testing.T) {
	events, _ := play(t, strings.Repeat("osc working; osc done; ", 100)+"osc blocked")
	if n := len(strings.Fields(events)); n > floodChanges+3 || !strings.HasSuffix(events, "busy ready blocked") {
		t.Errorf("%d events: %s", n, events)
	}
}

func TestParseStatus(t *testing.T) {
	got, ok := ParseStatus([]byte("app=x:future=1:state=blocked:kind=auth:msg=TG9nIGluPw=="), time.Time{})
	if want := (Status{App: "x", Claim: Claim{State: api.Blocked, Reason: "auth", Text: "Log in?"}}); !ok || got != want {
		t.Errorf("got %+v", got)
	}
	for _, body := range []string{"", "?", "state=asleep", "app=x", "state=idle:msg=" + strings.Repeat("A", 5000)} {
		if _, ok := ParseStatus([]byte(body), time.Time{}); ok {
			t.Errorf("%.20q was taken", body)
		}
	}
}

func TestMenu(t *testing.T) {
	for screen, want := range map[string]string{
		"1. old\n2. list\nPick one\n❯ 1. Yes\n  2) No\n\nEnter to confirm": "Pick one [Yes No]",
		"Steps\n1. one\n2. two\na\nb\nc\nd\ne\n$":                          " []",
		"2. only\n3. the end": " []",
	} {
		menu := Menu(strings.Split(screen, "\n"))
		question, choices := menu.Question, menu.Choices
		labels := []string{}
		for _, choice := range choices {
			labels = append(labels, choice.Label)
		}
		if got := fmt.Sprint(question, " ", labels); got != want {
			t.Errorf("%q reads %q, want %q", screen, got, want)
		}
	}
}

func TestLooksLikeDialog(t *testing.T) {
	for row, want := range map[string]bool{"Go on? [y/N]": true, "me@host's password: ": true, "> ": false, "the password is set": false} {
		if LooksLikeDialog([]string{"earlier", row, ""}) != want {
			t.Errorf("%q is a dialog: %v", row, !want)
		}
	}
}

func TestDigestSeesThroughAPaste(t *testing.T) {
	if hook.Digest("a\tb\nc") != hook.Digest("\n\n<pasted_content id=\"4\">\na    b\nc\n</pasted_content id=\"4\">\n") || hook.Digest("a") == hook.Digest("b") {
		t.Error("the digests are wrong")
	}
}
