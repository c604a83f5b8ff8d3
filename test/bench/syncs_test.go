//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"panemesh/test/harness"
)

var syncCall = regexp.MustCompile(`(?m)^\d+ +\w*sync\w*\(.*`)

// reportSyncs counts the calls by which some processes, and the programs that they run, wait for the disk. Load does not move the count.
func reportSyncs(b *testing.B, work func(), pids ...int) {
	path := filepath.Join(b.TempDir(), "trace")
	args := []string{"-f", "-y", "-o", path, "-e", "trace=fsync,fdatasync,syncfs,sync,sync_file_range,msync"}
	for _, pid := range pids {
		args = append(args, "-p", fmt.Sprint(pid))
	}
	tracing := harness.Start(b, exec.Command(harness.Need(b, "strace"), args...))
	harness.Eventually(b, "strace has attached", func() bool { return strings.Count(tracing.Stderr(), "attached") >= len(pids) })
	work()
	tracing.Signal(syscall.SIGTERM)
	tracing.Wait()
	trace, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	syncs := syncCall.FindAllString(string(trace), -1)
	if testing.Verbose() {
		b.Log("\n" + strings.Join(syncs, "\n"))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(syncs)), "syncs")
}

func BenchmarkSyncsOfANewPane(b *testing.B) {
	m := harness.Solo(b)
	m.OK("repos", "add", "--path", m.Repo("app"), "--yes")
	create := func(name string) {
		m.OK("panes", "create", "--repo", "app", "--name", name, "--tool-command", "bash", "--yes")
	}
	create("first")
	m.OK("panels", "wait", "--panel", "first", "--for", "ready")
	reportSyncs(b, func() { create("counted") }, m.DaemonPID(), m.KeeperPID())
}

func BenchmarkSyncsOfACopy(b *testing.B) {
	laptop, devbox := harness.Pair(b)
	from := writeTree(laptop, noise(500, 100))
	reportSyncs(b, func() { laptop.OK("workspace", "cp", "-r", from, "devbox:copy") }, laptop.DaemonPID(), devbox.DaemonPID())
}
