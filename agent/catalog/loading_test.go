package catalog

import "testing"

func TestComposerOfAnAgentThatIsLoading(t *testing.T) {
	const (
		composer = "   ? for shortcuts\n────\n Shift+Tab to accept edits\n▄▄▄▄\n >   Type your message\n▀▀▀▀\n workspace\n"
		banner   = " ▝▀\nTips for getting started:\n4. Be specific for the best results\n"
		history  = "▄▄▄▄\n > hello\n▀▀▀▀\n✦ hello to you\n"
	)
	for _, c := range []struct {
		above                  string
		loading, beforeHistory bool
	}{
		{"", true, true},
		{banner, false, true},
		{banner + history, false, false},
	} {
		got := Builtin().Get("gemini").Read(draw(c.above + composer))
		if !got.Composer.IsPresent || got.Loading != c.loading || got.BeforeHistory != c.beforeHistory {
			t.Errorf("under %q the reading is %+v", c.above, got)
		}
	}
}

func TestOpenCodeLoadsUntilItNamesItsMode(t *testing.T) {
	for mode, loading := range map[string]bool{"": true, "                    beside it": true, "  Build · Claude Sonnet 4.5": false} {
		got := Builtin().Get("opencode").Read(draw("  ┃\n  ┃  Ask anything…\n  ┃\n  ┃" + mode + "\n  ╹▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀\n  ~/app  ctrl+p commands\n"))
		if !got.Composer.IsPresent || got.Loading != loading {
			t.Errorf("with the last row %q the reading is %+v", mode, got)
		}
	}
}
