package mesh

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"tailscale.com/types/logger"

	"panemesh/internal/pause"
	"panemesh/internal/wake"
)

const (
	rejoinEvery = 5 * time.Second
	// rejoinAtOnce is small because one member tells of all that it knows.
	rejoinAtOnce = 2
	leaveWithin  = 100 * time.Millisecond
)

// keepGossiping runs memberlist for as long as the node has an address, and
// again when a new login gives it another.
func (n *Node) keepGossiping(ctx context.Context) {
	_ = wake.Until(ctx, n.Changed, func() bool {
		if v := n.View(); ctx.Err() == nil && v.State == Running && v.Self.address().IsValid() {
			if err := n.gossip(ctx, v.Self); err != nil {
				n.log.Warn("gossip could not start", "error", err)
			}
		}
		return false
	})
}

func (n *Node) gossip(ctx context.Context, self Device) error {
	t, err := n.openTransport(netip.AddrPortFrom(self.address(), gossipPort))
	if err != nil {
		return err
	}
	cfg := memberlist.DefaultLANConfig()
	cfg.Name, cfg.Transport, cfg.Events, cfg.Alive = self.ID, t, members{n}, members{n}
	cfg.Logger = logger.StdLogger(n.debugf)
	// Peers may be a continent and a relay away, and the tunnel's MTU is 1280.
	cfg.ProbeTimeout = time.Second
	cfg.TCPTimeout = 3 * time.Second
	cfg.UDPBufferSize = 1200
	// Each of these wakes an idle laptop, for what is only a hint.
	cfg.ProbeInterval = 10 * time.Second
	cfg.GossipInterval = 2 * time.Second
	cfg.PushPullInterval = 2 * time.Minute
	// Its compressor allocates more for each packet than the packet could save.
	cfg.EnableCompression = false
	list, err := memberlist.Create(cfg)
	if err != nil {
		return errors.Join(err, t.Shutdown())
	}
	var joining sync.WaitGroup
	defer func() {
		_ = list.Leave(leaveWithin) // The others find out by themselves.
		_ = list.Shutdown()
		joining.Wait()
		n.update(func() { clear(n.alive) })
	}()

	// memberlist never heals a long split by itself.
	for pause.For(ctx, rejoinEvery) == nil {
		if v := n.View(); v.Self.ID != self.ID || v.Self.address() != self.address() {
			return nil
		}
		missing := n.missingMembers()
		rand.Shuffle(len(missing), func(i, j int) { missing[i], missing[j] = missing[j], missing[i] })
		for _, addr := range missing[:min(len(missing), rejoinAtOnce)] {
			joining.Go(func() { _, _ = list.Join([]string{addr.String()}) }) // It is tried again in the next round.
		}
	}
	return nil
}

// missingMembers leaves out devices that never had a daemon, so as not to keep a phone awake.
func (n *Node) missingMembers() (missing []netip.AddrPort) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, d := range n.view.Peers {
		if d.gossips() && d.Online && !d.Alive {
			missing = append(missing, netip.AddrPortFrom(d.address(), gossipPort))
		}
	}
	return missing
}

// members hears what memberlist learns. A member's name is its device's id.
type members struct{ n *Node }

func (m members) NotifyJoin(member *memberlist.Node) {
	m.n.update(func() { m.n.alive[member.Name] = true })
}

func (m members) NotifyLeave(member *memberlist.Node) {
	m.n.update(func() { delete(m.n.alive, member.Name) })
}

func (members) NotifyUpdate(*memberlist.Node) {}

// NotifyAlive turns down hearsay about devices that this machine does not admit itself.
func (m members) NotifyAlive(member *memberlist.Node) error {
	v := m.n.View()
	ip, _ := netip.AddrFromSlice(member.Addr)
	if d, ok := v.peerAt(ip); member.Name == v.Self.ID || ok && d.ID == member.Name && d.gossips() {
		return nil
	}
	return fmt.Errorf("%s at %s is not admitted", member.Name, ip)
}

// transport carries memberlist over the tailnet, to and from full peers with proven keys only.
type transport struct {
	node     *Node
	self     netip.AddrPort
	socket   net.PacketConn
	listener net.Listener
	packets  chan *memberlist.Packet
	streams  chan net.Conn
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

func (n *Node) openTransport(self netip.AddrPort) (*transport, error) {
	socket, err := n.server.ListenPacket("udp", self.String())
	if err != nil {
		return nil, err
	}
	listener, err := n.server.Listen("tcp", fmt.Sprint(":", gossipPort))
	if err != nil {
		socket.Close()
		return nil, err
	}
	t := &transport{node: n, self: self, socket: socket, listener: listener, packets: make(chan *memberlist.Packet), streams: make(chan net.Conn)}
	t.ctx, t.stop = context.WithCancel(context.Background())
	t.running.Go(t.receive)
	t.running.Go(func() { n.guard(t.ctx, listener, t.streams, func(c *Conn) bool { return c.Proven && c.Level == Full }) })
	return t, nil
}

func (t *transport) receive() {
	buf := make([]byte, 2048)
	for {
		size, from, err := t.socket.ReadFrom(buf)
		if err != nil {
			return
		}
		packet := &memberlist.Packet{Buf: append([]byte(nil), buf[:size]...), From: from, Timestamp: time.Now()}
		if !t.admits(from) {
			continue
		}
		select {
		case t.packets <- packet:
		case <-t.ctx.Done():
		}
	}
}

func (t *transport) admits(from net.Addr) bool {
	sender, err := t.node.whoIs(t.ctx, from)
	if err != nil {
		return false
	}
	d, ok := t.node.View().Peer(sender.Device)
	return ok && d.gossips() && d.key == sender.key
}

// member parses an address that memberlist wants to reach, which a peer may have named.
func (t *transport) member(addr string) (netip.AddrPort, error) {
	to, err := netip.ParseAddrPort(addr)
	if err != nil {
		return to, err
	}
	if d, ok := t.node.View().peerAt(to.Addr()); !ok || !d.gossips() || to.Port() != gossipPort {
		return to, fmt.Errorf("%s is not admitted", addr)
	}
	return to, nil
}

func (t *transport) WriteTo(packet []byte, addr string) (time.Time, error) {
	to, err := t.member(addr)
	if err == nil {
		_, err = t.socket.WriteTo(packet, net.UDPAddrFromAddrPort(to))
	}
	if err != nil {
		// Only this form of error makes memberlist suspect the member.
		err = &net.OpError{Op: "write", Net: "udp", Err: err}
	}
	return time.Now(), err
}

func (t *transport) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	to, err := t.member(addr)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(t.ctx, timeout)
	defer cancel()
	c, err := t.node.dial(ctx, to)
	if err != nil {
		return nil, err
	}
	return t.node.introduce(ctx, c, nil)
}

func (t *transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.self.Addr().AsSlice(), gossipPort, nil
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *transport) StreamCh() <-chan net.Conn           { return t.streams }

func (t *transport) Shutdown() error {
	t.stop()
	err := errors.Join(t.socket.Close(), t.listener.Close())
	t.running.Wait()
	return err
}
