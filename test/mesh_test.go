package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"tailscale.com/feature/buildfeatures"

	"panemesh/api"
	"panemesh/mesh/sandbox"
	"panemesh/test/harness"
)

// catPane makes a Pane that runs cat on a machine, registering a repository there first.
func catPane(m *harness.Machine, name string) api.CreatedPane {
	if _, err := os.Stat(m.Path("app")); err != nil {
		m.Repo("app")
	}
	m.OK("repos", "add", "--path", m.Path("app"), "--yes")
	return harness.JSON[api.PanesCreateResult](m, "panes", "create", "--repo", "app", "--name", name, "--tool-command", "cat", "--yes").Items[0]
}

// awaitMeshList waits until a machine lists exactly these Panes, as MACHINE/NAME with a ? when stale.
func awaitMeshList(t *testing.T, m *harness.Machine, want ...string) api.PanesListResult {
	t.Helper()
	slices.Sort(want)
	var list api.PanesListResult
	var last []string
	harness.Eventually(t, fmt.Sprintf("%s lists %q", m.Name, want), func() bool {
		list = harness.JSON[api.PanesListResult](m, "panes", "list")
		var got []string
		for _, pane := range list.Panes {
			got = append(got, pane.Machine+"/"+pane.Name+map[bool]string{true: "?"}[pane.Stale])
		}
		if slices.Sort(got); !slices.Equal(got, last) {
			t.Logf("%s lists %d Panes: %.200s", m.Name, len(got), strings.Join(got, " "))
		}
		last = got
		return slices.Equal(got, want)
	})
	return list
}

// logInByURL runs `workspace enable` and visits the address that it prints.
func logInByURL(t *testing.T, m *harness.Machine, flags ...string) {
	t.Helper()
	enable := m.Start(append([]string{"workspace", "enable"}, flags...)...)
	var url string
	harness.Eventually(t, "a login URL is printed", func() bool {
		url = regexp.MustCompile(`http://127\S+/login/\S+`).FindString(enable.Stderr())
		return url != "" || !enable.Running()
	})
	if status := harness.JSON[api.WorkspaceListResult](m, "workspace", "list").Self.Workspace; url == "" || status.LoginURL != url {
		t.Fatalf("printed %q, and the status is %+v", enable.Stderr(), status)
	}
	page, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	page.Body.Close()
	if r := enable.Wait(); r.Code != 0 || !strings.Contains(r.Stdout, "is on the tailnet") {
		t.Fatal(r)
	}
}

func TestMeshIsJoinedOnlyWhenEnabled(t *testing.T) {
	t.Parallel()
	tailnet, err := sandbox.StartTailnet(sandbox.TailnetOptions{RequireLogin: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tailnet.Close)
	// Whatever the daemon sent to Tailscale would come here instead.
	var contacts atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		contacts.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(proxy.Close)
	m := harness.Solo(t)
	m.Env = append(slices.Concat(m.Env, tailnet.Env()), "HTTPS_PROXY="+proxy.URL, "HTTP_PROXY="+proxy.URL)

	self := harness.JSON[api.WorkspaceListResult](m.WithEnv("TS_AUTHKEY=inherited"), "workspace", "list").Self
	if self.Workspace.Enabled || self.Workspace.Fix != "runpane workspace enable" || networkSockets(m.DaemonPID()) > 0 {
		t.Fatalf("before enable: %+v, with %d network sockets", self.Workspace, networkSockets(m.DaemonPID()))
	}
	m.Fails(api.CodeInvalid, "workspace", "enable", "--hostname", "my box", "--control-url", tailnet.ControlURL())
	m.Fails(api.CodeInvalid, "workspace", "enable", "--control-url", "ftp://127.0.0.1")
	m.WithEnv("TS_AUTHKEY=made-up").Fails(api.CodeForbidden, "workspace", "enable", "--control-url", tailnet.ControlURL())

	logInByURL(t, m, "--hostname", "desk", "--control-url", tailnet.ControlURL())
	m.Kill()
	m.Until(`"state": "on"`, "workspace", "list", "--json")
	const listening = ":0000 0A "
	if n := socketsIn(m.DaemonPID(), listening, "tcp", "tcp6"); n > 0 && !buildfeatures.HasPeerAPIServer {
		t.Errorf("the daemon listens on %d TCP ports of the host", n)
	}
	m.OK("workspace", "disable")
	m.OK("daemon", "stop")
	if self := harness.JSON[api.WorkspaceListResult](m, "workspace", "list").Self; self.Workspace.Enabled || networkSockets(m.DaemonPID()) > 0 {
		t.Fatalf("after disable: %+v, with %d network sockets", self.Workspace, networkSockets(m.DaemonPID()))
	}
	if status := harness.JSON[api.WorkspaceStatusResult](m, "workspace", "enable"); status.State != "on" || status.MachineName != "desk" {
		t.Errorf("the login and the name were not kept: %+v", status)
	}
	m.OK("daemon", "stop")
	if n := contacts.Load(); n > 0 {
		t.Errorf("%d requests went elsewhere than to the control server", n)
	}
}

// networkSockets counts a process's TCP and UDP sockets, where /proc shows them.
func networkSockets(pid int) int { return socketsIn(pid, "", "tcp", "tcp6", "udp", "udp6") }

// socketsIn counts a process's sockets whose row in the kernel's tables holds a text.
func socketsIn(pid int, text string, names ...string) (count int) {
	var tables string
	for _, name := range names {
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, name))
		for row := range strings.Lines(string(table)) {
			if strings.Contains(row, text) {
				tables += row
			}
		}
	}
	files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	for _, file := range files {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", pid, file.Name()))
		if inode, ok := strings.CutPrefix(target, "socket:["); ok && strings.Contains(tables, " "+strings.TrimSuffix(inode, "]")+" ") {
			count++
		}
	}
	return count
}

