package mesh

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/mesh/sandbox"
	"panemesh/mesh/tcpstack"
)

const generously = time.Minute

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

func config(t *testing.T, net *sandbox.Tailnet, name, key string) Config {
	return Config{Dir: t.TempDir(), Hostname: name, ControlURL: net.ControlURL(), AuthKey: key, Log: slog.New(slog.DiscardHandler)}
}

// start runs a node that echoes what its admitted connections send, and answers the others with forbidden.
func start(t *testing.T, cfg Config) *Node {
	n := Start(cfg)
	t.Cleanup(func() { n.Close() })
	go func() {
		for {
			c, err := n.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				if c.(*Conn).Level == None {
					_, _ = bufio.NewReader(c).ReadString('\n')
					_, _ = io.WriteString(c, forbidden+"\n")
					return
				}
				_, _ = io.Copy(c, c)
			}()
		}
	}()
	return n
}

func join(t *testing.T, net *sandbox.Tailnet, name, identity string) *Node {
	n := start(t, config(t, net, name, net.AuthKey(identity)))
	await(t, n, "running", running)
	return n
}

func running(v View) bool { return v.State == Running }

func await(t *testing.T, n *Node, what string, holds func(View) bool) View {
	t.Helper()
	deadline := time.After(generously)
	for {
		changed, v := n.Changed(), n.View()
		if holds(v) {
			return v
		}
		select {
		case <-changed:
		case <-deadline:
			t.Fatalf("never %s: %+v", what, v)
		}
	}
}

func self(n *Node) Device {
	v := n.View()
	return v.Self
}

// greet returns a connection and the first line of the answer to "hello".
func greet(t *testing.T, from, to *Node) (net.Conn, string) {
	t.Helper()
	await(t, from, "saw its peer", func(v View) bool { _, ok := v.Peer(self(to).ID); return ok })
	await(t, to, "saw its peer", func(v View) bool { _, ok := v.Peer(self(from).ID); return ok })
	began := time.Now()
	ctx, cancel := context.WithTimeout(t.Context(), generously)
	defer cancel()
	c, err := from.Dial(ctx, self(to).ID)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	t.Logf("connected in %v", time.Since(began))
	_ = c.SetDeadline(time.Now().Add(generously))
	_, _ = io.WriteString(c, "hello\n")
	line, err := bufio.NewReader(c).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return c, strings.TrimSpace(line)
}

func mustAnswer(t *testing.T, from, to *Node, want string) net.Conn {
	t.Helper()
	c, got := greet(t, from, to)
	if got != want {
		t.Fatalf("%s answered %s with %q, want %q", self(to).Name, self(from).Name, got, want)
	}
	return c
}

const forbidden = "not admitted"

func TestAdmit(t *testing.T) {
	me, colleague := Identity{user: 1, login: "me@x"}, Identity{user: 2, login: "Pat@x"}
	myCI := Identity{user: 1, login: "me@x", tags: []string{"tag:ci", "tag:gpu"}}
	grant := func(who string, level Level) api.Grant { return api.Grant{Who: who, Access: string(level)} }
	for name, c := range map[string]struct {
		self, peer Identity
		allowed    []api.Grant
		want       Level
	}{
		"same user":                    {me, me, nil, Full},
		"another user":                 {me, colleague, nil, None},
		"a tagged node of mine":        {me, myCI, nil, None},
		"a tagged self, its maker":     {myCI, me, nil, None},
		"a tagged self, the same tags": {myCI, myCI, nil, None},
		"nobody logged in":             {Identity{}, Identity{}, nil, None},
		"a login in another case":      {me, colleague, []api.Grant{grant("pat@x", Read)}, Read},
		"a login is not its tagged":    {colleague, myCI, []api.Grant{grant("me@x", Full)}, None},
		"a login that looks a tag":     {me, Identity{user: 3, login: "tag:ci"}, []api.Grant{grant("tag:ci", Full)}, None},
		"the widest of two tags":       {me, myCI, []api.Grant{grant("tag:gpu", Full), grant("tag:ci", Read)}, Full},
		"a level from a newer release": {me, colleague, []api.Grant{grant("pat@x", "admin")}, None},
	} {
		if got := admit(c.self, c.peer, c.allowed); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestGate(t *testing.T) {
	net := tailnet(t)
	host, mine := join(t, net, "host", ""), join(t, net, "mine", "")
	guest, ci := join(t, net, "guest", "other-user"), join(t, net, "ci", "tag:ci")
	kept := mustAnswer(t, mine, host, "hello")
	mustAnswer(t, guest, host, forbidden)
	mustAnswer(t, ci, host, forbidden)
	mustAnswer(t, host, ci, forbidden)

	host.SetAllowed([]api.Grant{{Who: net.LoginName("other-user"), Access: "read"}})
	open := mustAnswer(t, guest, host, "hello")
	mustAnswer(t, ci, host, forbidden)

	host.SetAllowed(nil)
	if _, err := open.Read(make([]byte, 1)); err == nil || os.IsTimeout(err) {
		t.Fatalf("a denied connection stayed open: %v", err)
	}
	mustAnswer(t, guest, host, forbidden)
	_, _ = io.WriteString(kept, "x")
	if _, err := kept.Read(make([]byte, 1)); err != nil {
		t.Fatalf("a denial cut somebody else's connection: %v", err)
	}
}

func TestALoginThatTheStatusLacksIsAskedFor(t *testing.T) {
	net := tailnet(t)
	host, guest := join(t, net, "host", ""), join(t, net, "guest", "other-user")
	await(t, host, "saw the guest", func(v View) bool { return len(v.Peers) == 1 })
	status, err := host.client.Status(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	status.User = nil
	host.addMissingUsers(t.Context(), status)
	if d, _ := viewOf(status).Peer(self(guest).ID); d.Owner() != net.LoginName("other-user") {
		t.Errorf("the guest belongs to %q", d.Owner())
	}
}

func TestGossipIsForFullPeersOnly(t *testing.T) {
	net := tailnet(t)
	host, mine, guest := join(t, net, "host", ""), join(t, net, "mine", ""), join(t, net, "guest", "other-user")
	host.SetAllowed([]api.Grant{{Who: net.LoginName("other-user"), Access: "read"}})
	guest.SetAllowed([]api.Grant{{Who: net.LoginName(""), Access: "full"}})
	mustAnswer(t, guest, host, "hello")
	mustAnswer(t, mine, host, "hello")
	alive := func(v View, n *Node) bool { d, _ := v.Peer(self(n).ID); return d.Alive }
	await(t, mine, "heard of host", func(v View) bool { return alive(v, host) })
	await(t, host, "heard of mine", func(v View) bool { return alive(v, mine) })

	gossipAt := netip.AddrPortFrom(self(host).address(), gossipPort)
	gate := &transport{node: host, ctx: t.Context()}
	for n, want := range map[*Node]bool{mine: true, guest: false} {
		if got := gate.admits(udpAddr(self(n).address())); got != want {
			t.Errorf("a packet from %s: admitted = %v", self(n).Name, got)
		}
	}
	c, err := (&transport{node: guest, ctx: t.Context()}).DialTimeout(gossipAt.String(), generously)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(generously))
	wantDropped(t, c, "hello")
	if v := host.View(); alive(v, guest) {
		t.Error("a read peer became a member")
	}
}

func udpAddr(ip netip.Addr) net.Addr {
	return net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, gossipPort))
}

