package netns

import (
	"math/rand/v2"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Link is what every packet between two hosts meets, in each direction.
type Link struct {
	Delay time.Duration
	// Loss is the share of packets that are dropped, at random.
	Loss float64
	// Rate, unless it is zero, is the bytes a second that a host can send. A packet
	// that would have to wait for longer than Queue is dropped.
	Rate  int
	Queue time.Duration
}

// Host is a network namespace with loopback and one tun device, whose packets this process carries.
// It has no route but to the other hosts of its network.
type Host struct {
	Addr netip.Addr

	namespace, tun *os.File
	arriving       chan packet
	received       map[netip.Addr]*atomic.Int64
	lost           atomic.Int64
}

type packet struct {
	data []byte
	due  time.Time
}

const (
	mtu = 1500
	// inFlight bounds the packets on their way to one host, as a router's queue does.
	inFlight = 4096
)

// Network makes hosts that last until the test ends. It needs root, but no netem in the kernel.
func Network(t testing.TB, count int, link Link) []*Host {
	t.Helper()
	var hosts []*Host
	var running sync.WaitGroup
	closing := make(chan struct{})
	t.Cleanup(func() {
		close(closing)
		for _, h := range hosts {
			h.tun.Close()
			h.namespace.Close()
		}
		running.Wait()
	})
	byAddr := map[netip.Addr]*Host{}
	for n := range count {
		h := &Host{Addr: netip.AddrFrom4([4]byte{10, 77, 0, byte(n + 1)}), arriving: make(chan packet, inFlight), received: map[netip.Addr]*atomic.Int64{}}
		if err := h.create(); err != nil {
			Skip(t, "no network of namespaces can be made here: "+err.Error())
		}
		hosts, byAddr[h.Addr] = append(hosts, h), h
	}
	for _, h := range hosts {
		for addr := range byAddr {
			h.received[addr] = new(atomic.Int64)
		}
	}
	for _, h := range hosts {
		running.Go(func() { h.send(byAddr, link) })
		running.Go(func() { h.deliver(closing) })
	}
	return hosts
}

// send takes the host's packets until its device is closed.
func (h *Host) send(hosts map[netip.Addr]*Host, link Link) {
	const ipv4, headerSize = 4, 20
	// busyUntil is when the packets that are queued will have left.
	var busyUntil time.Time
	for {
		data := make([]byte, mtu)
		n, err := h.tun.Read(data)
		if err != nil {
			return
		}
		to := hosts[netip.AddrFrom4([4]byte(data[16:headerSize]))]
		if n < headerSize || data[0]>>4 != ipv4 || to == nil {
			continue
		}
		queued := max(time.Until(busyUntil), 0)
		if queued <= link.Queue && rand.Float64() >= link.Loss {
			if link.Rate > 0 {
				queued += time.Duration(n) * time.Second / time.Duration(link.Rate)
				busyUntil = time.Now().Add(queued)
			}
			select {
			case to.arriving <- packet{data[:n], time.Now().Add(queued + link.Delay)}:
				to.received[h.Addr].Add(int64(n))
				continue
			default:
			}
		}
		to.lost.Add(1)
	}
}

func (h *Host) deliver(closing <-chan struct{}) {
	for {
		select {
		case p := <-h.arriving:
			time.Sleep(time.Until(p.due))
			_, _ = h.tun.Write(p.data) // A packet that the host refuses is one more that is lost.
		case <-closing:
			return
		}
	}
}

// Received is how many bytes have been carried here straight from another host.
func (h *Host) Received(from *Host) int64 { return h.received[from.Addr].Load() }

// Lost is how many packets for this host were dropped.
func (h *Host) Lost() int64 { return h.lost.Load() }
