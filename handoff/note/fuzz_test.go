package note

import (
	"fmt"
	"strings"
	"testing"

	"panemesh/api"
)

var filledNote = strings.ReplaceAll(Template(Origin{Machine: "laptop"}), "-->\n", "-->\nNone\n")

// FuzzCheck demands the same verdict however an editor has saved a note.
func FuzzCheck(f *testing.F) {
	for _, text := range []string{
		filledNote, Template(Origin{}), Body(filledNote), strings.Replace(filledNote, "## Goal", "1. Goal:\n===", 1),
		strings.Replace(filledNote, "None", "~~~\n# make\n~~~", 2), "---\na: b\n---\n<!-- # Goal", "",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		found, err := Check(text)
		if err == nil && len(found) != len(sections) || err != nil && !api.Is(err, api.CodeInvalid) {
			t.Errorf("got %q, %v", found, err)
		}
		for _, saved := range []string{"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), text + "\n", "\n" + text} {
			if _, other := Check(saved); fmt.Sprint(other) != fmt.Sprint(err) || Body(saved) != Body(text) {
				t.Errorf("saved as %q it gives %v, not %v", saved, other, err)
			}
		}
	})
}

// FuzzFrontMatter demands that no name breaks out of the front matter.
func FuzzFrontMatter(f *testing.F) {
	for _, name := range []string{"feat/a", "a#b: c", "x\n---\n# Goal", "---", "\r", "<!--", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		front := Origin{Machine: name, Git: api.HandoffGit{Branch: name, Remote: name}}.FrontMatter()
		if got := Body(front + Body(filledNote)); got != Body(filledNote) {
			t.Errorf("after %q the body is %q", front, got)
		}
	})
}
