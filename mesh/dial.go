package mesh

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"tailscale.com/wgengine/netstack"

	"panemesh/internal/pause"
)

// firstLook is how long a dial runs before the tunnel under it is doubted.
const firstLook = 300 * time.Millisecond

// latestLook still leaves some dials in the background the time to act on their doubt.
const latestLook = 2500 * time.Millisecond

type backgroundKey struct{}

// InBackground marks dials that nobody waits for. The more of them there are at once, the longer each is given:
// many tunnels seldom break alone, and starting them all afresh only adds to the load that makes them slow.
func InBackground(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// Dial connects to the daemon on a device, and fails if what answers there cannot prove that it is one. ctx must bound it.
//
// WireGuard waits 5 s before it repeats a handshake that was lost, or that
// crossed the peer's own, and 15 s before it doubts a session. That is longer
// than a command may take, so a dial that is getting nowhere starts the tunnel afresh.
func (n *Node) Dial(ctx context.Context, device string) (net.Conn, error) {
	c, err := n.connect(ctx, device)
	if err != nil {
		return nil, err
	}
	return n.introduce(ctx, c, nil)
}

// connect is Dial without the proof.
func (n *Node) connect(ctx context.Context, device string) (net.Conn, error) {
	n.dialling.Add(1)
	defer n.dialling.Add(-1)
	for wait := firstLook; ; wait *= 2 {
		if ctx.Value(backgroundKey{}) != nil {
			wait = max(wait, min(firstLook*time.Duration(n.dialling.Load()), latestLook))
		}
		d, ok := n.View().Peer(device)
		if !ok {
			return nil, errors.New("it is not on the tailnet")
		}
		c, stalled, err := n.attempt(ctx, d, wait+rand.N(wait/2))
		if !stalled {
			return c, err
		}
		n.resetTunnel(d)
	}
}

// attempt dials, and gives up early if the tunnel shows no sign of life.
func (n *Node) attempt(ctx context.Context, d Device, wait time.Duration) (c net.Conn, stalled bool, err error) {
	attempt, abandon := context.WithCancel(ctx)
	defer abandon()
	_, before := n.tunnel(d)
	var watching sync.WaitGroup
	watching.Go(func() {
		for waited := wait; pause.For(attempt, wait) == nil; waited += wait {
			// A working session gets longer, in case it is merely slow.
			if established, received := n.tunnel(d); !established || received == before && waited > time.Second {
				stalled = true
				abandon()
			}
		}
	})
	c, err = n.dial(attempt, netip.AddrPortFrom(d.address(), apiPort))
	abandon()
	watching.Wait()
	return c, stalled && err != nil && ctx.Err() == nil, err
}

func (n *Node) tunnel(d Device) (established bool, received uint64) {
	peer, ok := n.server.Sys().Engine.Get().PeerByKey(d.key)
	if !ok {
		return false, 0
	}
	return !peer.LastHandshake().IsZero(), peer.RxBytes()
}

// Received counts the bytes that have come from a device, on any connection or none. It starts again with the tunnel.
func (n *Node) Received(device string) uint64 {
	d, ok := n.View().Peer(device)
	if !ok {
		return 0
	}
	_, received := n.tunnel(d)
	return received
}

// resetTunnel spares a handshake that another dial has only just begun.
func (n *Node) resetTunnel(d Device) {
	n.mu.Lock()
	due := time.Since(n.resets[d.ID]) >= firstLook
	if due {
		n.resets[d.ID] = time.Now()
	}
	n.mu.Unlock()
	if due {
		n.server.Sys().Engine.Get().ResetDevicePeer(d.key)
	}
}

// dial goes straight to the node's own TCP stack. tsnet's Dial would try the
// host's network for an address that has just left the tailnet.
func (n *Node) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	v := n.View()
	i := slices.IndexFunc(v.Self.IPs, func(ip netip.Addr) bool { return ip.Is4() == to.Addr().Is4() })
	if i < 0 {
		return nil, fmt.Errorf("this machine has no tailnet address from which to reach %s", to.Addr())
	}
	c, err := n.server.Sys().Netstack.Get().(*netstack.Impl).DialContextTCPWithBind(ctx, v.Self.IPs[i], to)
	var refused *net.OpError
	switch {
	case err == nil:
		return c, nil
	case ctx.Err() == nil && errors.As(err, &refused) && refused.Err.Error() == "connection was refused":
		return nil, ErrNoDaemon
	}
	return nil, err
}

// ErrNoDaemon says that a device is up, but that nothing listens where a daemon would.
var ErrNoDaemon = errors.New("no runpane daemon is listening there")
