package cli

import (
	"os/signal"
	"syscall"
	"testing"
)

func TestNohupHolds(t *testing.T) {
	signal.Ignore(syscall.SIGHUP)
	defer signal.Reset(syscall.SIGHUP)
	if _, stderr, code := run(t, "version", "--pane-dir", t.TempDir()); code != 0 || !signal.Ignored(syscall.SIGHUP) {
		t.Errorf("SIGHUP should still be ignored: exit %d, %q", code, stderr)
	}
}
