package destination

import (
	"slices"
	"strings"
	"testing"

	"panemesh/agent/catalog"
	"panemesh/api"
)

func TestDestination(t *testing.T) {
	parse := func(text string, req api.HandoffRequest) (string, error) {
		d, err := Parse(text, "laptop", func(word string) bool { return word == "opus-box" })
		if err != nil {
			return "", err
		}
		machine, tool, err := d.Overlay(&req)
		return strings.Join([]string{machine, tool.Agent, tool.Model, tool.Effort}, "|"), err
	}
	for text, want := range map[string]string{
		"codex gpt-5 high on devbox":                           "devbox|codex|gpt-5|high",
		"On DevBox,Claude-Code, OPUS":                          "devbox|claude|opus|",
		"gemini gemini-2.5-pro on devbox":                      "devbox|gemini|gemini-2.5-pro|",
		"gemini with Cursor on devbox":                         "devbox|cursor|gemini|",
		"cursor on this machine":                               "|cursor||",
		"claude claude-opus-5-5 with max effort on opus-box":   "opus-box|claude|claude-opus-5-5|max",
		"codex-cli locally model=Org/M:1 reasoning=XHIGH":      "|codex|Org/M:1|xhigh",
		"to the oak machine, using codex and the o3 model":     "oak|codex|o3|",
		"cursor-agent composer-2 at devbox.example.ts.net via": "devbox.example.ts.net|cursor|composer-2|",
	} {
		if got, err := parse(text, api.HandoffRequest{}); got != want || err != nil {
			t.Errorf("%q: got %q (%v), want %q", text, got, err, want)
		}
	}
	flags := api.HandoffRequest{Common: api.Common{Machine: "ci"}, Agent: "codex", AgentOptions: api.AgentOptions{Model: "o4", Effort: "low"}}
	if got, err := parse("claude opus high on devbox", flags); got != "ci|codex|o4|low" {
		t.Errorf("flags gave %q (%v)", got, err)
	}
	for text, want := range map[string]string{
		"claude codex": "agents: claude, codex", "claude opus sonnet": "models: opus, sonnet", "codex low high": "efforts: low, high",
		"claude on one two": "machines: one, two", "claude here on devbox": "devbox, this machine", "devbox": "no agent", "": "no agent",
		"claude on wsl": "wsl", "cursor high": "no effort", "codex effort=huge": "huge", "codex model=a;b": "a;b", "codex model=": "means nothing",
	} {
		if _, err := parse(text, api.HandoffRequest{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestEachAgentThatResumesIsAWord(t *testing.T) {
	agents := catalog.Builtin()
	for _, name := range agents.Names() {
		if agents.Get(name).Transcript == "" {
			continue
		}
		if d, err := Parse(name+" on devbox", "laptop", func(string) bool { return false }); err != nil || d != (Words{machine: "devbox", agent: name}) {
			t.Errorf("%s on devbox is read as %+v (%v)", name, d, err)
		}
	}
}

func TestMachinesNamedLikeOtherWords(t *testing.T) {
	isMachine := func(word string) bool {
		return slices.Contains([]string{"localhost", "max", "local", "wsl", "devbox"}, word)
	}
	for _, c := range []struct{ text, flag, want string }{
		{"claude on max", "", "ambiguous"},
		{"claude on local", "", "ambiguous"},
		{"claude max on devbox", "", "devbox|max"},
		{"claude max", "devbox", "devbox|max"},
		{"claude max here", "", "|max"},
		{"claude effort=max", "", "|max"},
		{"claude on localhost", "", "|"},
		{"claude", "max", "max|"},
		{"claude", "wsl", "wsl|"},
		{"claude on wsl", "", "wsl|"},
	} {
		d, err := Parse(c.text, "localhost", isMachine)
		if err != nil {
			t.Fatal(err)
		}
		machine, tool, err := d.Overlay(&api.HandoffRequest{Common: api.Common{Machine: c.flag}})
		got := machine + "|" + tool.Effort
		if err != nil {
			got = string(api.AsError(err).Code)
		}
		if got != c.want {
			t.Errorf("%q with --machine %q: got %q, want %q", c.text, c.flag, got, c.want)
		}
	}
}
