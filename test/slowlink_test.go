package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/ptytest"
)

// TestSlowLink runs its cases at once, between namespaces with 80 ms of delay and 1 % loss each way.
func TestSlowLink(t *testing.T) {
	t.Parallel()
	keys, events, bytes := 100, 6, 200_000
	if os.Getenv("PANEMESH_LONG") != "" {
		keys, events, bytes = 3000, 100, 3_000_000
	}
	near, far := harness.DistantPair(t, harness.SlowLink)
	// The link is slow in earnest: whatever the load, a command cannot be quicker than a round trip.
	began := time.Now()
	near.OK("workspace", "devbox", "exec", "--", "true")
	if took := time.Since(began); took < 2*harness.SlowLink.Delay {
		t.Errorf("a remote command took only %v", took)
	}
	addRepo(near.Machine, "app")
	addRepo(far.Machine, "app")
	// sent counts what the cases send that compresses by less than half.
	var sent atomic.Int64
	run := func(name string, test func(t *testing.T, laptop, devbox *harness.Machine)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, near.For(t), far.For(t))
		})
	}
	t.Cleanup(func() {
		carried, lost := far.Host.Received(near.Host), far.Host.Lost()+near.Host.Lost()
		t.Logf("%d bytes crossed the link to the devbox, and %d packets were lost", carried, lost)
		if carried < sent.Load()/2 {
			t.Error("the work did not cross the slow link")
		}
	})

	run("attach", func(t *testing.T, laptop, devbox *harness.Machine) {
		panel := terminalRunning(devbox, "keys", "stty raw -echo; printf ready:; exec tee "+devbox.Path("keys"))
		viewer := ptytest.Start(t, laptop.WithEnv("TERM=xterm-256color").Cmd("attach", panel))
		viewer.AwaitText("ready:")
		typed := ""
		for n := 0; len(typed) < keys; n++ {
			// Each word is typed key by key, with no wait for the echo between them.
			for _, key := range fmt.Sprintf("key%d-of-the-word,", n) {
				viewer.Press(string(key))
				typed += string(key)
			}
			viewer.Await("the echo of "+typed, func() bool { return strings.ReplaceAll(viewer.Text(), "\n", "") == "ready:"+typed })
		}
		viewer.Press("\x1c")
		wantSame(t, []any{viewer.ExitCode(), devbox.Read("keys")}, []any{0, typed})
	})

	run("watch", func(t *testing.T, laptop, devbox *harness.Machine) {
		watch := laptop.Start("watch", "--follow", "--machine", "devbox", "--kinds", "pane.created,pane.gone")
		watch.WaitLine("WATCH OK")
		var want, got []string
		for n := range events / 2 {
			pane := createPane(devbox, fmt.Sprint("watched-", n))
			laptop.OK("panes", "archive", "--pane", pane.PaneID, "--yes")
			want = append(want, "NEW "+pane.Name, "GONE "+pane.Name)
		}
		watch.WaitLine(want[len(want)-1])
		for line := range strings.Lines(watch.Stop().Stdout) {
			if strings.Contains(line, "watched-") || strings.HasPrefix(line, "RESET") {
				got = append(got, strings.Join(strings.Fields(line)[:2], " "))
			}
		}
		wantSame(t, got, want)
	})

	run("cp", func(t *testing.T, laptop, devbox *harness.Machine) {
		files := map[string]string{"large": noise(bytes), "text": strings.Repeat("the same line again\n", 50_000)}
		sent.Add(int64(bytes))
		for n := range 100 {
			files[fmt.Sprintf("%d/%d", n%10, n)] = noise(n)
		}
		for name, content := range files {
			laptop.Write("tree/"+name, content)
		}
		wantSame(t, harness.JSON[api.CopyResult](laptop, "workspace", "cp", "-r", "tree", "devbox:").Files, len(files))
		laptop.OK("workspace", "cp", "-r", "devbox:tree/7", "devbox:tree/text", "back")
		for name, content := range files {
			if devbox.Read("tree/"+name) != content || (name[0] == '7' || name == "text") && laptop.Read("back/"+name) != content {
				t.Errorf("the copy of %s differs", name)
			}
		}
	})

	// After an early loss it takes longer to arrive than a silent peer is waited for.
	run("a large request", func(t *testing.T, laptop, devbox *harness.Machine) {
		needLong(t)
		panel, text := keyLogger(devbox, "pasted", ""), base64.StdEncoding.EncodeToString([]byte(noise(750_000)))
		laptop.Until("ready", "snapshot", panel)
		laptop.WithStdin(text).OK("paste", panel)
		harness.Eventually(t, "the paste has been read", func() bool { return devbox.Read("pasted") == text })
	})

	run("handoff", func(t *testing.T, laptop, devbox *harness.Machine) {
		tree := createPane(laptop, "task").WorktreePath
		for _, name := range []string{"committed", "staged", "untracked"} {
			laptop.Git(tree, "commit", "--allow-empty", "--message", "Before "+name)
			laptop.Write(filepath.Join(tree, name), noise(bytes/20))
			if name != "untracked" {
				laptop.Git(tree, "add", name)
			}
		}
		laptop.Write(filepath.Join(tree, "README.md"), "changed\n")
		laptop.Git(tree, "add", "README.md")
		arrived := carry(laptop, tree, "devbox").Pane
		wantWork(t, devbox, arrived.WorktreePath, workIn(t, laptop, tree))
		for _, name := range []string{"committed", "staged", "untracked"} {
			if devbox.Read(filepath.Join(arrived.WorktreePath, name)) != laptop.Read(filepath.Join(tree, name)) {
				t.Errorf("%s differs", name)
			}
		}
	})
}