func TestLoginExpiryAndRestart(t *testing.T) {
	net := tailnet(t)
	peer, cfg := join(t, net, "peer", ""), config(t, net, "host", "")
	logIn := func() *Node {
		n := start(t, cfg)
		res, err := http.Get(await(t, n, "asked for a login", func(v View) bool { return v.LoginURL != "" }).LoginURL)
		if err != nil {
			t.Fatal(err)
		}
		res.Body.Close()
		await(t, n, "running", running)
		return n
	}
	host := logIn()
	mustAnswer(t, peer, host, "hello")

	host.Close()
	host = start(t, cfg)
	await(t, host, "running on its kept login", running)
	mustAnswer(t, peer, host, "hello")

	old := self(host)
	if err := net.ExpireKey("host"); err != nil {
		t.Fatal(err)
	}
	await(t, host, "noticed the expiry", func(v View) bool { return v.State == NeedsLogin })
	host.Close()
	host = logIn()
	renewed := await(t, peer, "heard of the new key", func(v View) bool { return v.Peers[0].key != old.key })
	if renewed.Peers[0].gossips() {
		t.Error("the old key's proof counts for the new one")
	}
	mustAnswer(t, host, peer, "hello")
	mustAnswer(t, peer, host, "hello")
}

func TestBadKeyIsReported(t *testing.T) {
	n := start(t, config(t, tailnet(t), "host", "made-up"))
	await(t, n, "reported the key", func(v View) bool { return strings.Contains(v.Rejected, "invalid key") })
}

func TestPartitionDropsBytesAndHeals(t *testing.T) {
	net := tailnet(t)
	a, b := join(t, net, "a", ""), join(t, net, "b", "")
	c := mustAnswer(t, a, b, "hello")
	net.Partition("b")
	for deadline := time.Now().Add(generously); ; {
		_ = c.SetDeadline(time.Now().Add(300 * time.Millisecond))
		_, _ = io.WriteString(c, "x")
		if _, err := c.Read(make([]byte, 1)); os.IsTimeout(err) {
			break
		} else if err != nil || time.Now().After(deadline) {
			t.Fatalf("want silence, got %v", err)
		}
	}
	net.Heal()
	mustAnswer(t, a, b, "hello")
}

func TestCloseWithMoreConnectionsThanTheStackCanReset(t *testing.T) {
	net := tailnet(t)
	laptop, devbox := Start(config(t, net, "laptop", net.AuthKey(""))), join(t, net, "devbox", "")
	await(t, laptop, "running", running)
	greet(t, laptop, devbox)
	for range 600 {
		if _, err := laptop.Dial(t.Context(), self(devbox).ID); err != nil {
			t.Fatal(err)
		}
	}
	closed := make(chan error, 1)
	go func() { closed <- laptop.Close() }()
	select {
	case <-closed:
	case <-time.After(generously):
		t.Fatal("Close hangs")
	}
}

// The tunnel's connections lose their address when they are reset.
func TestAConnectionThatIsResetBeforeOrAfterItsCheck(t *testing.T) {
	net := tailnet(t)
	laptop, devbox := join(t, net, "laptop", ""), join(t, net, "devbox", "")
	greet(t, laptop, devbox)
	listener, err := devbox.server.Listen("tcp", ":9")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if _, err := laptop.dial(t.Context(), netip.AddrPortFrom(self(devbox).address(), 9)); err != nil {
		t.Fatal(err)
	}
	raw, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	early := devbox.identify(t.Context(), raw)
	tcpstack.AbortConnections(laptop.server)
	_ = raw.SetDeadline(time.Now().Add(generously))
	if _, err := raw.Read(make([]byte, 1)); raw.RemoteAddr() != nil {
		t.Fatalf("the connection was not reset: %v", err)
	}
	if early == nil || early.RemoteAddr() == nil {
		t.Error("the admitted connection has no address")
	}
	if devbox.identify(t.Context(), raw) != nil {
		t.Error("a connection from nowhere was admitted")
	}
}
