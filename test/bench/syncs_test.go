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

var syncCall = regexp.MustCompile(`(?m)^\d+<(.*?)> +(?:fsync|fdatasync|syncfs|sync|sync_file_range|msync)\(`)

// BenchmarkSyncsOfANewPane counts the syncs of the daemon and the keeper, and apart from those of the programs
// that they run, such as git, for a Pane with a shell. Load does not move the count.
func BenchmarkSyncsOfANewPane(b *testing.B) {
	m := harness.Solo(b)
	m.OK("repos", "add", "--path", m.Repo("app"), "--yes")
	create := func(name string) {
		m.OK("panes", "create", "--repo", "app", "--name", name, "--tool-command", "bash", "--yes")
	}
	create("first")
	m.OK("panels", "wait", "--panel", "first", "--for", "ready")

	trace := filepath.Join(b.TempDir(), "trace")
	strace := exec.Command(harness.Need(b, "strace"), "-f", "-y", "-Y", "-o", trace, "-e", "trace=fsync,fdatasync,syncfs,sync,sync_file_range,msync",
		"-e", "signal=none", "-p", fmt.Sprint(m.DaemonPID()), "-p", fmt.Sprint(m.KeeperPID()))
	tracing := harness.Start(b, strace)
	harness.Eventually(b, "every thread is traced", func() bool {
		for _, pid := range []int{m.DaemonPID(), m.KeeperPID()} {
			threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
			for _, thread := range threads {
				if status, _ := os.ReadFile(thread); strings.Contains(string(status), "TracerPid:\t0\n") {
					return false
				}
			}
		}
		return true
	})
	create("counted")
	tracing.Signal(syscall.SIGINT)
	tracing.Wait()

	var ours, others float64
	for _, call := range syncCall.FindAllStringSubmatch(m.Read(trace), -1) {
		if strings.HasPrefix(call[1], "runpane") {
			ours++
		} else {
			others++
		}
	}
	if testing.Verbose() {
		b.Log(m.Read(trace))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "syncs")
	b.ReportMetric(others, "git-syncs")
}
