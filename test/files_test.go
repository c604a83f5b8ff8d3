package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"panemesh/api"
	"panemesh/test/harness"
)

// bulk is the size of a large file: 1 GB when PANEMESH_LONG is set.
func bulk() int64 {
	if os.Getenv("PANEMESH_LONG") != "" {
		return 1e9
	}
	return 4e6
}

func randomBytes(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func pour(t *testing.T, w io.Writer, r io.Reader) {
	t.Helper()
	if _, err := io.Copy(w, r); err != nil {
		t.Fatal(err)
	}
}

func bulkFile(t *testing.T, m *harness.Machine, name string, size int64) {
	t.Helper()
	f, err := os.Create(m.Write(name, ""))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	pour(t, f, randomBytes(size))
}

func fileSum(t *testing.T, path string) string {
	t.Helper()
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	sum := sha256.New()
	pour(t, sum, f)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// draftSize is that of the unfinished file in a folder, or -1.
func draftSize(dir string) int64 {
	paths, _ := filepath.Glob(dir + "/.panemesh-*")
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			return info.Size()
		}
	}
	return -1
}

func TestReadAndWrite(t *testing.T) {
	t.Parallel()
	laptop, devbox := harness.Pair(t)
	const binary = "\x00\xff\r\n"
	laptop.WithStdin(binary).OK("workspace", "devbox", "write", "~/new/data")
	if got := laptop.OK("workspace", "devbox", "read", "~/new/data"); got != binary || devbox.Read("new/data") != binary {
		t.Errorf("read back %q", got)
	}
	far := harness.JSON[api.ReadResult](laptop, "workspace", "devbox", "read", "~/new/data")
	near := harness.JSON[api.ReadResult](devbox, "workspace", "read", "~/new")
	if *far.Machine != "devbox" || far.Encoding != "base64" || far.Bytes != 4 || near.Machine != nil || near.Content != "data\n" {
		t.Errorf("got %+v and %+v", far, near)
	}
	laptop.Fails(api.CodeNotFound, "workspace", "devbox", "read", "~/none")
	laptop.Fails(api.CodeInvalid, "workspace", "devbox", "read", "relative")
	laptop.Fails(api.CodeNotFound, "workspace", "read", `\\wsl$\NoSuchDistro\x`)

	bulkFile(t, devbox, "large", api.MaxCaptured+1)
	if e, _ := laptop.Fails(api.CodeTooLarge, "workspace", "devbox", "read", "~/large"); !strings.HasPrefix(e.Next, "runpane workspace devbox read") {
		t.Errorf("the next step is %q", e.Next)
	}
	if laptop.OK("workspace", "devbox", "read", "~/large") != devbox.Read("large") {
		t.Error("a large file was not read whole")
	}

	for _, want := range []string{"first", "edited since"} {
		laptop.WithStdin("first").OK("workspace", "devbox", "write", "~/once", "--op-id", "once")
		if got := devbox.Read("once"); got != want {
			t.Errorf("the file holds %q, want %q", got, want)
		}
		devbox.Write("once", "edited since")
	}

	devbox.Write("kept/file", "old")
	for _, cut := range []func(*harness.Process){
		func(p *harness.Process) { p.Signal(syscall.SIGINT) },
		func(p *harness.Process) { p.Signal(syscall.SIGKILL) },
		func(*harness.Process) { devbox.Kill(); devbox.OK("daemon", "start") },
	} {
		p, stdin := laptop.StartPiped("workspace", "devbox", "write", "~/kept/file")
		pour(t, stdin, randomBytes(bulk()/2))
		harness.Eventually(t, "half has arrived", func() bool { return draftSize(devbox.Path("kept")) == bulk()/2 })
		cut(p)
		if r := p.Wait(); r.Code == 0 {
			t.Error(r)
		}
		harness.Eventually(t, "the draft is gone", func() bool { return draftSize(devbox.Path("kept")) < 0 })
		if devbox.Read("kept/file") != "old" {
			t.Fatal("a cut write changed the file")
		}
	}
}

