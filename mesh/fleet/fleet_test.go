package fleet

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/api/wire"
	"panemesh/internal/datadir"
	"panemesh/mesh"
	"panemesh/mesh/sandbox"
)

func pair(t *testing.T) (net *sandbox.Tailnet, laptop, devbox *daemon) {
	net = tailnet(t)
	laptop, devbox = fresh(t).join(net, "laptop", ""), fresh(t).join(net, "devbox", "")
	laptop.follows(devbox)
	devbox.follows(laptop)
	return net, laptop, devbox
}

func TestCopiesCallsAndNames(t *testing.T) {
	_, laptop, devbox := pair(t)
	pane := devbox.addPane("fix")
	eventually(t, "the Pane is copied", func() bool { return laptop.has(pane) })
	if err := laptop.reload(devbox.id(), ""); err != nil || devbox.reloads.Load() != 1 {
		t.Fatalf("%d reloads, %v", devbox.reloads.Load(), err)
	}
	row := laptop.row("devbox")
	if !row.Joined || !row.Mine || row.Access != "full" || row.OS == "" || row.Error != "" {
		t.Errorf("row = %+v", row)
	}
	for _, name := range []string{"devbox", "DEV", devbox.id(), row.DNSName, row.DNSName + ".", row.IPs[0], row.IPs[1]} {
		if id, err := laptop.Resolve(name); id != devbox.id() {
			t.Errorf("Resolve(%q) = %q, %v", name, id, err)
		}
	}
	_, err := laptop.Resolve("desk")
	wantError(t, err, api.CodeNotFound, "devbox, laptop")
	wantError(t, laptop.reload(api.NewToken(), ""), api.CodeNotFound, "no machine")
	if got := laptop.Machines(); !slices.Equal(got, []string{laptop.id(), devbox.id()}) {
		t.Errorf("Machines() = %v", got)
	}
}

func TestOwnRestartIsNoEventAndItsFirstCallWaits(t *testing.T) {
	_, laptop, devbox := pair(t)
	eventually(t, "the first event", func() bool { return laptop.linkEvents() == "machine.up" })
	laptop = laptop.restart()
	if err := laptop.reload(devbox.id(), ""); err != nil {
		t.Fatal(err)
	}
	laptop.follows(devbox)
	if got := laptop.linkEvents(); got != "machine.up" {
		t.Errorf("events = %s", got)
	}
}

func TestSilentPeer(t *testing.T) {
	net, laptop, devbox := pair(t)
	eventually(t, "the first event", func() bool { return laptop.linkEvents() == "machine.up" })
	net.Partition("devbox")
	var err error
	eventually(t, "a call fails", func() bool { err = laptop.reload(devbox.id(), "op-1"); return err != nil })
	if !api.Is(err, api.CodeOutcomeUnknown, api.CodeUnreachable) || !slices.Equal(laptop.Reach("").Unreachable, []string{"devbox"}) {
		t.Fatalf("%#v; %v", err, laptop.Reach(""))
	}
	pane := devbox.addPane("meanwhile")
	wantError(t, laptop.reload(devbox.id(), "op-2"), api.CodeUnreachable, "devbox is unreachable")
	eventually(t, "the down event", func() bool { return laptop.linkEvents() == "machine.up machine.down" })
	net.Heal()
	eventually(t, "it heals", func() bool { return laptop.has(pane) && laptop.linkEvents() == "machine.up machine.down machine.up" })
}

func TestQuickKeepAlivesAreOnlyForSomebodyWhoLooks(t *testing.T) {
	net, laptop, devbox := pair(t)
	done := laptop.Attend()
	defer done()
	eventually(t, "the laptop asks for them", func() bool { return devbox.beats.Load() > 0 })
	if laptop.beats.Load() > 0 {
		t.Error("the machine at rest asked too")
	}
	net.Partition("devbox")
	eventually(t, "devbox is missed", func() bool { return laptop.Locate(devbox.id()).Stale })
}

