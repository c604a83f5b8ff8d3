package mesh

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"tailscale.com/ipn"
	"tailscale.com/types/key"

	"panemesh/api"
)

// Any program on a device that runs the Tailscale app sends from that device's address, but cannot
// read its node key. A daemon is a node of its own. So a daemon opens each connection with a proof
// that it holds its key: a mark, the sealed statement in hex, and a line break, at which a daemon
// from before the proof answers with an HTTP error and does not wait for more.
//
// Neither HTTP nor a packed connection starts with one of these marks.
const (
	// askingMark wants the other side's proof in return.
	askingMark = 0xfc
	// tellingMark does not. It saves a round trip to a key that has been proven before.
	tellingMark = 0xfd

	proofLabel = "panemesh node proof 1\x00"
	// sealOverhead is the nonce and the authenticator of a NaCl box.
	sealOverhead = 24 + 16
	// proofSize leaves out the mark.
	proofSize = 2*(sealOverhead+len(proofLabel)+2*key.NodePublicRawLen) + 1
)

var errNoProof = errors.New("it gave no proof of its node key")

// statement says who proves to whom. Both sides derive the same key for the seal,
// so without this order a proof could be sent back to its maker.
func statement(from, to key.NodePublic) []byte {
	return to.AppendTo(from.AppendTo([]byte(proofLabel)))
}

// privateKey reads the node's key for each proof, because a login replaces it.
func (n *Node) privateKey() (key.NodePrivate, error) {
	var prefs struct {
		Config struct{ PrivateNodeKey key.NodePrivate }
	}
	profile, err := n.server.Store.ReadState(ipn.CurrentProfileStateKey)
	if err != nil {
		return key.NodePrivate{}, fmt.Errorf("finding this machine's login: %w", err)
	}
	stored, err := n.server.Store.ReadState(ipn.StateKey(profile))
	if err == nil {
		err = json.Unmarshal(stored, &prefs)
	}
	if err != nil || prefs.Config.PrivateNodeKey.IsZero() {
		return key.NodePrivate{}, errors.New("this machine's login has no node key")
	}
	return prefs.Config.PrivateNodeKey, nil
}

// writeProof is given what comes before the proof, which ends with its mark.
func writeProof(w io.Writer, opening []byte, own key.NodePrivate, to key.NodePublic) error {
	line := hex.AppendEncode(opening, own.SealTo(to, statement(own.Public(), to)))
	_, err := w.Write(append(line, '\n'))
	return err
}

// readProof reads and checks what follows a mark.
func readProof(r io.Reader, own key.NodePrivate, from key.NodePublic) error {
	line := make([]byte, proofSize)
	if _, err := io.ReadFull(r, line); err != nil {
		return err
	}
	sealed, err := hex.AppendDecode(nil, line[:proofSize-1])
	if err != nil {
		return errNoProof
	}
	opened, ok := own.OpenFrom(from, sealed)
	if !ok || !bytes.Equal(opened, statement(from, own.Public())) {
		return errNoProof
	}
	return nil
}

func readMark(r io.Reader) (byte, error) {
	var mark [1]byte
	_, err := io.ReadFull(r, mark[:])
	return mark[0], err
}

// introduce opens a connection that this node has dialled. It sends nothing but
// its own proof to a key that has not been proven. On failure it closes the connection.
func (n *Node) introduce(ctx context.Context, c net.Conn, opening []byte) (net.Conn, error) {
	// WhoIs is an HTTP request, and must not inherit the trace of the request that is dialling.
	bare, cancel := context.WithCancel(context.Background())
	defer cancel()
	stop := context.AfterFunc(ctx, func() {
		cancel()
		c.Close()
	})
	err := n.exchangeProofs(bare, c, opening)
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (n *Node) exchangeProofs(ctx context.Context, c net.Conn, opening []byte) error {
	peer, err := n.whoIs(ctx, c.RemoteAddr())
	if err != nil {
		return err
	}
	own, err := n.privateKey()
	if err != nil {
		return err
	}
	if n.hasProven(peer) {
		return writeProof(c, append(opening, tellingMark), own, peer.key)
	}
	if err := writeProof(c, append(opening, askingMark), own, peer.key); err != nil {
		return err
	}
	mark, err := readMark(c)
	if err != nil {
		return err
	}
	err = errNoProof
	if mark == tellingMark {
		err = readProof(c, own, peer.key)
	}
	if errors.Is(err, errNoProof) {
		return api.Errorf(api.CodeUnsupported, "%v, so it is an older release or no runpane daemon", err).
			WithNext("upgrade runpane on %s", peer.Name)
	}
	if err == nil {
		n.noteProof(peer)
	}
	return err
}

// firstWordWithin is as long as a browser keeps a connection that it has opened ahead of need.
const firstWordWithin = time.Minute

// hear takes the proof with which an accepted connection may open, and answers it if it asks. It returns
// the rest of the connection. A browser or a script gives no proof, which is no error; a false one is.
func (n *Node) hear(raw net.Conn, peer *Conn) (rest net.Conn, proven bool, err error) {
	_ = raw.SetDeadline(time.Now().Add(firstWordWithin))
	defer func() { _ = raw.SetDeadline(time.Time{}) }()
	mark, err := readMark(raw)
	if err == nil && mark == strandMark {
		peer.strand = new(strand)
		if err = binary.Read(raw, binary.BigEndian, peer.strand); err == nil {
			mark, err = readMark(raw)
		}
	}
	if err != nil {
		return nil, false, err
	}
	if mark != askingMark && mark != tellingMark {
		return &resumedConn{Conn: raw, reader: io.MultiReader(bytes.NewReader([]byte{mark}), raw)}, false, nil
	}
	own, err := n.privateKey()
	if err != nil {
		return nil, false, err
	}
	if err := readProof(raw, own, peer.key); err != nil {
		return nil, false, err
	}
	n.noteProof(peer)
	if mark == askingMark {
		err = writeProof(raw, []byte{tellingMark}, own, peer.key)
	}
	return raw, true, err
}

// resumedConn gives back a byte that was read too early.
type resumedConn struct {
	net.Conn
	reader io.Reader
}

func (c *resumedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// hasProven reports whether a device has ever proved the key that it has now.
func (n *Node) hasProven(peer *Conn) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.provenKeys[peer.Device] == peer.key
}

func (n *Node) noteProof(peer *Conn) {
	if !n.hasProven(peer) {
		n.update(func() { n.provenKeys[peer.Device] = peer.key })
	}
}
