package service

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

const oddDir = `/data/50% of "$HOME" <&> \ é`

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("this system has no systemd")
	}
	dir := t.TempDir()
	program, path := filepath.Join(dir, "100% $odd runpaned"), filepath.Join(dir, "panemesh.service")
	text, err := unit("", program, oddDir)
	if err != nil || os.WriteFile(program, nil, 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
		t.Fatal("writing the unit: ", err)
	}
	verify := exec.Command(analyze, "--user", "verify", path)
	verify.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir}
	if output, err := verify.CombinedOutput(); err != nil || len(output) > 0 {
		t.Errorf("%v: %s", err, output)
	}
}

func TestPlistKeepsOddPaths(t *testing.T) {
	text, _ := plist("panemesh", "/a&b/runpaned", oddDir)
	var got struct {
		Arguments []string `xml:"dict>array>string"`
	}
	if err := xml.Unmarshal([]byte(text), &got); err != nil || !slices.Equal(got.Arguments, []string{"/a&b/runpaned", "daemon", "--pane-dir", oddDir}) {
		t.Errorf("%v: %q", err, got.Arguments)
	}
}
