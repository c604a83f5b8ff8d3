package script

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"panemesh/api"
)

func load(t *testing.T, files ...string) (Scripts, error) {
	dir := t.TempDir()
	for ; len(files) > 0; files = files[2:] {
		path := filepath.Join(dir, files[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return Load(dir)
}

const devcontainer = ".devcontainer/devcontainer.json"

func TestLoad(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(`{"scripts":{"run":"r"}}`, ""), "\x00") + "\x00"
	for _, c := range [][]string{
		{"{ map[]}"},
		{"{pane.json map[run:r]}", "pane.json", utf16, "conductor.json", `{"scripts": {"setup": "other"}}`},
		{"{conductor.json map[archive:a]}", "pane.json", `{"scripts": {"run": " "}}`, "conductor.json", "\ufeff{\r\n\"scripts\": {\"archive\": \"a\",}}"},
		{"{.gitpod.yml map[run:r setup:a\nb\n]}", "pane.json", "", ".gitpod.yml", "tasks:\r\n  - init: |\r\n      a\r\n      b\r\n    command: r\r\n  - command: other"},
		{"{" + devcontainer + " map[run:echo 'a b' setup:curl http://x]}", devcontainer,
			`{/* c */ "postCreateCommand": "curl http://x", "postStartCommand": ["echo", "a b"]} // end`},
	} {
		if got, err := load(t, c[1:]...); err != nil || fmt.Sprint(got) != c[0] {
			t.Errorf("got %v, %v; want %s", got, err, c[0])
		}
	}
}

func TestABadFileIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"pane.json", "{\n\"scripts\": }", "line 2"},
		{"pane.json", `{"scripts": {"run": ["a"]}}`, `"scripts.run" cannot be a JSON array`},
		{"pane.json", `[]`, "one JSON object"},
		{".gitpod.yml", "tasks: 3", "line 1"},
		{devcontainer, `{"postStartCommand": 3}`, "must be a string"},
	} {
		if _, err := load(t, c[0], c[1]); !api.Is(err, api.CodeInvalid) || !strings.Contains(err.Error(), c[0]) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestNamedCommandsAllRunAndAnyFails(t *testing.T) {
	scripts, err := load(t, devcontainer, `{"postCreateCommand": {"a": "exit 4 # why", "b": ["echo", "ran"]}}`)
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("sh", "-c", scripts.Of[Setup]).Output(); fmt.Sprint(string(out), err) != "ran\nexit status 4" {
		t.Errorf("got %q, %v", out, err)
	}
}
