package netns

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

// EnterBenchmark is Enter for a benchmark without parts. It reports the figures of one run in the namespace.
func EnterBenchmark(b *testing.B) bool {
	b.Helper()
	if os.Getenv(stageVariable) == stageReady {
		return true
	}
	output, started, err := runInside(b, "-test.run=^$", "-test.bench=^"+b.Name()+"$", "-test.benchtime=1x")
	if !started {
		Skip(b, "no network namespace can be made here: "+err.Error())
	}
	_, line, _ := strings.Cut(output, "\n"+b.Name())
	line, _, _ = strings.Cut(line, "\n")
	// The line has the number of runs, and then each figure with its unit.
	figures := strings.Split(line, "\t")
	if err != nil || len(figures) < 3 {
		b.Fatalf("in the network namespace: %v%s", err, indented(output))
	}
	b.ReportMetric(0, "ns/op")
	for _, figure := range figures[2:] {
		number, unit, _ := strings.Cut(strings.TrimSpace(figure), " ")
		value, _ := strconv.ParseFloat(number, 64) // Package testing has written it.
		b.ReportMetric(value, unit)
	}
	return false
}
