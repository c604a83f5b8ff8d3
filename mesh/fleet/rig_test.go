package fleet

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/internal/datadir"
	"panemesh/mesh/sandbox"
)

func init() { sandbox.HostNodes() }

func tailnet(t *testing.T) *sandbox.Tailnet {
	t.Parallel()
	net, err := sandbox.StartTailnet(sandbox.TailnetOptions{RequireLogin: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(net.Close)
	return net
}

// daemon is a real journal and fleet. Its one change, `shell reload`, counts its calls.
type daemon struct {
	*Fleet
	t        *testing.T
	bus      *bus.Bus
	handlers api.Handlers
	close    func()
	reloads  atomic.Int32
	// beats counts the calls of `peer beat`.
	beats atomic.Int32
	// hello, if set, edits what the daemon says of itself.
	hello atomic.Pointer[func(*api.Hello)]
}

func open(t *testing.T, dir datadir.Dir) *daemon {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), nil)).With("dir", dir[len(dir)-3:])
	b, err := bus.Open(bus.Options{Dir: dir, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	d := &daemon{t: t, bus: b, handlers: api.Handlers{}}
	d.Fleet, err = Open(Config{Dir: dir, Bus: b, Serve: guarded{d}, Log: log, Info: func() api.MachineInfo { return api.MachineInfo{OS: "linux"} }})
	if err != nil {
		t.Fatal(err)
	}
	d.Register(d.handlers)
	api.ShellReload.Serve(d.handlers, func(context.Context, *api.Empty) (*api.ShellReloadResult, error) {
		d.reloads.Add(1)
		return &api.ShellReloadResult{Outcome: api.Done}, nil
	})
	d.Start()
	d.close = sync.OnceFunc(func() {
		d.Close()
		b.Close()
	})
	t.Cleanup(d.close)
	return d
}

// guarded checks access, as a daemon's router does.
type guarded struct{ *daemon }

func (g guarded) Call(ctx context.Context, c *api.Command, req api.Request, res api.Result, s api.IO) error {
	if v, _ := api.VisitorOf(ctx); v.Access == api.Read && c.Access != api.Read {
		return api.Errorf(api.CodeForbidden, "%s needs full access", c.Name)
	}
	if c == api.PeerBeat.Command {
		g.beats.Add(1)
	}
	err := g.handlers.Call(ctx, c, req, res, s)
	if hello, ok := res.(*api.Hello); ok && g.hello.Load() != nil {
		(*g.hello.Load())(hello)
	}
	return err
}

func (d *daemon) join(net *sandbox.Tailnet, name, identity string) *daemon {
	d.t.Helper()
	must(d, api.WorkspaceEnable, &api.WorkspaceEnableRequest{Hostname: name, ControlURL: net.ControlURL(), AuthKey: net.AuthKey(identity)})
	return d
}

func fresh(t *testing.T) *daemon { return open(t, datadir.Dir(t.TempDir())) }

func (d *daemon) restart() *daemon {
	d.close()
	return open(d.t, d.cfg.Dir)
}

func must[Req api.Request, Res api.Result](d *daemon, op api.Op[Req, Res], req Req) Res {
	d.t.Helper()
	res, err := op.Call(d.t.Context(), d.handlers, req)
	if err != nil {
		d.t.Fatalf("%s: %v", op.Command.Name, err)
	}
	return res
}

func (d *daemon) id() string { return d.bus.MachineID() }

func (d *daemon) reload(machineID, opID string) error {
	return d.Call(d.t.Context(), machineID, api.ShellReload.Command, &api.Empty{Common: api.Common{OpID: opID}}, new(api.ShellReloadResult), api.IO{})
}

func (d *daemon) addPane(name string) api.PaneRecord {
	d.t.Helper()
	pane := api.PaneRecord{ID: api.MakeID("pane", d.id(), name), Name: name}
	if err := d.bus.Put(pane, api.Event{Kind: api.EventPaneCreated}); err != nil {
		d.t.Fatal(err)
	}
	return pane
}

func (d *daemon) has(pane api.PaneRecord) bool {
	_, origin, _ := api.ParseID(pane.ID)
	_, ok := bus.Get[api.PaneRecord](d.bus, origin, pane.ID)
	return ok
}

func (d *daemon) follows(peer *daemon) {
	d.t.Helper()
	eventually(d.t, d.Name()+" follows "+peer.Name(), func() bool { return d.Copies(peer.id()) && !d.Locate(peer.id()).Stale })
}

// linkEvents returns the machine.up and machine.down events of the daemon's own.
func (d *daemon) linkEvents() string {
	entries, err := d.bus.Read(d.bus.Epoch(), 0)
	if err != nil {
		d.t.Fatal(err)
	}
	var kinds []string
	for _, e := range entries {
		if e.Origin == d.id() && e.Kind == api.KindLink && e.Event.Kind != "" {
			kinds = append(kinds, e.Event.Kind)
		}
	}
	return strings.Join(kinds, " ")
}

// row returns what `workspace list` says of a device.
func (d *daemon) row(dnsLabel string) api.Machine {
	for _, m := range must(d, api.WorkspaceList, &api.Empty{}).Machines {
		if strings.HasPrefix(m.DNSName, dnsLabel+".") {
			return m
		}
	}
	return api.Machine{}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never: %s", what)
		}
	}
}

func wantError(t *testing.T, err error, code api.Code, part string) {
	t.Helper()
	if !api.Is(err, code) || !strings.Contains(err.Error()+" "+api.AsError(err).Next, part) {
		t.Fatalf("got %#v, want %s with %q", err, code, part)
	}
}
