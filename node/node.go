// Package node assembles a daemon out of the other packages, serves its socket,
// and routes each command to the machine where it belongs.
package node

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"panemesh/api"
	"panemesh/api/wire/server"
	"panemesh/bus"
	"panemesh/bus/audit"
	"panemesh/bus/ops"
	"panemesh/bus/outbox"
	"panemesh/exec"
	"panemesh/fsproxy"
	"panemesh/handoff/standby"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
	"panemesh/internal/reserve"
	"panemesh/mesh/fleet"
	"panemesh/node/config"
	"panemesh/pane"
	"panemesh/pane/pr"
	"panemesh/pane/roster"
	"panemesh/term/keeper"
)

// Node is a daemon.
type Node struct {
	dir   datadir.Dir
	claim datadir.Claim
	// program is the path of runpaned.
	program   string
	log       *slog.Logger
	startedAt time.Time

	bus     *bus.Bus
	ops     *ops.Store
	outbox  *outbox.Outbox
	audit   *audit.Log
	reserve *reserve.Reserve
	login   *exec.Login
	keeper  *keeper.Client
	fleet   *fleet.Fleet
	roster  *roster.Roster
	panes   *pane.Service
	pulls   *pr.Service
	files   *fsproxy.Service
	standby *standby.Service

	handlers api.Handlers
	// chores run from the start until stopping ends.
	chores    []func(context.Context)
	keeperPID atomic.Int64
	// releaseKeeper lets the keeper end without another being started.
	releaseKeeper context.CancelFunc

	// stopping ends when the daemon is told to stop, which ends every read and wait.
	// halted ends a little later, and cuts short the changes that are still going on.
	stopping, halted context.Context
	stop             context.CancelFunc
	// serving is held for reading by each request that is being served here.
	serving sync.RWMutex
}

// finishTime is how long a stopping daemon gives changes to finish.
const finishTime = 2 * time.Second

// Run is the daemon of a data directory. It returns when ctx ends or it is told to stop.
func Run(ctx context.Context, dir datadir.Dir, program string, log *slog.Logger) error {
	claim, err := dir.Claim(datadir.Daemon)
	if err != nil {
		return err
	}
	defer claim.Release()

	n := &Node{dir: dir, claim: claim, program: program, log: log, startedAt: time.Now().UTC(), handlers: api.Handlers{}}
	var halt context.CancelFunc
	n.halted, halt = context.WithCancel(context.WithoutCancel(ctx))
	defer halt()
	var stopNow context.CancelFunc
	n.stopping, stopNow = context.WithCancel(context.WithoutCancel(ctx))
	defer stopNow()
	// Until the daemon serves, no lease can be ended.
	var isUp atomic.Bool
	n.stop = sync.OnceFunc(func() {
		if isUp.Load() {
			n.standby.EndLeases(n.stopping)
		}
		stopNow()
	})
	defer context.AfterFunc(ctx, n.stop)()

	// Broken settings fail the commands that need them, and must not lock the user out of running terminals.
	retention, err := config.Retention(dir)
	if err != nil {
		log.Warn("no event expires until the daemon starts with settings that load", "error", err)
	}
	if err := durable.Stage(dir).Recover(); err != nil {
		return err
	}
	if n.bus, err = bus.Open(bus.Options{Dir: dir, Retention: retention, Log: log}); err != nil {
		return err
	}
	defer n.bus.Close()
	if err := n.wire(); err != nil {
		return err
	}
	defer n.audit.Close()
	defer n.keeper.Close()

	var chores sync.WaitGroup
	n.takeOver(&chores)
	defer n.panes.Close()
	defer chores.Wait()
	defer n.stop()
	listener, err := dir.Listen(datadir.Daemon)
	if err != nil {
		return err
	}
	bound, _ := os.Stat(dir.Socket(datadir.Daemon))
	n.fleet.Start()
	defer n.fleet.Close()
	for _, chore := range n.chores {
		chores.Go(func() { chore(n.stopping) })
	}
	isUp.Store(true)
	log.Info("the daemon is up", "version", api.Version, "machine", n.fleet.Name(), "id", n.bus.MachineID())
	defer log.Info("the daemon has stopped")
	return n.serve(listener, bound, halt)
}

// serve answers on the socket, whose file is bound, until the daemon stops.
func (n *Node) serve(listener net.Listener, bound os.FileInfo, halt context.CancelFunc) error {
	socket := &http.Server{Handler: server.Handler(n), ConnState: server.NewIdlers().Note, ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelWarn)}
	served := make(chan error, 1)
	go func() {
		served <- socket.Serve(listener)
		n.stop()
	}()
	<-n.stopping.Done()
	// A socket that is left behind tells a running `watch` that the daemon died and should be started again.
	// In a data directory that was made anew, it is another daemon's.
	path := n.dir.Socket(datadir.Daemon)
	if now, err := os.Stat(path); err == nil && os.SameFile(now, bound) {
		os.Remove(path)
	}

	defer time.AfterFunc(finishTime, halt).Stop()
	ctx, cancel := context.WithTimeout(context.Background(), 2*finishTime)
	defer cancel()
	_ = socket.Shutdown(ctx) // What is still open then is closed.
	socket.Close()
	// The peers' requests are not the server's.
	n.serving.Lock()
	defer n.serving.Unlock()
	if err := <-served; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
