package saved

import (
	"reflect"
	"strings"
	"testing"
)

// FuzzParse demands that a file which is accepted can be laid out, and is the same when written and read again.
func FuzzParse(f *testing.F) {
	const start = "[[layout]]\n[[layout.terminal]]\nname = 'a'\nfolder = '~'\n[[layout.terminal]]\nname = ' b '\n"
	for _, rest := range []string{"", "below = 'a'\nsize = 30", "pane = 'p'\nagent = 'Claude'", "pane = 'p'\ndiff = true", "right_of = 'b'", "size = 1.5"} {
		f.Add(start + rest)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("desk.toml", []byte(text))
		if err != nil {
			if !strings.Contains(err.Error(), "desk.toml") {
				t.Errorf("the fault names no file: %v", err)
			}
			return
		}
		written, err := file.Encode()
		if err != nil {
			t.Fatal(err)
		}
		again, err := Parse("desk.toml", written)
		if err != nil || len(again.Layouts) != len(file.Layouts) {
			t.Fatalf("%s\nreads as %+v, %v", written, again, err)
		}
		for i, l := range file.Layouts {
			for at, terminal := range l.Terminals {
				if beside := l.beside(at); beside >= at || at > 0 && beside < 0 || !reflect.DeepEqual(again.Layouts[i].Terminals[at], terminal) {
					t.Errorf("%+v is beside %d, and was written as\n%s", terminal, beside, written)
				}
			}
		}
	})
}
