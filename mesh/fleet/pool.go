package fleet

import (
	"context"
	"net"
	"sync"
	"time"

	"panemesh/api"
	"panemesh/api/wire"
	"panemesh/mesh"
)

// farTrip is the round trip from which the link, and not the machines, is what a command waits for.
const farTrip = 10 * time.Millisecond

// pool holds the connections to one device. To a far one it keeps a connection
// in reserve, so that a command costs one round trip, and has them compress.
type pool struct {
	client *wire.Client
	// life ends with the link, and running waits for what it started.
	life    context.Context
	running *sync.WaitGroup
	node    *mesh.Node
	device  string

	mu sync.Mutex
	// open counts connections, and busy the calls that have one.
	open, busy int
	reserving  bool
	// These two are of the time since the link last broke, as the machine may have moved.
	quickest time.Duration
	run      string
}

func newPool(ctx context.Context, r *run, device string) *pool {
	p := &pool{life: ctx, running: &r.running, node: r.node, device: device}
	p.client = wire.NewClient(p.dial, patience)
	return p
}

// datedConn knows when it was made.
type datedConn struct {
	net.Conn
	made   time.Time
	closed func()
}

func (c *datedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

// connect dials for no longer than the link lasts. More than one strand make a braid.
func (p *pool) connect(ctx context.Context, strands int) (c net.Conn, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	if strands > 1 {
		c, err = p.node.DialBraid(ctx, p.device, strands)
	} else {
		c, err = p.node.Dial(ctx, p.device)
	}
	if err != nil && ctx.Err() != nil {
		return nil, errNoAnswer
	}
	return c, err
}

func (p *pool) dial(ctx context.Context) (net.Conn, error) {
	began := time.Now()
	c, err := p.connect(ctx, 1)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open++
	p.took(time.Since(began))
	if p.far() {
		c = mesh.Packed(c)
	}
	return &datedConn{c, time.Now().Round(0), sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.open--
	})}, nil
}

// dialBraid makes a connection for one call.
func (p *pool) dialBraid(ctx context.Context, strands int) (net.Conn, error) {
	c, err := p.connect(ctx, strands)
	if err != nil {
		return nil, err
	}
	return mesh.Packed(c), nil
}

// took notes something that needed at least a round trip. The caller holds mu.
func (p *pool) took(d time.Duration) {
	if p.quickest == 0 || d < p.quickest {
		p.quickest = d
		p.node.NoteRoundTrip(p.device, d)
	}
}

func (p *pool) far() bool { return p.quickest >= farTrip }

// peerRun names the run of the daemon that last answered a hello, unless the link has broken since.
func (p *pool) peerRun() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run
}

// pulse listens to the whole tunnel. Only a daemon that was answering when the call began has one: packets
// from its next run say nothing of the old connection, nor do those of a device that our dials never reach.
func (p *pool) pulse() wire.Pulse {
	run, seen := p.peerRun(), uint64(0)
	return func() bool {
		before := seen
		seen = p.node.Received(p.device)
		return seen != before && seen != 0 && run != "" && run == p.peerRun()
	}
}

// Call implements api.Caller.
func (p *pool) Call(ctx context.Context, cmd *api.Command, req api.Request, res api.Result, s api.IO) error {
	p.mu.Lock()
	strands := mesh.Strands(api.BulkOf(ctx), p.quickest)
	isFar := p.far()
	p.mu.Unlock()
	if isFar && strands > 1 {
		wide := wire.NewClient(func(ctx context.Context) (net.Conn, error) { return p.dialBraid(ctx, strands) }, patience)
		defer wide.CloseIdle()
		return wide.Call(wire.WithPulse(ctx, p.pulse()), cmd, req, res, s)
	}
	var sent time.Time
	isHello := cmd == api.PeerHello.Command
	err := p.client.Call(wire.WithTrace(wire.WithPulse(ctx, p.pulse()), func(net.Conn) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if sent.IsZero() {
			p.busy++
		}
		if sent = time.Now(); !isHello {
			p.reserve()
		}
	}), cmd, req, res, s)

	p.mu.Lock()
	defer p.mu.Unlock()
	if !sent.IsZero() {
		p.busy--
	}
	if err == nil {
		p.took(time.Since(sent))
		if hello, ok := res.(*api.Hello); ok {
			p.run = hello.Run
		}
	}
	return err
}

// reserve opens another connection when the last has been taken, by saying
// hello, since a server closes one that never asks anything. The caller holds mu.
func (p *pool) reserve() {
	if p.reserving || p.open > p.busy || !p.far() || p.life.Err() != nil {
		return
	}
	p.reserving = true
	p.running.Go(func() {
		_, _ = api.PeerHello.Call(p.life, p, new(api.HelloRequest)) // Without it the next command dials.
		p.mu.Lock()
		defer p.mu.Unlock()
		p.reserving = false
	})
}

// CloseIdle drops the connections that no call is using, and what was learnt over them.
func (p *pool) CloseIdle() {
	p.mu.Lock()
	p.quickest = 0
	p.run = ""
	p.node.NoteRoundTrip(p.device, 0)
	p.mu.Unlock()
	p.client.CloseIdle()
}
