package destination

import (
	"slices"
	"strings"
	"testing"

	"panemesh/api"
)

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"codex gpt-5 high on devbox", "On DevBox,Claude-Code, OPUS", "cursor on this machine", "claude on opus-box", "this",
		"codex-cli locally model=Org/M:1 reasoning=XHIGH", "claude codex", "codex model=a;b", "codex effort=", "claude here there",
	} {
		f.Add(text)
	}
	isMachine := func(word string) bool { return word == "opus-box" }
	f.Fuzz(func(t *testing.T, text string) {
		words, err := Parse(text, "laptop", isMachine)
		// Only "this machine" is two words that belong together.
		if list := strings.Fields(strings.ReplaceAll(text, ",", " ")); !strings.Contains(strings.ToLower(text), "this") {
			slices.Reverse(list)
			if other, otherErr := Parse(strings.Join(list, " on, "), "laptop", isMachine); (err == nil) != (otherErr == nil) || err == nil && other != words {
				t.Errorf("in one order %+v, %v; in the other %+v, %v", words, err, other, otherErr)
			}
		}
		var machine string
		var tool api.Tool
		if err == nil {
			machine, tool, err = words.Overlay(new(api.HandoffRequest))
		}
		switch {
		case err != nil:
			if !api.Is(err, api.CodeInvalid, api.CodeAmbiguous) {
				t.Errorf("the error has the wrong code: %v", err)
			}
		case agentWords[tool.Agent] != tool.Agent || tool.Agent == "", words.local && machine != "",
			strings.ContainsAny(tool.Model+tool.Effort, " \n;&|$'\"\\"):
			t.Errorf("it takes %+v on %q", tool, machine)
		}
	})
}
