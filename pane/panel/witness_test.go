package panel

import (
	"context"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/term/keeper"
)

type promptCounter struct{ prompts int }

func (c *promptCounter) Prompting(context.Context, Prompting) { c.prompts++ }
func (*promptCounter) Saw(api.PanelRecord)                    {}

func TestAnEnterIsAPromptOnceTheComposerIsDrawn(t *testing.T) {
	p := addPanel(newSet(t), "task", Program{})
	p.state.Tracker.Type = "cursor"
	var witness promptCounter
	p.host.Witness = &witness
	draw := func(text string) { p.state.apply(keeper.Entry{Kind: keeper.Output, Data: []byte(text)}) }
	draw("ack: quince\r\n\r\n")
	p.state.Observe(time.Now())
	if p.BeforeEnter(t.Context()); witness.prompts != 0 {
		t.Error("an Enter was taken for a prompt, on a screen without a composer")
	}
	draw("→ medlar")
	if p.BeforeEnter(t.Context()); witness.prompts != 1 {
		t.Error("an Enter that came before the next reading of the screen was taken for no prompt")
	}
}