func TestMeshSleepingMachine(t *testing.T) {
	t.Parallel()
	laptop, devbox := harness.Pair(t)
	far := catPane(devbox, "far")
	awaitMeshList(t, laptop, "devbox/far")
	watch := laptop.Start("watch", "--follow", "--kinds", "pane.created,machine.up,machine.down")
	watch.WaitLine("WATCH OK")

	devbox.Signal(syscall.SIGSTOP)
	create := []string{"panes", "create", "--machine", "devbox", "--repo", "app", "--name", "once", "--tool-command", "cat", "--op-id", "once", "--yes", "--json"}
	first := laptop.Run(create...)
	switch e := harness.Decode[api.Failure](t, first.Stdout).Error; {
	case e != nil && e.Code == api.CodeUnreachable && first.Code == 3:
	case e != nil && e.Code == api.CodeOutcomeUnknown && first.Code == 1 && strings.Contains(e.Next, "--op-id once"):
	default:
		t.Fatal(first)
	}
	catPane(laptop, "near")
	if list := awaitMeshList(t, laptop, "devbox/far?", "laptop/near"); !slices.Equal(list.Unreachable, []string{"devbox"}) {
		t.Errorf("unreachable = %q", list.Unreachable)
	}
	began := time.Now()
	if _, exit := laptop.Fails(api.CodeUnreachable, "panels", "submit", "--panel", far.PanelID, "--text", "lost", "--yes"); exit != 3 {
		t.Errorf("exit code %d", exit)
	}
	t.Logf("the command failed after %v", time.Since(began))
	watch.WaitLine("DOWN", "devbox")

	devbox.Signal(syscall.SIGCONT)
	watch.WaitLine("UP", "devbox")
	laptop.OK(create...)
	if list := awaitMeshList(t, laptop, "devbox/far", "devbox/once", "laptop/near"); len(list.Unreachable) > 0 {
		t.Errorf("unreachable = %q", list.Unreachable)
	}
	awaitMeshList(t, devbox, "devbox/far", "devbox/once", "laptop/near")
	if screen := laptop.OK("panels", "screen", "--panel", far.PanelID); strings.Contains(screen, "lost") {
		t.Errorf("a command that was reported as not sent took effect:\n%s", screen)
	}
}

func TestMeshPeerDropsBytesWithoutClosing(t *testing.T) {
	t.Parallel()
	w := harness.Mesh(t, "laptop", "devbox")
	laptop, devbox := w.Machines[0], w.Machines[1]
	watch := laptop.Start("watch", "--follow", "--kinds", "pane.created")
	watch.WaitLine("WATCH OK")
	catPane(devbox, "before")
	watch.WaitLine("NEW before")

	w.Tailnet.Partition("devbox")
	awaitMeshList(t, laptop, "devbox/before?")
	catPane(devbox, "during")
	w.Tailnet.Heal()
	catPane(devbox, "after")
	watch.WaitLine("NEW after")
	got := regexp.MustCompile(`NEW \w+|RESET|DROPPED`).FindAllString(watch.Stdout(), -1)
	if !slices.Equal(got, []string{"NEW before", "NEW during", "NEW after"}) {
		t.Errorf("the watch printed:\n%s", watch.Stdout())
	}
}