func TestCopy(t *testing.T) {
	// Beside the other long tests, a gigabyte takes longer than the harness waits for a command.
	if bulk() < 1e9 {
		t.Parallel()
	}
	w := harness.Mesh(t, "laptop", "devbox", "mini")
	laptop, devbox, mini := w.Machines[0], w.Machines[1], w.Machines[2]
	laptop.Write("work/app/bin/run", "#!/bin/sh\n")
	bulkFile(t, laptop, "work/app/data", bulk())
	if err := os.Symlink("bin/run", laptop.Path("work/app/link")); err != nil {
		t.Fatal(err)
	}
	want := fileSum(t, laptop.Path("work/app/data"))
	laptop.Fails(api.CodeInvalid, "workspace", "cp", "work/app", "devbox:")
	laptop.Fails(api.CodeNotFound, "workspace", "cp", "-r", "work/app", "nowhere:")

	for _, step := range [][3]string{
		{"app", "devbox:", devbox.Path("app")},
		{"devbox:app", "mini:~/second", mini.Path("second")},
		{"mini:second", "back", laptop.Path("work/back")},
	} {
		started := time.Now()
		res := harness.JSON[api.CopyResult](laptop.In("work"), "workspace", "cp", "-r", step[0], step[1])
		t.Logf("%s to %s: %d bytes in %v", step[0], step[1], res.Bytes, time.Since(started))
		script, err := os.Stat(step[2] + "/link")
		if err != nil || script.Mode() != 0o755 || res.Files != 2 || res.Links != 1 || fileSum(t, step[2]+"/data") != want {
			t.Fatalf("%s to %s: %+v, %v", step[0], step[1], res, err)
		}
	}
	for _, m := range w.Machines {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.DaemonPID()))
		if peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); peak != nil && bulk() == 1e9 {
			kB, _ := strconv.Atoi(string(peak[1]))
			if t.Logf("%s peaked at %d MB", m.Name, kB*1024/1e6); kB*1024 > 250e6 {
				t.Errorf("%s's daemon went over 250 MB", m.Name)
			}
		}
	}

	// A long tail keeps the copy from ending before it is cut.
	if err := os.Truncate(laptop.Write("work/app/zeros", ""), 32e6); err != nil {
		t.Fatal(err)
	}
	args := []string{"workspace", "cp", "-r", "work/app", "devbox:cut"}
	cmd := laptop.WithEnv("TERM=xterm").Cmd(args...)
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	harness.Eventually(t, "the copy is under way", func() bool { return draftSize(devbox.Path("cut")) > 1e6 })
	devbox.Kill()
	shown, _ := io.ReadAll(terminal) // It ends in an error on Linux.
	if err := cmd.Wait(); err == nil || !strings.Contains(string(shown), "% ") || !strings.Contains(string(shown), "carries on") {
		t.Fatalf("%v after showing %q", err, shown)
	}
	devbox.OK("daemon", "start")
	laptop.Until("running", "workspace", "devbox", "daemon", "status")
	res := harness.JSON[api.CopyResult](laptop, args...)
	if res.Path != devbox.Path("cut") || res.ReusedBytes < 1e6 || fileSum(t, res.Path+"/data") != want || draftSize(res.Path) >= 0 {
		t.Errorf("resuming gave %+v", res)
	}
}

func TestForward(t *testing.T) {
	t.Parallel()
	laptop, _ := harness.Pair(t)
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			// It greets first, and answers only once the client has closed its half.
			go func() {
				defer conn.Close()
				fmt.Fprint(conn, "hello ")
				n, _ := io.Copy(io.Discard, conn)
				fmt.Fprint(conn, n)
			}()
		}
	}()
	_, port, _ := net.SplitHostPort(server.Addr().String())
	laptop.Fails(api.CodeConflict, "workspace", "forward", "devbox", port)
	laptop.Fails(api.CodeInvalid, "workspace", "forward", "devbox", "70000")
	laptop.Fails(api.CodeNotFound, "workspace", "forward", "nowhere", port)

	p := laptop.Start("workspace", "forward", "devbox", port+":0")
	address := strings.Fields(p.WaitLine("Forwarding 127.0.0.1:"))[1]
	exchange := func(size int64) string {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err.Error()
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(harness.Patience))
		greeting := make([]byte, len("hello "))
		if _, err := io.ReadFull(conn, greeting); err != nil {
			return "no greeting"
		}
		_, _ = io.Copy(conn, randomBytes(size))
		_ = conn.(*net.TCPConn).CloseWrite()
		answer, _ := io.ReadAll(conn)
		return string(answer)
	}
	var clients sync.WaitGroup
	for i := range int64(8) {
		clients.Go(func() {
			if got := exchange(i * 100_000); got != fmt.Sprint(i*100_000) {
				t.Errorf("client %d got %q", i, got)
			}
		})
	}
	clients.Wait()
	server.Close()
	if got := exchange(0); got != "no greeting" {
		t.Errorf("with the server gone: %q", got)
	}
	if r := p.Stop(); r.Code != 0 || !strings.Contains(r.Stderr, "nothing listens") {
		t.Error(r)
	}
}
