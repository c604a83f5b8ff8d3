// Package netns runs a test in a network namespace that has only loopback, so
// that nothing which the test starts can reach another machine. It also joins
// several namespaces by a slow link, from which nothing else can be reached.
package netns

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// The test binary learns from this variable how far into the namespace it is.
const (
	stageVariable = "PANEMESH_TEST_NETNS"
	stageNew      = "new"
	stageReady    = "ready"
)

// Enter reports whether the calling test is inside the namespace. If it is not,
// Enter runs the test again in there and takes over its outcome, so begin with
//
//	if !netns.Enter(t) {
//		return
//	}
//
// Where no namespace can be made the test is skipped, or under CI fails.
func Enter(t *testing.T) bool {
	t.Helper()
	if os.Getenv(stageVariable) == stageReady {
		return true
	}
	args := []string{"-test.v", "-test.run=" + runPattern(t.Name(), flagValue("test.run"))}
	if deadline, ok := t.Deadline(); ok {
		// It must run out first, so that its stacks are the ones shown.
		args = append(args, "-test.timeout="+(time.Until(deadline)*19/20).String())
	}
	output, started, err := runInside(t, append(args, passedFlags()...)...)
	text := indented(output)
	switch {
	case !started:
		Skip(t, "no network namespace can be made here: "+err.Error())
	case err != nil && strings.Contains(text, "bring loopback up: "):
		Skip(t, "the network namespace cannot be used here:"+text)
	case err != nil:
		t.Errorf("in the network namespace: %v%s", err, indented(failuresIn(output)))
	case strings.Contains(text, "--- SKIP: "+t.Name()+" "):
		t.Skip(text)
	case !strings.Contains(text, "--- PASS: "+t.Name()+" "):
		t.Errorf("the test did not run in the network namespace:%s", text)
	default:
		t.Log(text)
	}
	return false
}

// runInside runs this test program again in a new namespace.
func runInside(t testing.TB, args ...string) (printed string, started bool, err error) {
	if os.Getenv(stageVariable) == stageNew {
		t.Fatalf("bring loopback up: %v", raiseLoopback())
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var output bytes.Buffer
	started, err = isolated(func() *exec.Cmd {
		cmd := exec.Command(self, args...)
		cmd.Env = append(os.Environ(), stageVariable+"="+stageNew)
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, 5*time.Second
		return cmd
	})
	return output.String(), started, err
}

// indented keeps go test from taking the inner results for its own.
func indented(output string) string {
	return "\n| " + strings.ReplaceAll(strings.TrimSpace(output), "\n", "\n| ")
}

var (
	sectionLine = regexp.MustCompile(`^=== [A-Z]+ +(\S+)`)
	resultLine  = regexp.MustCompile(`^ *--- (PASS|SKIP|FAIL): `)
)

// failuresIn reduces the output of go test -v to the names of the tests that failed, and then what they printed.
// Hundreds of lines on the others would bury it.
func failuresIn(output string) string {
	var names, printed strings.Builder
	keep := true
	for line := range strings.Lines(output) {
		section, result := sectionLine.FindStringSubmatch(line), resultLine.FindStringSubmatch(line)
		switch {
		case section != nil:
			keep = !strings.Contains(output, "--- PASS: "+section[1]+" ") && !strings.Contains(output, "--- SKIP: "+section[1]+" ")
		case result != nil:
			keep = true
			if result[1] == "FAIL" {
				names.WriteString(line)
			}
		case keep || strings.HasPrefix(line, "panic: "):
			keep = true
			printed.WriteString(line)
		}
	}
	return names.String() + printed.String()
}

// Skip ends a test that lacks something. Under CI, where nothing should be
// lacking, it fails.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// runPattern selects the named test, and of its subtests those that were asked for.
func runPattern(name, asked string) string {
	levels := strings.Split(name, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	if deeper := strings.Split(asked, "/"); len(deeper) > len(levels) {
		levels = append(levels, deeper[len(levels):]...)
	}
	return strings.Join(levels, "/")
}

func flagValue(name string) string { return flag.Lookup(name).Value.String() }

// passedFlags are the test's own flags, and those of go test that change what a test does.
func passedFlags() (args []string) {
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || slices.Contains([]string{"test.short", "test.skip", "test.parallel", "test.failfast"}, f.Name) {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	return args
}
