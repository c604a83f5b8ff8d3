package e2e

import (
	"bufio"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"panemesh/api"
	"panemesh/test/harness"
)

func onDevbox(command string, flags ...string) []string {
	return slices.Concat([]string{"workspace", "devbox", "exec"}, flags, []string{"--", command})
}

func TestExec(t *testing.T) {
	t.Parallel()
	w := harness.Prepare(t, "laptop", "devbox")
	laptop, devbox := w.Machines[0], w.Machines[1]
	devbox.Write(".profile", "echo noise; PATH=$HOME/bin:$PATH\n")
	devbox.Write("bin/greet", "#!/bin/sh\necho \"hello from $PWD\"\n")
	w.Join()

	t.Run("streams, status and the login environment", func(t *testing.T) {
		laptop := laptop.For(t)
		r := laptop.WithStdin("in\x00\xff").Run(onDevbox("greet; cat; printf oops >&2; exit 7", "--cwd", "~/bin")...)
		if r.Code != 7 || r.Stdout != "hello from "+devbox.Path("bin")+"\nin\x00\xff" ||
			!strings.HasPrefix(r.Stderr, "oops\n[devbox: ") || !strings.HasSuffix(r.Stderr, ", /bin/bash, exit 7]\n") {
			t.Error(r)
		}
		r = laptop.Run(onDevbox("echo out; kill -9 $$", "--json")...)
		if res := harness.Decode[api.ExecResult](t, r.Stdout); r.Code != 1 || res.ExitCode != nil || *res.Signal != "SIGKILL" || res.Stdout != "out\n" {
			t.Error(r)
		}
		if got := laptop.WithStdin(strings.Repeat("x", 3*api.InputWindow)).OK(onDevbox("wc -c")...); strings.TrimSpace(got) != "6291456" {
			t.Errorf("a long input was counted as %s", got)
		}
		laptop.Fails(api.CodeNotFound, onDevbox("true", "--cwd", "~/missing")...)
		laptop.Fails(api.CodeInvalid, onDevbox("true", "--timeout", "1", "--timeout-ms", "1")...)
	})

	t.Run("live, with an input that never ends", func(t *testing.T) {
		p, stdin := laptop.For(t).StartPiped(onDevbox("echo ready; read line; echo got $line", "--timeout", "0")...)
		p.WaitLine("ready")
		if _, err := stdin.Write([]byte("this\n")); err != nil {
			t.Fatal(err)
		}
		if r := p.Wait(); r.Code != 0 || r.Stdout != "ready\ngot this\n" {
			t.Error(r)
		}
	})

	t.Run("a terminal keeps what was typed ahead", func(t *testing.T) {
		keys, tty, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer keys.Close()
		defer tty.Close()
		if _, err := keys.WriteString("typed ahead\n"); err != nil {
			t.Fatal(err)
		}
		cmd := laptop.For(t).Cmd(onDevbox("cat")...)
		cmd.Stdin = tty
		if r := harness.Start(t, cmd).Wait(); r.Code != 0 || r.Stdout != "" {
			t.Fatal(r)
		}
		defer time.AfterFunc(harness.Patience, func() { keys.Close() }).Stop()
		if line, err := bufio.NewReader(tty).ReadString('\n'); line != "typed ahead\n" {
			t.Errorf("the terminal then gave %q, %v", line, err)
		}
	})

	t.Run("the tree ends", func(t *testing.T) {
		// One child is deaf to signals, and one has a process group of its own.
		const tree = `(trap '' HUP TERM; set -m; sleep 600 & sh -c "echo \$PPID $!"; exec sleep 600) & wait`
		for _, how := range []struct {
			flag   string
			signal syscall.Signal
			code   int
		}{{"--timeout=0", syscall.SIGINT, 130}, {"--timeout=0", syscall.SIGKILL, 137}, {"--timeout-ms=5000", 0, 125}} {
			t.Run(how.flag+" "+how.signal.String(), func(t *testing.T) {
				t.Parallel()
				// It is sent more input than any buffer holds, and reads none.
				cmd := laptop.For(t).Cmd(onDevbox("sleep 1; "+tree, how.flag)...)
				cmd.Stdin = randomBytes(1e9)
				p := harness.Start(t, cmd)
				pids := strings.Fields(p.WaitLine(" "))
				p.Signal(how.signal)
				if r := p.Wait(); r.Code != how.code {
					t.Error(r)
				}
				harness.Eventually(t, "the children are gone", func() bool {
					states, _ := exec.Command(harness.Need(t, "ps"), "-o", "stat=", "-p", strings.Join(pids, ",")).Output()
					return !slices.ContainsFunc(strings.Fields(string(states)), func(state string) bool { return state[0] != 'Z' })
				})
			})
		}
	})

	t.Run("a retry repeats the answer", func(t *testing.T) {
		for range 2 {
			r := laptop.For(t).Run(onDevbox("echo ran | tee -a runs; exit 4", "--op-id", "once")...)
			if r.Code != 4 || r.Stdout != "ran\n" || devbox.Read("runs") != "ran\n" {
				t.Error(r)
			}
		}
	})

	t.Run("the audit log has no arguments", func(t *testing.T) {
		laptop.For(t).OK(onDevbox("greet secret")...)
		if log := devbox.For(t).OK("workspace", "audit"); !strings.Contains(log, "greet") || strings.Contains(log, "secret") {
			t.Error(log)
		}
	})

	t.Run("on every machine", func(t *testing.T) {
		laptop := laptop.For(t)
		r := laptop.Run("workspace", "all", "exec", "--", "greet")
		if r.Code != 127 || r.Stdout != "devbox: hello from "+devbox.Home+"\n" || !strings.Contains(r.Stderr, "laptop: ") {
			t.Error(r)
		}
		devbox.Kill()
		r = laptop.Run("workspace", "all", "exec", "--json", "--", "true")
		res := harness.Decode[api.AllExecResult](t, r.Stdout)
		if r.Code != 125 || len(res.Results) != 2 || res.Results[0].Error == nil || !res.Results[1].OK {
			t.Error(r)
		}
		if r := laptop.Run(onDevbox("true")...); r.Code != 125 {
			t.Error(r)
		}
	})
}
