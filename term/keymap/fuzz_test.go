package keymap

import (
	"testing"

	"panemesh/api"
	"panemesh/internal/settings"
)

// FuzzNew demands that no keys which are accepted take a letter or Enter from the terminal.
func FuzzNew(f *testing.F) {
	f.Add("ctrl-a", "v split-right", "alt-left focus-left")
	f.Add("^B", "+ none", "Ctrl+Space list")
	f.Add("`", "x", "a list")
	f.Fuzz(func(t *testing.T, prefix, bind, direct string) {
		for _, chosen := range []settings.Keys{{Prefix: prefix}, {Bind: []string{bind}}, {Prefix: prefix, Direct: []string{direct}}} {
			m, err := New(chosen)
			if err != nil {
				if !api.Is(err, api.CodeInvalid) {
					t.Errorf("the fault is %v", err)
				}
				continue
			}
			for _, key := range []Key{"a", "Z", " ", "é", "\r", "\t", "\x1b"} {
				if m.Prefix.Key == key || m.Action(key, true) != "" {
					t.Errorf("%+v takes %q", chosen, key)
				}
			}
		}
	})
}
