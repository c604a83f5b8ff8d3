// Package bench measures Panemesh beside tmux, zellij, OpenSSH and rsync, in one run, and reports the ratios.
package bench

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"panemesh/test/harness"
)

func TestMain(m *testing.M) {
	if args := os.Args[1:]; len(args) == 5 && args[0] == bareNodeArg {
		log.Fatal(bareNode(args[1], args[2], args[3], args[4]))
	}
	harness.Main(m)
}

// run runs a program to its end and returns what it printed.
func run(b *testing.B, cmd *exec.Cmd) string {
	b.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// installed returns a way to run a command with an installed copy of runpane, as its peers are.
// The file that the linker wrote lies in smaller pages, and starts more slowly.
func installed(b *testing.B, m *harness.Machine, args ...string) func() {
	program := filepath.Join(b.TempDir(), "runpane")
	run(b, exec.Command("install", harness.Program(b, "runpane"), program))
	return func() {
		cmd := m.Command(b.Context(), args...)
		cmd.Path = program
		run(b, cmd)
	}
}

// medians times two ways of doing one thing in turns, so that both meet the same load.
func medians(rounds int, ours, theirs func()) (time.Duration, time.Duration) {
	var times [2][]time.Duration
	for range rounds {
		for i, do := range []func(){ours, theirs} {
			began := time.Now()
			do()
			times[i] = append(times[i], time.Since(began))
		}
	}
	return median(times[0]), median(times[1])
}

func timed(rounds int, do func(round int)) (times []time.Duration) {
	for round := range rounds {
		began := time.Now()
		do(round)
		times = append(times, time.Since(began))
	}
	return times
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// compare reports both times, and ours as a share of the peer's.
func compare(b *testing.B, peer string, ours, theirs time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms(ours), "ms")
	b.ReportMetric(ms(theirs), peer+"-ms")
	b.ReportMetric(float64(ours)/float64(theirs), "x-"+peer)
}

// residentMB adds up the memory of processes.
func residentMB(b *testing.B, pids ...int) (total float64) {
	for _, pid := range pids {
		kb, err := strconv.ParseFloat(run(b, exec.Command("ps", "-o", "rss=", "-p", fmt.Sprint(pid))), 64)
		if err != nil {
			b.Fatal(err)
		}
		total += kb / 1024
	}
	return total
}