func TestMeshCommandsSurviveRestartsOfEitherSide(t *testing.T) {
	t.Parallel()
	laptop, devbox := harness.Pair(t)
	far := catPane(devbox, "far")
	awaitMeshList(t, laptop, "devbox/far")
	submit := func(text string) {
		began := time.Now()
		laptop.OK("panels", "submit", "--panel", far.PanelID, "--text", text, "--yes")
		t.Logf("%s: %v", text, time.Since(began))
	}
	submit("warm")
	laptop.Kill()
	submit("caller-killed")
	devbox.Kill()
	devbox.Until(`"joined": true`, "workspace", "list", "--json")
	submit("owner-killed")
	// The terminal shows each line twice: as typed, and as cat repeats it.
	screen := laptop.Until("owner-killed\nowner-killed", "panels", "screen", "--panel", far.PanelID)
	if strings.Count(screen, "-killed") != 4 {
		t.Errorf("the screen is:\n%s", screen)
	}
}

func TestMeshExpiredKeyNeedsNoRestart(t *testing.T) {
	t.Parallel()
	w := harness.Mesh(t, "laptop", "devbox")
	laptop, devbox := w.Machines[0], w.Machines[1]
	far, pid := catPane(devbox, "far"), laptop.DaemonPID()
	awaitMeshList(t, laptop, "devbox/far")
	if err := w.Tailnet.ExpireKey("laptop"); err != nil {
		t.Fatal(err)
	}
	laptop.Until("log in", "daemon", "status")
	catPane(laptop, "near")
	awaitMeshList(t, laptop, "devbox/far?", "laptop/near")
	if e, _ := laptop.Fails(api.CodeUnreachable, "panels", "screen", "--panel", far.PanelID); e.Next != "runpane workspace enable" {
		t.Errorf("%+v", e)
	}
	logInByURL(t, laptop)
	awaitMeshList(t, laptop, "devbox/far", "laptop/near")
	awaitMeshList(t, devbox, "devbox/far", "laptop/near")
	if laptop.DaemonPID() != pid {
		t.Error("the daemon was restarted")
	}
}

func TestMeshWipedOrigin(t *testing.T) {
	t.Parallel()
	w := harness.Mesh(t, "laptop", "devbox")
	laptop, devbox := w.Machines[0], w.Machines[1]
	_, oldID, _ := api.ParseID(catPane(devbox, "old").PaneID)
	awaitMeshList(t, laptop, "devbox/old")
	laptop.Fails(api.CodeRefused, "workspace", "forget", "devbox")

	devbox.OK("daemon", "stop", "--all")
	laptop.Until("unreachable", "workspace", "list")
	if err := os.RemoveAll(string(devbox.Dir)); err != nil {
		t.Fatal(err)
	}
	devbox.WithEnv("TS_AUTHKEY="+w.Tailnet.AuthKey("")).OK("workspace", "enable", "--hostname", "devbox", "--control-url", w.Tailnet.ControlURL())
	catPane(devbox, "new")
	awaitMeshList(t, laptop, "devbox-"+oldID+"/old?", "devbox/new")
	if status := harness.JSON[api.DaemonStatusResult](laptop, "workspace", "devbox", "daemon", "status"); status.PID != devbox.DaemonPID() {
		t.Errorf("the name led to %+v", status)
	}
	if forgot := harness.JSON[api.WorkspaceForgetResult](laptop, "workspace", "forget", "devbox"); forgot.Panes != 1 {
		t.Errorf("%+v", forgot)
	}
	laptop.Kill()
	if list := awaitMeshList(t, laptop, "devbox/new"); len(list.Unreachable) > 0 {
		t.Errorf("unreachable = %q", list.Unreachable)
	}
}

func TestMeshRestoredOrigin(t *testing.T) {
	t.Parallel()
	laptop, devbox := harness.Pair(t)
	catPane(devbox, "kept")
	copyDir := func(from, to string) {
		devbox.OK("daemon", "stop", "--all")
		if out, err := exec.Command("sh", "-c", `rm -rf "$2" && cp -Rp "$1" "$2"`, "sh", from, to).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	copyDir(string(devbox.Dir), devbox.Path("backup"))
	catPane(devbox, "lost")
	awaitMeshList(t, laptop, "devbox/kept", "devbox/lost")
	watch := laptop.Start("watch", "--follow")
	watch.WaitLine("WATCH OK")

	copyDir(devbox.Path("backup"), string(devbox.Dir))
	catPane(devbox, "since")
	awaitMeshList(t, laptop, "devbox/kept", "devbox/since")
	watch.WaitLine("RESET")
}