func TestAPulseIsOfOneRun(t *testing.T) {
	_, laptop, devbox := pair(t)
	current := func() (pulse wire.Pulse) {
		eventually(t, "a pulse", func() bool {
			laptop.mu.Lock()
			defer laptop.mu.Unlock()
			if l := laptop.machines[devbox.id()].link; l != nil {
				pulse = l.client.pulse()
			}
			return pulse != nil && pulse()
		})
		return pulse
	}
	old := current()
	eventually(t, "a moment with no packet", func() bool { return !old() })
	devbox = devbox.restart()
	pane := devbox.addPane("anew")
	eventually(t, "the next run is followed", func() bool { return laptop.has(pane) })
	if current(); old() {
		t.Error("the next run keeps a call to the last one waiting")
	}
}

func TestALargeMeshStillNoticesWhoGoes(t *testing.T) {
	net := tailnet(t)
	laptop := fresh(t)
	laptop.mu.Lock()
	for range smallMesh {
		id := api.NewToken()
		laptop.machines[id] = &machine{acquaintance: acquaintance{ID: id, Name: "away-" + id}}
	}
	laptop.mu.Unlock()
	laptop.join(net, "laptop", "")
	devbox := fresh(t).join(net, "devbox", "")
	laptop.follows(devbox)
	net.Partition("devbox")
	eventually(t, "devbox is missed", func() bool { return laptop.Locate(devbox.id()).Stale })
	pane := devbox.addPane("meanwhile")
	net.Heal()
	eventually(t, "it heals", func() bool { return laptop.has(pane) })
}

func TestDisableAndForget(t *testing.T) {
	_, laptop, devbox := pair(t)
	pane := devbox.addPane("fix")
	eventually(t, "the Pane is copied", func() bool { return laptop.has(pane) })
	forget := func(name string) error {
		_, err := api.WorkspaceForget.Call(t.Context(), laptop.handlers, &api.WorkspaceForgetRequest{Name: name})
		return err
	}
	wantError(t, forget("devbox"), api.CodeRefused, "is answering")
	wantError(t, forget("laptop"), api.CodeRefused, "is this machine")

	must(laptop, api.WorkspaceDisable, &api.Empty{})
	laptop = laptop.restart()
	if got := laptop.Locate(devbox.id()); got != (api.Located{Machine: "devbox", Stale: true}) || !laptop.has(pane) {
		t.Errorf("Locate = %+v", got)
	}
	wantError(t, laptop.reload(devbox.id(), ""), api.CodeUnreachable, "workspace enable")
	if res := must(laptop, api.WorkspaceForget, &api.WorkspaceForgetRequest{Name: "dev"}); res.Panes != 1 || laptop.has(pane) || len(laptop.Machines()) != 1 {
		t.Errorf("forget = %+v", res)
	}
	must(laptop, api.WorkspaceEnable, &api.WorkspaceEnableRequest{})
	eventually(t, "it is listed again", func() bool { return laptop.has(pane) })
}

func TestLoginBadKeyAndExpiry(t *testing.T) {
	net, d := tailnet(t), fresh(t)
	_, err := api.WorkspaceEnable.Call(t.Context(), d.handlers, &api.WorkspaceEnableRequest{ControlURL: net.ControlURL(), AuthKey: "made-up"})
	wantError(t, err, api.CodeForbidden, "invalid key")
	if d.Status().Enabled {
		t.Error("a refused key left the workspace enabled")
	}
	logIn := func(req *api.WorkspaceEnableRequest) {
		t.Helper()
		visited := 0
		res, err := api.WorkspaceEnable.Open(t.Context(), d.handlers, req, api.IO{Item: func(item json.RawMessage) error {
			var prompt api.LoginPrompt
			if err := json.Unmarshal(item, &prompt); err != nil {
				return err
			}
			page, err := http.Get(prompt.URL)
			if visited++; err != nil {
				return err
			}
			return page.Body.Close()
		}})
		if err != nil || res.State != "on" || visited != 1 {
			t.Fatalf("%+v after %d visits: %v", res, visited, err)
		}
	}
	logIn(&api.WorkspaceEnableRequest{ControlURL: net.ControlURL(), Hostname: "laptop"})
	if err := net.ExpireKey("laptop"); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the status says to log in", func() bool { return strings.Contains(d.Status().Reason, "log in") })
	logIn(&api.WorkspaceEnableRequest{})
}

