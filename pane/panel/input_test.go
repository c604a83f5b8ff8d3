package panel

import (
	"testing"
	"time"

	"panemesh/api"
)

func TestRefusedInputLeavesNoTrace(t *testing.T) {
	p := addPanel(newSet(t), "task", Program{Tool: api.Tool{Agent: "pf"}})
	p.NoteOwed, p.Hold = true, &hold{InputHolder: api.InputHolder{Viewer: "v"}, Until: time.Now().Add(time.Hour)}
	_, err := p.Input(t.Context(), &api.PanelsInputRequest{Text: "x"})
	if !api.Is(err, api.CodeRefused) || !p.NoteOwed || p.draft != "" || !p.typedAt.IsZero() {
		t.Errorf("after %v, the note is owed: %t, and the draft is %q", err, p.NoteOwed, p.draft)
	}
}
