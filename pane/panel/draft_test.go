package panel

import "testing"

func TestDraft(t *testing.T) {
	for _, c := range []struct {
		keys, before, after string
		want                bool
	}{
		{"do not dep", "> do not dep", "", true},
		{"do not dep\x1b[D\x1b[D", "> do not d", "ep", true},
		{"sent\rnéw\x7f", "> né", "", true},
		{"sent\x1b[13uok ", "> ok ", "", true},
		{"one two\x17", "> one ", "", true},
		{"gone\x15", "> ", "", false},
		{"sent\r", "> sent", "", false},
		{"y", "your turn> ", "", false},
		{"secret", "password: ", "", false},
	} {
		if got := draft("").after([]byte(c.keys)).standsIn(c.before, c.after); got != c.want {
			t.Errorf("%q on the line %q: a draft is %v", c.keys, c.before+c.after, got)
		}
	}
}