func TestControlServerDown(t *testing.T) {
	net, d := tailnet(t), fresh(t)
	net.Close()
	_, _ = api.WorkspaceEnable.Call(t.Context(), d.handlers, &api.WorkspaceEnableRequest{ControlURL: net.ControlURL(), Timeout: new(api.Seconds(0.01))})
	eventually(t, "the status gives the cause", func() bool { return strings.Contains(d.Status().Reason, "connection refused") })
	_, err := api.WorkspaceEnable.Call(t.Context(), d.handlers, &api.WorkspaceEnableRequest{Timeout: new(api.Seconds(0.01))})
	wantError(t, err, api.CodeTimeout, net.ControlURL())
}

func TestGuest(t *testing.T) {
	net := tailnet(t)
	host, guest := fresh(t).join(net, "host", ""), fresh(t).join(net, "guest", "other-user")
	mine, theirs := host.addPane("mine"), guest.addPane("theirs")
	grant := func(d *daemon, identity, access string) {
		must(d, api.WorkspaceAllow, &api.WorkspaceAllowRequest{Who: net.LoginName(identity), Access: access})
	}
	eventually(t, "they see each other", func() bool { return guest.row("host").Online && host.row("guest").Online })
	_, err := guest.Resolve("host")
	wantError(t, err, api.CodeForbidden, "host cannot be used")
	for who, code := range map[string]api.Code{"guest": api.CodeInvalid, net.LoginName(""): api.CodeRefused, "a b": api.CodeInvalid} {
		_, err := api.WorkspaceAllow.Call(t.Context(), host.handlers, &api.WorkspaceAllowRequest{Who: who})
		wantError(t, err, code, who)
	}

	grant(host, "other-user", "")
	grant(guest, "", "full")
	if id, err := guest.Resolve("host"); id != host.id() {
		t.Fatal(id, err)
	}
	var seen api.WorkspaceListResult
	err = guest.Call(t.Context(), host.id(), api.WorkspaceList.Command, &api.Empty{}, &seen, api.IO{})
	if err != nil || seen.Self.ID != host.id() || len(seen.Machines) > 0 {
		t.Fatalf("the guest sees %+v, %v", seen, err)
	}
	wantError(t, guest.reload(host.id(), ""), api.CodeForbidden, "needs full access")
	eventually(t, "the guest has tried the journal", func() bool { return guest.row("host").Joined })
	if guest.Copies(host.id()) || host.Copies(guest.id()) || len(guest.Reach("").Unreachable) > 0 {
		t.Error("a read grant led to a copy, or to an unreachable machine")
	}

	grant(host, "other-user", "full")
	eventually(t, "both copy", func() bool { return guest.has(mine) && host.has(theirs) })
	must(host, api.WorkspaceDeny, &api.WorkspaceDenyRequest{Who: net.LoginName("other-user")})
	eventually(t, "the denial is felt", func() bool { return guest.Locate(host.id()).Stale && !host.Trusts(guest.id()) })
	later := guest.addPane("later")
	eventually(t, "the copy needs only the other's grant", func() bool { return host.has(later) })
	wantError(t, guest.reload(host.id(), ""), api.CodeForbidden, "does not admit")
}

func TestWipedMachineTakesItsName(t *testing.T) {
	net, laptop, old := pair(t)
	old.close()
	devbox := fresh(t).join(net, "devbox", "")
	laptop.follows(devbox)
	eventually(t, "the name moves", func() bool { id, _ := laptop.Resolve("dev"); return id == devbox.id() })
	eventually(t, "the old one is told apart", func() bool { return slices.Equal(laptop.Reach("").Unreachable, []string{"devbox-" + old.id()}) })
	must(laptop, api.WorkspaceForget, &api.WorkspaceForgetRequest{Name: "devbox"})
	if !slices.Equal(laptop.Machines(), []string{laptop.id(), devbox.id()}) {
		t.Error("forget did not pick the one that was replaced")
	}
}

