package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWrapperChoosesTheEnvironment(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "secret")
	dir := filepath.Join(t.TempDir(), "it's a = folder")
	bin := filepath.Join(dir, ".bin")
	machines, err := NewMachines(dir, bin, []string{"laptop"})
	if err != nil {
		t.Fatal(err)
	}
	m := machines[0]
	for _, err := range []error{
		m.Install(nil), m.writeWrapper("aaaaaaaa"), os.Mkdir(bin, 0o700),
		os.WriteFile(m.cli, []byte("#!/bin/sh\nprintf 'arg=%s\\n' \"$@\"; env"), 0o700),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	const ours, theirs = "PANE_PANEL_ID=panel_aaaaaaaa_1", "PANE_PANEL_ID=panel_bbbbbbbb_1"
	for name, c := range map[string]struct{ kept, dropped []string }{
		"outside":        {[]string{"TERM=two words", "NO_COLOR="}, []string{theirs, "PANE_DIR=/outer", "HOME=/outer", "TS_AUTHKEY=k", "OPENAI_API_KEY=secret"}},
		"naming a panel": {[]string{ours}, []string{"PANE_PORT=3000"}},
		"inside a panel": {[]string{ours, "HOME=" + m.Home, "PANE_PORT=3000"}, nil},
	} {
		cmd := exec.Command(m.Wrapper, "a 'b'", "")
		cmd.Env = slices.Concat([]string{"PATH=" + os.Getenv("PATH")}, c.kept, c.dropped)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", name, err, out)
		}
		got := strings.Split(string(out), "\n")
		for _, want := range append(c.kept, "arg=a 'b'", "arg=", "HOME="+m.Home, "PANE_DIR="+string(m.Dir)) {
			if !slices.Contains(got, want) {
				t.Errorf("%s: no %s in %q", name, want, got)
			}
		}
		for _, leak := range c.dropped {
			if slices.Contains(got, leak) {
				t.Errorf("%s: %s got in", name, leak)
			}
		}
	}
}
