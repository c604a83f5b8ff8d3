package note

import (
	"strings"
	"testing"

	"panemesh/api"
)

func TestNote(t *testing.T) {
	blank := Template(Origin{Machine: "laptop", Git: api.HandoffGit{Branch: "a#b"}})
	note := strings.ReplaceAll(blank, "-->\n", "-->\nNone\n")
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(note) }
	for name, text := range map[string]string{
		"plain": note, "BOM": "\ufeff" + note, "CRLF": edit("\n", "\r\n"), "CR": edit("\n", "\r"), "upper case": strings.ToUpper(note),
		"levels": edit("## G", "# G", "## ", "###### "), "no front matter": Body(note), "no last newline": strings.TrimSpace(note),
		"decorated": edit("## Goal", "## 1. **Goal:** ##", "Done and", "Done &"), "underlined": edit("## Goal", "Goal\n----"),
		"a comment in a script": edit("work. -->\nNone", "work. -->\n```sh\n# build\nmake\n```"),
	} {
		if found, err := Check(text); err != nil || len(found) != 9 {
			t.Errorf("%s: %v", name, err)
		}
		if got := Body(text); !strings.HasPrefix(strings.ToLower(got), "# handoff") || strings.Contains(got, "\r") {
			t.Errorf("%s: the body is %.40q", name, got)
		}
	}
	for text, want := range map[string]string{
		"":                                     "missing these sections: Goal, Current state",
		blank:                                  "empty: Goal, Current state",
		edit("## Open questions", ""):          "missing these sections: Open questions",
		edit("## Goal", "## Goal\n### Detail"): "empty: Goal",
		edit("## Goal", "```\n## Goal\n```"):   "missing these sections: Goal",
		edit("## Goal", "<!--\n## Goal\n-->"):  "missing these sections: Goal",
	} {
		if _, err := Check(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if text := "---\n\nProse between rules.\n\n---\n# Goal"; Body(text) != text {
		t.Errorf("text was taken for front matter: %q", Body(text))
	}
}
