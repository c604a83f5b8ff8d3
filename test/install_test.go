package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/ptytest"
)

// installed runs the runpane that has been put in the machine's ~/.local/bin.
func installed(t *testing.T, m *harness.Machine, args ...string) harness.Result {
	t.Helper()
	return inShell(t, m, m.Path(".local/bin/runpane"), args...)
}

// publish adds a release to the machine's folder "releases". It is made of the built programs, with
// another version of the same length written into them, and with a script for runpaned if one is given.
func publish(t *testing.T, m *harness.Machine, version, runpaned string) (path string) {
	t.Helper()
	name := fmt.Sprintf("panemesh_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	path = m.Write("releases/"+name, "")
	archive, err := os.Create(path)
	sum := sha256.New()
	packed, _ := gzip.NewWriterLevel(io.MultiWriter(archive, sum), gzip.NoCompression)
	files := tar.NewWriter(packed)
	for _, name := range []string{"runpane", "runpaned"} {
		program, readErr := []byte(runpaned), error(nil)
		if name != "runpaned" || runpaned == "" {
			program, readErr = os.ReadFile(harness.Program(t, name))
		}
		for _, part := range bytes.SplitAfter(program, []byte(api.Version)) {
			if bytes.HasSuffix(part, []byte(api.Version)) {
				copy(part[len(part)-len(version):], version)
			}
		}
		headErr := files.WriteHeader(&tar.Header{Name: "panemesh/" + name, Mode: 0o755, Size: int64(len(program))})
		_, writeErr := files.Write(program)
		err = errors.Join(err, readErr, headErr, writeErr)
	}
	if err := errors.Join(err, files.Close(), packed.Close(), archive.Close()); err != nil {
		t.Fatal(err)
	}
	listed, _ := os.ReadFile(m.Path("releases/checksums.txt"))
	m.Write("releases/checksums.txt", fmt.Sprintf("%s%x  %s\r\n", listed, sum.Sum(nil), name))
	return path
}

func terminalPIDs(m *harness.Machine) (pids []int) {
	for _, terminal := range harness.JSON[api.LsResult](m, "ls").Terminals {
		if terminal.Ended == nil && syscall.Kill(terminal.PID, 0) == nil {
			pids = append(pids, terminal.PID)
		}
	}
	return slices.Sorted(slices.Values(pids))
}

func TestUpdateKeepsTerminalsAndRollsBack(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "darwin" {
		t.Skip("macOS does not run a program whose bytes were changed")
	}
	m := harness.Solo(t)
	m.Fails(api.CodeNotFound, "update")
	m.Fails(api.CodeUnsupported, "update", "--format", "dmg")
	m.OK("install", "client", "--bin-dir", ".local/bin")
	installed(t, m, "daemon", "start")
	terminals := 3
	if os.Getenv("PANEMESH_LONG") != "" {
		terminals = 70
	}
	for range terminals {
		m.OK("new", "--cmd", "cat")
	}
	const password = "open-sesame"
	before := terminalPIDs(m)
	want := func(r harness.Result, code int, says, version string) {
		t.Helper()
		if r.Code != code || !strings.Contains(r.Stdout+r.Stderr, says) || m.DaemonPID() == 0 {
			t.Fatalf("want exit %d, %q and a daemon: %v", code, says, r)
		}
		if strings.Contains(r.Stdout+r.Stderr, password) {
			t.Errorf("the source's password is shown: %v", r)
		}
		cli, daemon := installed(t, m, "version").Stdout, harness.JSON[api.DaemonStatusResult](m, "daemon", "status").Version
		if after := terminalPIDs(m); cli != "runpane "+version+"\n" || daemon != version || len(after) != terminals || !slices.Equal(before, after) {
			t.Fatalf("after %q: %s, daemon %s, pids %v for %v", says, cli, daemon, after, before)
		}
	}

	const good, broken = "8.0.0-dev", "9.0.0-dev"
	publish(t, m, good, "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given == password {
			http.FileServer(http.Dir(m.Path("releases"))).ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	m.Write(".panemesh/config.toml", fmt.Sprintf("update.source = %q\n", strings.Replace(server.URL, "//", "//me:"+password+"@", 1)))
	want(installed(t, m, "update", "--dry-run"), 0, "would put version "+good, api.Version)
	want(installed(t, m, "update"), 0, "Restarted", good)
	want(installed(t, m, "update"), 0, "up to date", good)

	archive := publish(t, m, broken, "#!/bin/sh\n[ $1 = version ] && echo runpaned "+broken+"\n")
	want(installed(t, m, "update", "--from", "releases"), 1, "rolled back", good)
	m.Write(archive, "cut short")
	want(installed(t, m, "update", "--version", "v"+broken), 1, "checksum", good)
	if left, _ := os.ReadDir(m.Path(".local/bin")); len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}

	// The script reads the same folder.
	script, _ := filepath.Abs("../scripts/install.sh")
	m.Write("mirror/checksums.txt", "")
	if err := os.Symlink(m.Path("releases"), m.Path("mirror/v"+broken)); err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{"releases", "mirror"} {
		if r := inShell(t, m, "sh", script, "--from", source, "--version", broken); r.Code == 0 || !strings.Contains(r.Stderr, "does not match its checksum") {
			t.Errorf("the install script should find the archive in %s damaged: %v", source, r)
		}
	}
	plain := "ftp://me:" + password + "@localhost/releases"
	if r := inShell(t, m, "sh", script, "--from", plain); !strings.Contains(r.Stderr, "@localhost/releases is not https") || strings.Contains(r.Stderr, password) {
		t.Errorf("the install script should refuse the address, and hide its password: %v", r)
	}
}

// standInManager is enough of systemd's programs to start and stop the unit's command, and notes each call.
const standInManager = `#!/bin/sh
echo "${0##*/} $*" >>"$HOME/calls"
alive() { [ -s "$HOME/pid" ] && ps -o stat= -p "$(cat "$HOME/pid")" | grep -qv Z; }
case "${0##*/} $2" in
systemd-run*) while [ "$1" != -- ]; do shift; done; shift; exec "$@" ;;
loginctl*) echo no ;;
*is-active) alive && echo active ;;
*stop) ! alive || kill "$(cat "$HOME/pid")" ;;
*start)
	unit=$HOME/.config/systemd/user/$3
	eval "exec setsid env $(sed -n 's/^Environment=//p' "$unit") $(sed -n 's/^ExecStart=//p' "$unit")" >/dev/null 2>&1 &
	echo $! >"$HOME/pid" ;;
esac
`

// standInFor makes a machine find a script before the host's programs of those names.
func standInFor(t *testing.T, m *harness.Machine, script string, names ...string) {
	for _, name := range names {
		m.Write("bin/"+name, script)
	}
	m.Write(".profile", `PATH="$HOME/bin:$PATH"`+"\n")
	m.Env = append(m.Env, "PATH="+m.Path("bin")+":"+filepath.Dir(harness.Program(t, "runpane"))+":/usr/bin:/bin")
}

func findingsOf(m *harness.Machine) (text string) {
	for _, f := range harness.JSON[api.DoctorResult](m, "doctor").Findings {
		if f.Level != api.LevelOK {
			text += fmt.Sprintln(f.Level, f.Name, f.Message, f.Fix)
		}
	}
	return text
}

func TestServiceSparesTerminals(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in is for systemd")
	}
	m := harness.Solo(t)
	standInFor(t, m, standInManager, "systemctl", "loginctl", "systemd-run")
	managed := func(when string) {
		t.Helper()
		if pid := strings.TrimSpace(m.Read("pid")); pid != fmt.Sprint(m.DaemonPID()) {
			t.Fatalf("%s the service has pid %s, and the daemon %d", when, pid, m.DaemonPID())
		}
	}
	m.Fails(api.CodeConfirmation, "setup")
	wizard := ptytest.Start(t, m.Cmd("setup"))
	for _, step := range [][2]string{{"as a service", "y"}, {"on your tailnet", "n"}, {"the skill", ""}} {
		wizard.AwaitText(step[0])
		wizard.Type(step[1] + "\r")
	}
	wizard.AwaitText("To give an agent")
	managed("after setup")
	if calls := m.Read("calls"); !strings.Contains(calls, "enable panemesh.service") || !strings.Contains(calls, "runpaned keeper") {
		t.Errorf("the unit should be enabled, and the keeper in a scope:\n%s", calls)
	}
	m.OK("new", "--cmd", "cat")
	before := terminalPIDs(m)
	if res := harness.JSON[api.InstallResult](m, "install", "daemon", "--label", "My Server"); !res.Service.Active || len(res.Warnings) != 1 {
		t.Errorf("want a running service and a warning about logging out: %+v", res)
	}
	m.OK("daemon", "stop")
	if status := harness.JSON[api.DaemonStatusResult](m, "daemon", "start"); status.Machine != "my-server" || status.Workspace.Enabled {
		t.Errorf("the machine should be named, and off the tailnet: %+v", status)
	}
	managed("after a start on first use")

	const unit = ".config/systemd/user/panemesh.service"
	os.Remove(m.Path(unit))
	if found := findingsOf(m); !strings.Contains(found, "problem service") || !strings.Contains(found, "enable-linger") {
		t.Errorf("the findings are:\n%s", found)
	}
	m.Fails(api.CodeConfirmation, "daemon", "repair")
	m.Signal(syscall.SIGSTOP)
	m.OK("daemon", "repair", "--yes")
	managed("after a repair")
	m.Fails(api.CodeNoDaemon, "install", "daemon", "--timeout", "1ms")
	m.OK("daemon", "start")
	m.OK("daemon", "uninstall")
	if _, err := os.Stat(m.Path(unit)); err == nil || len(before) != 1 || !slices.Equal(before, terminalPIDs(m)) {
		t.Errorf("the unit should be gone, and the terminals %v as they were", before)
	}
}
