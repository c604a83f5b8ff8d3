package mesh

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// tsnet's TCP has Reno, which halves its speed at every loss and regains it by one packet a round trip.
// With 1 % of loss and 160 ms that is 100 KB/s, whatever the link could carry. So bulk goes over several
// connections, the strands of a braid, of which a loss slows only one.
const (
	// strandMark and a strand come before the proof of each.
	strandMark = 0xfb
	// strandRun is how many bytes one strand carries before the next has its turn.
	strandRun = 8 << 10

	// Many strands take more than their share of a link that is full, so there is one for each
	// tripPerStrand of the round trip, and for each bytesPerStrand, up to maxStrands.
	tripPerStrand  = 2500 * time.Microsecond
	bytesPerStrand = 32 << 10
	maxStrands     = 64
)

// Strands returns how many connections should carry so many bytes on a link.
func Strands(bytes int64, roundTrip time.Duration) int {
	return int(max(min(bytes/bytesPerStrand, int64(roundTrip/tripPerStrand), maxStrands), 1))
}

// strand says where a connection belongs.
type strand struct {
	Braid        uint64
	Index, Count uint8
}

// braid is one stream over several connections. A byte's place in the stream says which of them
// carries it, so nothing is added. It takes one reader and one writer at a time.
type braid struct {
	strands       []net.Conn
	read, written int64
}

// DialBraid is Dial for one connection with several strands. It dials some to spare
// and takes the quickest, because a dial that loses a packet waits for a second.
func (n *Node) DialBraid(ctx context.Context, device string, strands int) (net.Conn, error) {
	b, id := &braid{strands: make([]net.Conn, strands)}, rand.Uint64()
	dialling, ctx := errgroup.WithContext(ctx)
	wanted, enough := context.WithCancel(ctx)
	defer enough()
	var connected atomic.Int32
	for range strands + strands/8 {
		dialling.Go(func() error {
			c, err := n.connect(wanted, device)
			if err != nil && int(connected.Load()) >= strands {
				return nil
			} else if err != nil {
				return err
			}
			i := int(connected.Add(1)) - 1
			if i >= strands {
				return c.Close()
			}
			if i == strands-1 {
				enough()
			}
			opening, _ := binary.Append([]byte{strandMark}, binary.BigEndian, strand{id, uint8(i), uint8(strands)}) // Its size is fixed.
			b.strands[i], err = n.introduce(ctx, c, opening)
			return err
		})
	}
	if err := dialling.Wait(); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// braidKey names a braid whose strands are still arriving.
type braidKey struct {
	device string
	braid  uint64
	count  uint8
}

// errStrandWaits says that a connection is now part of a braid which is not whole yet.
var errStrandWaits = errors.New("it waits for the other strands")

// gatherLocked adds an accepted connection to its braid, and returns that if it is whole.
func (n *Node) gatherLocked(device string, s strand, c net.Conn) (net.Conn, error) {
	key := braidKey{device, s.Braid, s.Count}
	b := n.braids[key]
	if s.Index >= s.Count || b != nil && b.strands[s.Index] != nil {
		return nil, errors.New("it has no place in its braid")
	}
	if b == nil {
		b = &braid{strands: make([]net.Conn, s.Count)}
		n.braids[key] = b
		time.AfterFunc(firstWordWithin, func() {
			n.mu.Lock()
			defer n.mu.Unlock()
			if n.braids[key] == b {
				delete(n.braids, key)
				b.Close()
			}
		})
	}
	b.strands[s.Index] = c
	if slices.Contains(b.strands, nil) {
		return nil, errStrandWaits
	}
	delete(n.braids, key)
	return b, nil
}

// at returns the strand that has a place of the stream, and as much of p as that carries from there.
func (b *braid) at(place int64, p []byte) (net.Conn, []byte) {
	return b.strands[place/strandRun%int64(len(b.strands))], p[:min(len(p), int(strandRun-place%strandRun))]
}

func (b *braid) Read(p []byte) (int, error) {
	c, p := b.at(b.read, p)
	n, err := c.Read(p)
	b.read += int64(n)
	return n, err
}

func (b *braid) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		c, part := b.at(b.written, p[written:])
		var n int
		n, err = c.Write(part)
		written += n
		b.written += int64(n)
	}
	return written, err
}

func (b *braid) each(do func(net.Conn) error) (err error) {
	for _, c := range b.strands {
		if c != nil {
			err = errors.Join(err, do(c))
		}
	}
	return err
}

func (b *braid) Close() error         { return b.each(net.Conn.Close) }
func (b *braid) LocalAddr() net.Addr  { return b.strands[0].LocalAddr() }
func (b *braid) RemoteAddr() net.Addr { return b.strands[0].RemoteAddr() }

func (b *braid) SetDeadline(t time.Time) error {
	return b.each(func(c net.Conn) error { return c.SetDeadline(t) })
}

func (b *braid) SetReadDeadline(t time.Time) error {
	return b.each(func(c net.Conn) error { return c.SetReadDeadline(t) })
}

func (b *braid) SetWriteDeadline(t time.Time) error {
	return b.each(func(c net.Conn) error { return c.SetWriteDeadline(t) })
}
