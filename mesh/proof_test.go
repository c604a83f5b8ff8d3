package mesh

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"tailscale.com/types/key"

	"panemesh/api"
	"panemesh/mesh/sandbox"
)

func TestAProofHoldsForOneSenderAndOneReceiver(t *testing.T) {
	a, b, c := key.NewNode(), key.NewNode(), key.NewNode()
	var sent bytes.Buffer
	if err := writeProof(&sent, []byte{askingMark}, a, b.Public()); err != nil {
		t.Fatal(err)
	}
	for name, try := range map[string]struct {
		reader key.NodePrivate
		from   key.NodePublic
		want   error
	}{
		"as it was meant":         {b, a.Public(), nil},
		"sent back to its maker":  {a, b.Public(), errNoProof},
		"passed on to a third":    {c, a.Public(), errNoProof},
		"shown by another device": {b, c.Public(), errNoProof},
	} {
		if err := readProof(bytes.NewReader(sent.Bytes()[1:]), try.reader, try.from); !errors.Is(err, try.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// plainDevice returns a device of the host's user that has no daemon, and what the host knows of it.
func plainDevice(t *testing.T, net *sandbox.Tailnet) (host *Node, phone *sandbox.Device, seen Device) {
	phone, err := net.StartDevice(t.Context(), filepath.Join(t.TempDir(), "phone"), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(phone.Close)
	host = join(t, net, "host", "")
	return host, phone, await(t, host, "saw the phone", func(v View) bool { return len(v.Peers) == 1 }).Peers[0]
}

func dialFrom(t *testing.T, phone *sandbox.Device, to *Node, port uint16) net.Conn {
	t.Helper()
	c, err := phone.Dial(t.Context(), "tcp", netip.AddrPortFrom(self(to).address(), port).String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	_ = c.SetDeadline(time.Now().Add(generously))
	return c
}

func wantDropped(t *testing.T, c net.Conn, send string) {
	t.Helper()
	_, _ = io.WriteString(c, send)
	if got, err := io.ReadAll(c); len(got) > 0 || os.IsTimeout(err) {
		t.Errorf("%q was answered with %q (%v)", send, got, err)
	}
}

func TestAProgramOnAPlainDeviceIsNoPeer(t *testing.T) {
	host, phone, seen := plainDevice(t, tailnet(t))
	if answer, _ := io.ReadAll(say(dialFrom(t, phone, host, apiPort), "hello\n")); string(answer) != forbidden+"\n" {
		t.Errorf("without a proof it got %q", answer)
	}

	// It listens where a daemon would, and answers the host's proof with that same proof.
	listener, err := phone.Listen(apiPort)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	heard := make(chan []byte, 1)
	go func() {
		defer close(heard)
		c, err := listener.Accept()
		if err != nil {
			return
		}
		defer c.Close()
		proof := make([]byte, 1+proofSize)
		_, _ = io.ReadFull(c, proof)
		proof[0] = tellingMark
		_, _ = c.Write(proof)
		rest, _ := io.ReadAll(c)
		heard <- append(proof, rest...)
	}()
	if _, err := host.Dial(t.Context(), seen.ID); !api.Is(err, api.CodeUnsupported) {
		t.Fatalf("the host took its own proof for the phone's: %v", err)
	}
	proof := <-heard
	if len(proof) != 1+proofSize {
		t.Errorf("the program was sent more than the proof: %q", proof)
	}
	wantDropped(t, dialFrom(t, phone, host, apiPort), string(proof)+"hello\n")

	gate := &transport{node: host, ctx: t.Context()}
	if gate.admits(udpAddr(seen.address())) {
		t.Error("its gossip is admitted")
	}
	if _, err := gate.member(netip.AddrPortFrom(seen.address(), gossipPort).String()); err == nil {
		t.Error("gossip may be sent to it")
	}
	wantDropped(t, dialFrom(t, phone, host, gossipPort), "hello\n")
}

func say(c net.Conn, text string) net.Conn {
	_, _ = io.WriteString(c, text)
	return c
}

func TestADeviceWithoutAProofHasABoundedShare(t *testing.T) {
	net := tailnet(t)
	host, phone, seen := plainDevice(t, net)
	for dialled, held := 0, 0; held < maxUnadmitted; dialled++ {
		if dialled > 10*maxUnadmitted {
			t.Fatalf("only %d connections were taken", held)
		}
		dialFrom(t, phone, host, apiPort)
		host.mu.Lock()
		held = host.unadmitted[seen.ID]
		host.mu.Unlock()
	}
	wantDropped(t, dialFrom(t, phone, host, apiPort), "hello\n")
	mustAnswer(t, join(t, net, "mine", ""), host, "hello")
}

func TestAPlainDeviceWithManyConnectionsCloses(t *testing.T) {
	host, phone, _ := plainDevice(t, tailnet(t))
	listener, err := host.server.Listen("tcp", ":9")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for range 600 {
		dialFrom(t, phone, host, 9)
	}
	closed := make(chan struct{})
	go func() {
		phone.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(generously):
		t.Fatal("Close hangs")
	}
}
