package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
)

// The programs for arm64 join a tailnet, make a Pane and run a command in it.
func TestArm64Smoke(t *testing.T) {
	needLong(t)
	t.Parallel()
	harness.Need(t, "qemu-aarch64")
	bin := t.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-o", bin+"/", "./cmd/runpane", "./cmd/runpaned")
	build.Dir = ".."
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	w := harness.Prepare(t, "laptop", "arm")
	laptop, arm := w.Machine("laptop"), w.Machine("arm")
	// The kernel may not know qemu, and then one of the programs cannot start another. So the test starts each.
	emulated := func(program string) string {
		return arm.Write("emulated/"+program, "#!/bin/sh\nexec qemu-aarch64 '"+filepath.Join(bin, program)+"' \"$@\"\n")
	}
	arm.Use(filepath.Dir(emulated("runpane")))
	runpaned := emulated("runpaned")
	start := func(role string, pid func() int) {
		cmd := exec.Command(runpaned, role, "--pane-dir", string(arm.Dir))
		cmd.Env = arm.Env
		harness.Start(t, cmd)
		harness.Eventually(t, "the "+role+" runs", func() bool { return pid() != 0 })
	}
	// The keeper comes second: it leaves unless a daemon calls within seconds, and an emulated one is slow to start.
	start("daemon", arm.DaemonPID)
	w.Join()
	start("keeper", arm.KeeperPID)
	arm.Until("keeperUsage", "daemon", "status", "--json")

	wantIn(t, arm.OK("version"), api.Version)
	addRepo(arm, "app")
	pane := createPane(arm, "smoke", "--tool-command", `read -r n; echo "answer $((n*7))"; cat`)
	laptop.Until("smoke", "panes", "list")
	laptop.OK("panels", "input", "--panel", pane.PanelID, "--text", "6\r", "--yes")
	awaitText(laptop, pane.PanelID, "answer 42")
	laptop.OK("panes", "archive", "--pane", pane.PaneID, "--force", "--yes")
	arm.OK("daemon", "stop", "--all")
}
