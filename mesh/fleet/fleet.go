// Package fleet owns what this daemon knows of other machines: which device of
// the tailnet each one is, what it is called and whether it can be reached. It
// copies their journals, forwards calls to them, and serves their calls.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
	"panemesh/internal/wake"
	"panemesh/mesh"
	"panemesh/mesh/token"
)

// Config is what a Fleet is made of.
type Config struct {
	Dir  datadir.Dir
	Bus  *bus.Bus
	Info func() api.MachineInfo
	// Copied keeps the machine off the tailnet, where it would take the place of its original.
	Copied bool
	// Serve gets the peers' requests, each with an api.Visitor in its context.
	Serve api.Caller
	// Page gets their requests for anything but a command, admitted or not. It must ask Admit.
	Page http.Handler
	Log  *slog.Logger
}

// settings are the user's choices, which outlast the daemon.
type settings struct {
	Enabled    bool        `json:"enabled"`
	Hostname   string      `json:"hostname,omitempty"`
	ControlURL string      `json:"controlUrl,omitempty"`
	Allowed    []api.Grant `json:"allowed,omitempty"`
	// Hosts are the ids of the user's own devices that have no rights here.
	Hosts []string `json:"hosts,omitempty"`
}

// Fleet is this machine's place among its peers. It implements api.Directory.
type Fleet struct {
	cfg      Config
	hostName string
	tokens   *token.Store
	stop     context.CancelFunc
	ctx      context.Context
	running  sync.WaitGroup
	serving  sync.WaitGroup
	// changing is held, before mu, through each change of the settings or the run.
	changing sync.Mutex

	attention attention

	mu       sync.Mutex
	settings settings
	// damaged says that the stored settings were unreadable and have not been replaced.
	damaged  bool
	run      *run // nil while this machine is off the tailnet
	machines map[string]*machine
	changed  wake.Signal
	// offerings are the ways back that other machines have open, and callbacks the calls on them, by id.
	offerings []*offering
	callbacks map[string]*callback
}

// Open reads what was remembered. It contacts nothing.
func Open(cfg Config) (*Fleet, error) {
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	// The host's name counts at the first start only, since a Mac changes it with the network.
	self := cfg.Bus.MachineID()
	recorded, _ := bus.Get[api.MachineRecord](cfg.Bus, self, self)
	f := &Fleet{cfg: cfg, hostName: cmp.Or(recorded.Value.Name, mesh.HostName()), callbacks: map[string]*callback{}}
	switch err := durable.Load(f.path("settings"), &f.settings); {
	case errors.Is(err, durable.ErrDamaged):
		cfg.Log.Error("the workspace's settings are lost, so this machine stays off the tailnet", "error", err)
		f.damaged = true
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	tokens, err := token.Open(f.path("tokens"), cfg.Log)
	if err != nil {
		return nil, err
	}
	f.tokens = tokens
	f.machines = f.loadMachines()
	f.ctx, f.stop = context.WithCancel(context.Background())
	if err := f.describeSelf(); err != nil {
		cfg.Log.Warn("recording this machine's name", "error", err)
	}
	return f, nil
}

func (f *Fleet) path(name string) string { return f.cfg.Dir.Join("mesh", name) }

// Start joins the tailnet if that was enabled, in the background. Config.Serve must be ready.
func (f *Fleet) Start() {
	f.changing.Lock()
	defer f.changing.Unlock()
	f.running.Go(f.keepRecords)
	if f.current().Enabled && !f.cfg.Copied {
		f.begin("")
	}
}

// lastCalls is how long peers' changes that are under way get to finish at Close.
const lastCalls = 5 * time.Second

// Close leaves the tailnet.
func (f *Fleet) Close() {
	f.mu.Lock()
	f.stop()
	f.mu.Unlock()
	f.running.Wait()
	f.changing.Lock()
	f.end()
	f.changing.Unlock()
	if err := f.saveMachines(f.remembered()); err != nil {
		f.cfg.Log.Warn("remembering the other machines", "error", err)
	}
	served := make(chan struct{})
	go func() {
		f.serving.Wait()
		close(served)
	}()
	wake.Within(context.Background(), lastCalls, served)
}

// Register adds the commands that concern machines.
func (f *Fleet) Register(h api.Handlers) {
	api.WorkspaceEnable.ServeStream(h, f.enable)
	api.WorkspaceDisable.Serve(h, f.disable)
	api.DaemonName.Serve(h, f.rename)
	api.WorkspaceList.Serve(h, f.list)
	api.WorkspaceForget.Serve(h, f.forget)
	api.WorkspaceAllow.Serve(h, f.allow)
	api.WorkspaceDeny.Serve(h, f.deny)
	api.WorkspaceHost.Serve(h, f.makeHost)
	api.PeerWayBack.ServeStream(h, f.offerCalls)
	api.PeerWayBackInput.ServeStream(h, f.sendInput)
	api.WorkspaceToken.Serve(h, f.issueToken)
	api.WorkspaceTokens.Serve(h, f.listTokens)
	api.WorkspaceRevoke.Serve(h, f.revoke)
	api.WebPair.Serve(h, f.newPairingCode)
	api.PeerHello.Serve(h, f.answerHello)
	api.PeerBeat.ServeStream(h, beat)
	api.PeerJournal.ServeStream(h, f.exportJournal)
}

// Name is this machine's name.
func (f *Fleet) Name() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.name()
}

func (f *Fleet) name() string { return cmp.Or(f.settings.Hostname, f.hostName) }

func (f *Fleet) current() settings {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.settings
}

// store makes new settings durable, then current. The caller holds changing.
func (f *Fleet) store(s settings) error {
	if err := durable.Save(f.path("settings"), s); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.settings, f.damaged = s, false
	f.changed.Fire()
	return nil
}

// Changed returns a channel that is closed when a machine may have come or gone.
func (f *Fleet) Changed() <-chan struct{} { return f.changed.Next() }

// await returns when a condition, which is tested under mu, holds or the time is up.
func (f *Fleet) await(ctx context.Context, until time.Time, holds func() bool) {
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	_ = wake.Until(ctx, f.Changed, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return holds()
	})
}

// view is the tailnet as last seen, and is empty while this machine is off it. The caller holds mu.
func (f *Fleet) view() mesh.View {
	if f.run == nil {
		return mesh.View{}
	}
	return f.run.view
}
