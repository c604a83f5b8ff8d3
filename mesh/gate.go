package mesh

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"tailscale.com/tailcfg"
	"tailscale.com/types/key"

	"panemesh/api"
	"panemesh/internal/wake"
)

// Level is what this machine grants a device.
type Level string

// The levels, as the allow-list and `workspace list` spell them.
const (
	None Level = "none"
	Read Level = "read"
	Full Level = "full"
)

// Identity is who the tailnet says that a device belongs to.
type Identity struct {
	user  tailcfg.UserID
	login string
	tags  []string
}

// Owner returns the login name, or the tags of a tagged device.
func (i Identity) Owner() string {
	if len(i.tags) > 0 {
		return strings.Join(i.tags, ",")
	}
	return i.login
}

// sameUser is false for a tagged device, which keeps a user id that means nothing.
func (i Identity) sameUser(other Identity) bool {
	return i.user != 0 && i.user == other.user && len(i.tags) == 0 && len(other.tags) == 0
}

// admit decides what self grants peer. Of several entries the widest counts.
func admit(self, peer Identity, allowed []api.Grant) Level {
	if self.sameUser(peer) {
		return Full
	}
	level := None
	for _, grant := range allowed {
		byLogin := len(peer.tags) == 0 && !strings.HasPrefix(grant.Who, "tag:") && strings.EqualFold(grant.Who, peer.login)
		byTag := slices.ContainsFunc(peer.tags, func(tag string) bool { return strings.EqualFold(tag, grant.Who) })
		switch {
		case !byLogin && !byTag:
		case Level(grant.Access) == Full:
			return Full
		case Level(grant.Access) == Read:
			level = Read
		}
	}
	return level
}

// Conn is a connection from a device of the tailnet. It is closed when its level changes.
type Conn struct {
	net.Conn
	// Device is the id of the device at the other end, and Name its name on the tailnet.
	Device, Name string
	Identity
	// Level is None for a caller that only a token can admit.
	Level Level
	// Proven says that the caller has proved that it holds the device's key, and so is a daemon.
	Proven bool

	key  key.NodePublic
	node *Node
	from net.Addr
	// strand is nil for a connection that stands alone.
	strand *strand
	// counted is guarded by node.mu; see enter.
	counted bool
}

// RemoteAddr implements net.Conn. Unlike the tunnel's own, it is not nil after a reset.
func (c *Conn) RemoteAddr() net.Addr { return c.from }

// Close implements net.Conn.
func (c *Conn) Close() error {
	c.node.mu.Lock()
	delete(c.node.conns, c)
	c.node.leaveLocked(c)
	c.node.mu.Unlock()
	return c.Conn.Close()
}

// whoIs asks the tailnet who is at an address. Its answer has no connection and no level yet.
func (n *Node) whoIs(ctx context.Context, from net.Addr) (*Conn, error) {
	if from == nil {
		return nil, errors.New("it has reset the connection")
	}
	addr, err := netip.ParseAddrPort(from.String())
	if err != nil {
		return nil, err
	}
	who, err := n.client.WhoIsProto(ctx, from.Network(), addr.String())
	if err != nil {
		return nil, err
	}
	if who.Node == nil || who.UserProfile == nil || who.Node.Expired || who.Node.Key.IsZero() {
		return nil, errors.New("it is not logged in")
	}
	return &Conn{
		Device:   string(who.Node.StableID),
		Name:     firstLabel(who.Node.Name),
		Identity: Identity{who.Node.User, who.UserProfile.LoginName, who.Node.Tags},
		key:      who.Node.Key,
		node:     n,
		from:     from,
	}, nil
}

// levelLocked is what this node grants a caller. Being on a device of this
// node's user counts for nothing without the proof.
func (n *Node) levelLocked(caller *Conn) Level {
	identity := caller.Identity
	if device, ok := n.view.Peer(caller.Device); ok {
		identity = device.Identity
	}
	mine, level := n.standingLocked(caller.Device, identity)
	if mine && !caller.Proven {
		return None
	}
	return level
}

// maxUnadmitted bounds the connections of one device that is not known to be an admitted daemon.
const maxUnadmitted = 256

// enter counts a connection against that bound until it is closed. It reports false if there is no room.
func (n *Node) enter(c *Conn) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if d, ok := n.view.Peer(c.Device); ok && d.Level != None && d.proven {
		return true
	}
	if n.unadmitted[c.Device] >= maxUnadmitted {
		return false
	}
	n.unadmitted[c.Device]++
	c.counted = true
	return true
}

// leaveLocked gives back the room that enter took.
func (n *Node) leaveLocked(c *Conn) {
	if !c.counted {
		return
	}
	c.counted = false
	n.unadmitted[c.Device]--
}

// identify returns a connection with its device, or nil if it has none or that has too many.
func (n *Node) identify(ctx context.Context, raw net.Conn) *Conn {
	c, err := n.whoIs(ctx, raw.RemoteAddr())
	if err != nil {
		n.log.Debug("refused an unknown device", "from", raw.RemoteAddr(), "error", err)
		return nil
	}
	c.Conn = raw
	if !n.enter(c) {
		return nil
	}
	return c
}

// check waits for the caller's first word, and gives the connection its level.
func (n *Node) check(ctx context.Context, c *Conn) error {
	raw := c.Conn
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	rest, proven, err := n.hear(raw, c)
	if err != nil {
		return err
	}
	// Deciding and recording under one lock leaves a denial no connection to miss.
	n.mu.Lock()
	defer n.mu.Unlock()
	c.Proven = proven
	c.Level = n.levelLocked(c)
	if c.Level != None {
		n.leaveLocked(c)
	}
	if c.strand != nil {
		if !proven || c.Level == None {
			return errors.New("only an admitted daemon may open a braid")
		}
		if rest, err = n.gatherLocked(c.Device, *c.strand, rest); err != nil {
			return err
		}
	}
	c.Conn = packedIfAsked(rest)
	n.conns[c] = struct{}{}
	return nil
}

// guard checks the listener's connections and passes on those that are wanted. It
// returns when the listener is closed and ctx has ended.
func (n *Node) guard(ctx context.Context, listener net.Listener, passed chan<- net.Conn, wanted func(*Conn) bool) {
	var checking sync.WaitGroup
	defer checking.Wait()
	for {
		raw, err := listener.Accept()
		if err != nil {
			return
		}
		// A peer can be quicker than our own first look at the tailnet, which says who we are.
		_ = wake.Until(ctx, n.Changed, func() bool { return n.View().Self.ID != "" })
		c := n.identify(ctx, raw)
		if c == nil {
			raw.Close()
			continue
		}
		checking.Go(func() {
			err := n.check(ctx, c)
			if errors.Is(err, errStrandWaits) {
				return
			}
			if c.Proven && c.Level == None {
				n.noteKnock(c)
			}
			if err != nil || !wanted(c) {
				n.log.Debug("dropped a connection", "name", c.Name, "owner", c.Owner(), "error", err)
				c.Close()
				return
			}
			select {
			case passed <- c:
			case <-ctx.Done():
				c.Close()
			}
		})
	}
}

// SetAllowed replaces the allow-list, and cuts the connections that it affects.
func (n *Node) SetAllowed(allowed []api.Grant) {
	n.update(func() { n.allowed = allowed })
}

// outdated returns the connections whose device no longer has the level that it came with.
func (n *Node) outdated() (cut []*Conn) {
	for c := range n.conns {
		if n.levelLocked(c) != c.Level {
			cut = append(cut, c)
		}
	}
	return cut
}
