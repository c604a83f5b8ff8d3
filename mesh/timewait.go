package mesh

import (
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"tailscale.com/tsnet"
	"tailscale.com/wgengine/netstack"
)

// timeWait is how long the stack remembers a connection that this side has closed first. Meanwhile it ignores
// a caller who happens to pick the same port again, since tsnet has no listening socket to pass that to. So
// the usual minute would fail a call now and then; this ends before the caller's second try, after 1 s.
const timeWait = 750 * time.Millisecond

func shortenTimeWait(server *tsnet.Server) {
	option := tcpip.TCPTimeWaitTimeoutOption(timeWait)
	// It fails only for a protocol that the stack lacks.
	_ = server.Sys().Netstack.Get().(*netstack.Impl).SetTransportProtocolOption(tcp.ProtocolNumber, &option)
}
