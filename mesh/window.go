package mesh

import (
	"maps"
	"slices"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"tailscale.com/wgengine/netstack"
)

// Each packet that waits to be decrypted holds 64 KiB. From a near peer, a window as large as tsnet
// allows only lengthens that queue, until it fills the heap and the collector takes the receiver's time.
const (
	// leastWindow is what a connection starts with, and mostWindow is tsnet's own limit.
	leastWindow, mostWindow = tcp.DefaultReceiveBufferSize, 8 << 20
	// windowPerMilli of round trip leaves room for more than a tunnel carries.
	windowPerMilli = 512 << 10
)

// windowFor is the receive buffer that keeps the longest of some links full.
func windowFor(trips []time.Duration) int {
	if len(trips) == 0 {
		return mostWindow
	}
	return int(min(max(slices.Max(trips).Milliseconds()*windowPerMilli, leastWindow), mostWindow))
}

// NoteRoundTrip tells the node how far away a device is. Zero says that this is no longer known.
func (n *Node) NoteRoundTrip(device string, trip time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.trips[device] = trip; trip == 0 {
		delete(n.trips, device)
	}
	if n.server == nil {
		return
	}
	sizes := tcpip.TCPReceiveBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: leastWindow, Max: windowFor(slices.Collect(maps.Values(n.trips)))}
	// It fails only for sizes that are out of order.
	_ = n.server.Sys().Netstack.Get().(*netstack.Impl).SetTransportProtocolOption(tcp.ProtocolNumber, &sizes)
}
