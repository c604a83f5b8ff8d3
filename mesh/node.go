// Package mesh owns this machine's node on the tailnet: its login, its list of
// peers, the gate that every connection and packet passes, and the gossip that
// hints at who is up. It is the only part of the daemon that knows Tailscale.
package mesh

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tailscale.com/client/local"
	"tailscale.com/envknob"
	"tailscale.com/ipn"
	"tailscale.com/logtail"
	"tailscale.com/tsnet"
	"tailscale.com/types/key"
	"tailscale.com/util/dnsname"

	"panemesh/api"
	"panemesh/internal/durable"
	"panemesh/internal/pause"
	"panemesh/internal/wake"
	"panemesh/mesh/tcpstack"
)

// Ports on the node's tailnet addresses. Neither exists on the host.
const (
	apiPort    = 7466
	gossipPort = 7467
)

const (
	retryStartEvery = 5 * time.Second
	// linger lets the last packets of closed connections leave. The TCP stack
	// dies with the node and has no flush, and a peer that misses them waits in vain.
	linger = 50 * time.Millisecond
)

// MemoryLimit is the soft limit, in bytes, that suits a process with a node. Without
// one, the tailnet's packet buffers take it to 500 MB during a large copy.
const MemoryLimit = 160 << 20

// Config describes a node.
type Config struct {
	// Dir holds the node's keys, which are its login.
	Dir      string
	Hostname string
	// ControlURL is empty for Tailscale's own.
	ControlURL string
	// AuthKey is used only if the node is not logged in.
	AuthKey string
	Allowed []api.Grant
	// Hosts are as for SetHosts.
	Hosts []string
	Log   *slog.Logger
}

// Node is a machine's presence on a tailnet. It is a net.Listener, whose
// connections are of type *Conn.
type Node struct {
	log      *slog.Logger
	stop     context.CancelFunc
	done     chan struct{}
	admitted chan net.Conn
	// server and client are set before anything that uses them starts.
	server *tsnet.Server
	client *local.Client
	// dialling counts the calls of Dial that are under way.
	dialling atomic.Int32

	mu      sync.Mutex
	view    View
	changed wake.Signal
	allowed []api.Grant
	hosts   []string
	knocked map[string]bool // by device id
	conns   map[*Conn]struct{}
	alive   map[string]bool      // by device id
	resets  map[string]time.Time // when each device's tunnel was last started afresh
	trips   map[string]time.Duration
	braids  map[braidKey]*braid
	// provenKeys has the last key that each device has proved, and unadmitted its count for maxUnadmitted.
	provenKeys map[string]key.NodePublic
	unadmitted map[string]int
}

// isolate keeps tsnet from doing what its user did not ask for. The switches are process-wide.
var isolate = sync.OnceFunc(func() {
	envknob.SetNoLogsNoSupport()
	logtail.Disable()
	// It would ask the local router to open a port to the internet.
	envknob.Setenv("TS_DISABLE_PORTMAPPER", "true")
	// It would log in with whatever the daemon happened to inherit.
	for _, name := range []string{"TS_AUTHKEY", "TS_AUTH_KEY", "TS_CLIENT_SECRET", "TS_CLIENT_ID", "TS_ID_TOKEN", "TS_AUDIENCE", "TSNET_FORCE_LOGIN"} {
		os.Unsetenv(name)
	}
})

// HostName returns the host's name in a form that suits a machine.
func HostName() string {
	host, _ := os.Hostname() // Without one, the fallback serves.
	return cmp.Or(dnsname.SanitizeLabel(firstLabel(host)), "machine")
}

// ControlSetting returns the one spelling of a control server's address, which for Tailscale's own is "".
func ControlSetting(url string) string {
	if url = strings.TrimRight(url, "/"); ipn.IsLoginServerSynonym(url) {
		return ""
	}
	return url
}

// Start returns at once. The node comes up behind it, and keeps trying.
func Start(cfg Config) *Node {
	isolate()
	ctx, stop := context.WithCancel(context.Background())
	n := &Node{
		log: cfg.Log, stop: stop, done: make(chan struct{}), admitted: make(chan net.Conn),
		conns: map[*Conn]struct{}{}, alive: map[string]bool{}, resets: map[string]time.Time{},
		trips: map[string]time.Duration{}, provenKeys: map[string]key.NodePublic{}, unadmitted: map[string]int{}, allowed: cfg.Allowed,
		hosts: cfg.Hosts, knocked: map[string]bool{}, braids: map[braidKey]*braid{},
	}
	go func() {
		defer close(n.done)
		for {
			err := n.run(ctx, cfg)
			if ctx.Err() != nil {
				return
			}
			n.log.Error("the tailnet node failed", "error", err)
			n.update(func() { n.view = View{Problem: err.Error()} })
			if pause.For(ctx, retryStartEvery) != nil {
				return
			}
		}
	}()
	return n
}

func (n *Node) run(ctx context.Context, cfg Config) error {
	var port uint16
	_ = durable.Load(filepath.Join(cfg.Dir, portFile), &port) // Zero picks a free one.
	server := &tsnet.Server{
		Dir:        cfg.Dir,
		Hostname:   cfg.Hostname,
		ControlURL: cmp.Or(cfg.ControlURL, ipn.DefaultControlURL),
		AuthKey:    cfg.AuthKey,
		Port:       port,
		Logf:       n.debugf,
		UserLogf:   n.debugf,
	}
	shared, err := server.LocalClient()
	if err != nil {
		return err
	}
	// tsnet's Close waits 5 s for a connection that was opened and never used, so these are ours to close.
	questions := &http.Transport{DialContext: shared.Dial}
	client := &local.Client{Dial: shared.Dial, Transport: questions, OmitAuth: true}
	defer func() {
		n.mu.Lock()
		open := slices.Collect(maps.Keys(n.conns))
		n.mu.Unlock()
		for _, c := range open {
			c.Close()
		}
		questions.CloseIdleConnections()
		time.Sleep(linger)
		tcpstack.AbortConnections(server)
		server.Close()
	}()
	if port := server.Sys().MagicSock.Get().LocalPort(); port != server.Port {
		if err := durable.Save(filepath.Join(cfg.Dir, portFile), port); err != nil {
			n.log.Warn("remembering the tunnel's port", "error", err)
		}
	}
	shortenTimeWait(server)
	n.update(func() { n.server, n.client = server, client })
	listener, err := server.Listen("tcp", fmt.Sprint(":", apiPort))
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer listener.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Go(func() { n.guard(ctx, listener, n.admitted, func(*Conn) bool { return true }) })
	running.Go(func() { n.keepGossiping(ctx) })
	return n.follow(ctx)
}

// portFile holds the UDP port of the tunnel. Peers go on sending to it for
// seconds after a restart, so taking it again makes the restart unnoticeable.
const portFile = "port"

func (n *Node) debugf(format string, args ...any) {
	if n.log.Enabled(context.Background(), slog.LevelDebug) {
		n.log.Debug(fmt.Sprintf(format, args...))
	}
}

// Accept returns the next connection to the API, whatever its Level: a request on it may bring a token.
func (n *Node) Accept() (net.Conn, error) {
	select {
	case c := <-n.admitted:
		return c, nil
	case <-n.done:
		return nil, net.ErrClosed
	}
}

// Addr implements net.Listener.
func (n *Node) Addr() net.Addr { return &net.TCPAddr{Port: apiPort} }

// Close leaves the tailnet. The login is kept.
func (n *Node) Close() error {
	n.stop()
	<-n.done
	return nil
}
