package patch

import (
	"strings"
	"testing"
	"unicode"
)

// FuzzParse demands that no line is lost, and that none can steer a terminal.
func FuzzParse(f *testing.F) {
	f.Add("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -3,2 +3,2 @@ f\n one\r\n-two\n+\x1b[2J\n\\ No newline at end of file\ndiff --git a/b b/b\n")
	f.Add("\n@@ \n\n")
	f.Fuzz(func(t *testing.T, text string) {
		var whole strings.Builder
		for _, file := range Parse(text) {
			for _, line := range file {
				whole.WriteString(line.Text + "\n")
				if strings.ContainsFunc(line.Shown(), func(r rune) bool { return r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
					t.Errorf("%q is shown as %q", line.Text, line.Shown())
				}
			}
		}
		if got := whole.String(); got != text && got != text+"\n" {
			t.Errorf("the lines make %q", got)
		}
	})
}