func TestFreshLoginKeepsTheMachine(t *testing.T) {
	net, laptop, devbox := pair(t)
	devbox.close()
	dir := devbox.cfg.Dir
	logins, _ := filepath.Glob(dir.Join("mesh", "node-*"))
	for _, path := range append(logins, dir.Join("mesh", "settings")) {
		os.RemoveAll(path)
	}
	devbox = open(t, dir).join(net, "devbox", "")
	pane := devbox.addPane("after")
	eventually(t, "the new device speaks for it", func() bool { return laptop.has(pane) && laptop.row("devbox-1").Name == "devbox" })
}

func TestClaimsAndProtocols(t *testing.T) {
	net, laptop, devbox := pair(t)
	must(laptop, api.WorkspaceAllow, &api.WorkspaceAllowRequest{Who: "tag:ci", Access: "full"})
	devbox.close()
	ci := open(t, datadir.Dir(t.TempDir())).join(net, "ci", "tag:ci")
	eventually(t, "ci is listed", func() bool { return laptop.row("ci").Online })
	for i, c := range []struct {
		says func(*api.Hello)
		code api.Code
		want string
	}{
		{func(h *api.Hello) { h.MachineID = devbox.id() }, api.CodeConflict, "the id of devbox"},
		{func(h *api.Hello) { h.MachineID = laptop.id() }, api.CodeConflict, "own id"},
		{func(h *api.Hello) { h.MachineID = "../x" }, api.CodeInvalid, "machine id"},
		{func(h *api.Hello) { h.Protocol = 0 }, api.CodeUnsupported, "upgrade runpane on ci"},
		{func(h *api.Hello) { h.Protocol, h.OldestProtocol = 9, 8 }, api.CodeUnsupported, "upgrade runpane on this machine"},
	} {
		if ci.hello.Store(&c.says); i == 0 {
			must(ci, api.WorkspaceAllow, &api.WorkspaceAllowRequest{Who: net.LoginName(""), Access: "full"})
		}
		_, err := laptop.Resolve("ci")
		wantError(t, err, c.code, c.want)
	}
	ci.hello.Store(new(func(h *api.Hello) { h.Protocol, h.Name = 9, "devbox" }))
	laptop.follows(ci)
	if id, _ := laptop.Resolve("devbox"); id != devbox.id() {
		t.Error("another owner's machine took the name of the user's own")
	}
}

func TestMayTakeOver(t *testing.T) {
	mine, theirs := acquaintance{Owner: "me", Mine: true}, acquaintance{Owner: "pat"}
	own, stranger := mesh.Device{Mine: true}, mesh.Device{Level: mesh.Full}
	for name, c := range map[string]struct{ got, want bool }{
		"my new login":                  {mayTakeOver(mine, false, true, own), true},
		"a copy of my running machine":  {mayTakeOver(mine, true, true, own), false},
		"mine, against a squatter":      {mayTakeOver(theirs, true, true, own), true},
		"a stranger, for mine":          {mayTakeOver(mine, false, false, stranger), false},
		"a stranger, for someone's":     {mayTakeOver(theirs, false, false, stranger), false},
		"a full peer, the binding lost": {mayTakeOver(acquaintance{}, false, false, stranger), true},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v", name, c.got)
		}
	}
}

func TestNamesakes(t *testing.T) {
	r := roster{
		{id: "aaaaaaaa", name: "laptop", self: true, mine: true, up: true},
		{id: "bbbbbbbb", name: "ubuntu", mine: true, up: true},
		{id: "cccccccc", name: "ubuntu", mine: true, up: true},
		{id: "dddddddd", name: "dev", mine: true},
		{id: "eeeeeeee", name: "devbox", mine: true, up: true},
	}
	for word, want := range map[string]string{"lap": "aaaaaaaa", "ubuntu-cccccccc": "cccccccc", "dev": "dddddddd", "devb": "eeeeeeee"} {
		if id, _, err := r.find(word, nil); id != want {
			t.Errorf("find(%q) = %q, %v", word, id, err)
		}
	}
	_, _, err := r.find("ubuntu", nil)
	wantError(t, err, api.CodeAmbiguous, "ubuntu-bbbbbbbb, ubuntu-cccccccc")
	_, _, err = r.find("de", nil)
	wantError(t, err, api.CodeAmbiguous, "dev, devbox")
	_, _, err = r.find("", nil)
	wantError(t, err, api.CodeNotFound, "laptop")
}
