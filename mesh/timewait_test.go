package mesh

import (
	"context"
	"io"
	"testing"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"

	"panemesh/internal/pause"
	"panemesh/mesh/tcpstack"
)

func TestACallerMayUseAPortAgain(t *testing.T) {
	net := tailnet(t)
	caller, server := join(t, net, "caller", "other-user"), join(t, net, "server", "")
	greet(t, caller, server)
	from := tcpip.FullAddress{NIC: 1, Addr: tcpip.AddrFromSlice(self(caller).address().AsSlice()), Port: 5000}
	to := tcpip.FullAddress{NIC: 1, Addr: tcpip.AddrFromSlice(self(server).address().AsSlice()), Port: apiPort}
	ctx, cancel := context.WithTimeout(t.Context(), generously/2)
	defer cancel()
	for answered := 0; answered < 2; {
		c, err := gonet.DialTCPWithBind(ctx, tcpstack.Of(caller.server), from, to, ipv4.ProtocolNumber)
		if err != nil {
			// The port is the last connection's until its close has been acknowledged.
			if pause.For(ctx, timeWait/100) != nil {
				t.Fatalf("after %d connections: %v", answered, err)
			}
			continue
		}
		// The server refuses a stranger, and so is the first to close.
		_, _ = io.WriteString(c, "hello\n")
		if _, err := io.ReadAll(c); err != nil {
			t.Fatal(err)
		}
		c.Close()
		answered++
	}
}
