package bench

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"panemesh/test/harness"
)

// sshServer is an OpenSSH server of the benchmark's own.
type sshServer struct {
	address string
	// launcher is what a client's command starts with, and options are what ssh needs to log in.
	launcher, options []string
}

// startSSH runs a server at an address. The launchers put it and its clients in their network namespaces, if they have any.
func startSSH(b *testing.B, address string, serverLauncher, clientLauncher []string) sshServer {
	sshd, dir := harness.Need(b, "/usr/sbin/sshd"), b.TempDir()
	key := filepath.Join(dir, "key")
	run(b, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	port := fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
	free.Close()
	if os.Geteuid() == 0 {
		_ = os.MkdirAll("/run/sshd", 0o755) // sshd says so if it is needed and missing.
	}
	harness.Start(b, launched(serverLauncher, sshd, "-D", "-f", "/dev/null", "-h", key, "-p", port, "-o", "ListenAddress="+address,
		"-o", "AuthorizedKeysFile="+key+".pub", "-o", "StrictModes=no", "-o", "PidFile=none", "-o", "SetEnv=HOME="+dir))
	s := sshServer{address: address, launcher: clientLauncher, options: []string{"-F", "/dev/null", "-i", key, "-p", port,
		"-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes", "-o", "LogLevel=error", "-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"}}
	harness.Eventually(b, "sshd answers", func() bool { return s.runTrue().Run() == nil })
	return s
}

func launched(launcher []string, args ...string) *exec.Cmd {
	args = slices.Concat(launcher, args)
	return exec.Command(args[0], args[1:]...)
}

func (s sshServer) runTrue(options ...string) *exec.Cmd {
	return launched(s.launcher, slices.Concat([]string{"ssh"}, s.options, options, []string{s.address, "true"})...)
}

func (s sshServer) rsync(from, to string) *exec.Cmd {
	return launched(s.launcher, "rsync", "-a", "-e", "ssh "+strings.Join(s.options, " "), from, to)
}

func execTrue(b *testing.B, laptop *harness.Machine) func() {
	return installed(b, laptop, "workspace", "devbox", "exec", "--", "true")
}

func BenchmarkRemoteTrue(b *testing.B) {
	ssh, shared := startSSH(b, "127.0.0.1", nil, nil).runTrue, filepath.Join(b.TempDir(), "shared")
	laptop, _ := harness.Pair(b)
	harness.Start(b, ssh("-M", "-N", "-S", shared))
	harness.Eventually(b, "the shared connection is up", func() bool { _, err := os.Stat(shared); return err == nil })

	ours, theirs := medians(10, execTrue(b, laptop), func() { run(b, ssh()) })
	compare(b, "cold-ssh", ours, theirs)
	ours, theirs = medians(200, execTrue(b, laptop), func() { run(b, ssh("-S", shared)) })
	compare(b, "controlmaster", ours, theirs)
}

// BenchmarkStateToWatchLine times a program's report on one machine to its line of `watch` on another.
func BenchmarkStateToWatchLine(b *testing.B) {
	laptop, devbox := harness.Pair(b)
	pipe := devbox.Path("reports")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		b.Fatal(err)
	}
	devbox.OK("new", "--name", "t", "--cmd", "cat "+pipe)
	reports, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	if err != nil {
		b.Fatal(err)
	}
	defer reports.Close()
	watch := laptop.Cmd("watch", "--follow", "--kinds", "agent.busy,agent.ready")
	out, err := watch.StdoutPipe()
	if err != nil || watch.Start() != nil {
		b.Fatal("cannot watch: ", err)
	}
	lines := bufio.NewScanner(out)
	await := func(word string) {
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), word) {
				return
			}
		}
		b.Fatalf("the watch ended before %s: %v", word, lines.Err())
	}
	await("WATCH OK")
	steps, n := [][2]string{{"working", "BUSY"}, {"done", "READY"}}, 0
	remote := execTrue(b, laptop)
	var times []time.Duration
	_, theirs := medians(100, func() {
		// What the last round left to do in the background is not this one's.
		time.Sleep(20 * time.Millisecond)
		began := time.Now()
		fmt.Fprintf(reports, "\x1b]7501;state=%s\x1b\\", steps[n%2][0])
		await(steps[n%2][1])
		n, times = n+1, append(times, time.Since(began))
		time.Sleep(20 * time.Millisecond)
	}, remote)
	compare(b, "exec", median(times), theirs)
}
