package panel

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/internal/durable"
	"panemesh/term/keeper"
)

func TestAnAgentStartedByHandResumesItsOwnConversationWhereItWas(t *testing.T) {
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	s, sub, now := newSet(t), t.TempDir(), time.Now()
	p := addPanel(s, "shell", Program{Dir: string(s.Dir)})
	p.state.Front = keeper.Probe{Cwd: sub, Foreground: []keeper.Process{{PID: 1, Argv: []string{"claude"}}}}
	p.state.recognise(now.Add(-time.Hour))
	p.state.Front = keeper.Probe{}
	for age, id := range []string{"theirs", "own"} {
		path, err := transcript.Home(transcript.DirsFor([]string{"HOME=" + string(s.Dir)}), transcript.Claude, id, "", sub)
		if err == nil {
			err = durable.WriteFile(path, fmt.Appendf(nil, "{\"type\":\"user\",\"cwd\":%q}\n", sub))
		}
		if err == nil {
			err = os.Chtimes(path, time.Time{}, now.Add(-time.Duration(age)*time.Minute))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	other := addPanel(s, "other", Program{})
	other.state.Tracker.Session = "theirs"
	if next := p.Sequel(t.Context()); next.Resume != "own" || next.workDir() != sub || next.Dir != string(s.Dir) {
		t.Errorf("it would run %+v", next)
	}

	other.state.Ending = &api.Ending{At: now.Add(-2 * time.Hour)}
	if err := os.Remove(sub); err != nil {
		t.Fatal(err)
	}
	if next := p.Sequel(t.Context()); next.Resume != "theirs" || next.workDir() != string(s.Dir) {
		t.Errorf("in a folder that is gone, with the conversation of a panel that had ended, it would run %+v", next)
	}
}

func TestACommandThatIsOnlyAnAgentResumesItsConversation(t *testing.T) {
	s := newSet(t)
	for i, c := range []struct {
		command string
		resumes bool
	}{
		{"claude", true},
		{"claude --permission-mode plan", true},
		{"claude -p tidy", false},
		{"firejail claude", false},
		{"/opt/beta/claude", false},
		{"claude && make", false},
	} {
		given := api.Tool{Title: "fix", Command: c.command}
		p := addPanel(s, fmt.Sprint("panel", i), Program{Tool: given, Dir: string(s.Dir)})
		argv := strings.Fields(strings.TrimPrefix(c.command, "firejail "))
		p.state.Front = keeper.Probe{Foreground: []keeper.Process{{PID: 1, Argv: argv}}}
		p.state.recognise(time.Now())
		p.state.Tracker.Session = "own"

		want := Program{Tool: given, Dir: string(s.Dir)}
		if c.resumes {
			want.Tool = api.Tool{Title: "fix", Agent: "claude"}
			want.Resume = "own"
			want.HandArgs = argv[1:]
		}
		next, _ := p.KnownSequel()
		if next.Tool != want.Tool || next.Resume != want.Resume || !slices.Equal(next.HandArgs, want.HandArgs) {
			t.Errorf("after %q it would run %+v, want %+v", c.command, next, want)
		}
	}
}
