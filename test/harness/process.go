package harness

import (
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Result is how a command went. Code is 128+n after signal n.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\n--- stdout\n%.4000s\n--- stderr\n%.4000s", r.Code, r.Stdout, r.Stderr)
}

// Process is a command in the background.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	// read is how much of stdout WaitLine has passed.
	read int
	done chan struct{}
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// Start runs any command in the background, and kills it when the test ends.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.stdout, &p.stderr, 10*time.Second
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: sweptGroup}
	}
	must(t, cmd.Start())
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // The state says it all.
	}()
	t.Cleanup(func() {
		p.Signal(syscall.SIGKILL)
		<-p.done
		if report := crashIn(p.Stderr()); report != "" {
			t.Errorf("%q:\n%s", cmd.Args, report)
		}
	})
	return p
}

// Stdout is what the command has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the command has printed so far as errors.
func (p *Process) Stderr() string { return p.stderr.String() }

// Running reports whether the command has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Signal signals the command, if it still runs.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// WaitLine returns the next whole line of stdout that holds all the texts.
// Each call goes on after the line that the one before returned.
func (p *Process) WaitLine(texts ...string) (line string) {
	p.t.Helper()
	found := false
	await(func() bool {
		ended := !p.Running()
		for whole := true; whole && !found; {
			if line, _, whole = strings.Cut(p.Stdout()[p.read:], "\n"); whole {
				p.read += len(line) + 1
				found = containsAll(line, texts)
			}
		}
		return found || ended
	})
	if !found {
		p.t.Fatalf("%q printed no line with %q\n--- stdout\n%s\n--- stderr\n%s", p.cmd.Args, texts, p.Stdout(), p.Stderr())
	}
	return line
}

func containsAll(line string, texts []string) bool {
	for _, text := range texts {
		if !strings.Contains(line, text) {
			return false
		}
	}
	return true
}

// Wait waits for the command to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.t.Fatalf("%q still runs after %v\n--- stdout\n%.4000s\n--- stderr\n%.4000s", p.cmd.Args, Patience, p.Stdout(), p.Stderr())
	}
	r := Result{Stdout: p.Stdout(), Stderr: p.Stderr(), Code: p.cmd.ProcessState.ExitCode()}
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		r.Code = 128 + int(status.Signal())
	}
	return r
}

// Stop interrupts the command, as Ctrl-C would, and waits for it.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.Signal(syscall.SIGINT)
	return p.Wait()
}
