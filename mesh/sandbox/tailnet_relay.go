package sandbox

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"

	"tailscale.com/derp/derpserver"
	"tailscale.com/net/stun"
	"tailscale.com/tailcfg"
	"tailscale.com/types/key"
	"tailscale.com/types/logger"
)

// relay is a DERP server, through which nodes meet, and a STUN server, from
// which they learn the address that gives them a direct path.
type relay struct {
	derp    *derpserver.Server
	https   *httptest.Server
	stun    *net.UDPConn
	running sync.WaitGroup
}

func startRelay(at netip.AddrPort, logf logger.Logf) (*relay, error) {
	socket, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(at))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp4", at.String())
	if err != nil {
		socket.Close()
		return nil, err
	}
	r := &relay{derp: derpserver.New(key.NewNode(), logf), stun: socket}
	r.https = &httptest.Server{Listener: listener, Config: &http.Server{Handler: derpserver.Handler(r.derp), ErrorLog: logger.StdLogger(logf)}}
	r.https.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){}
	r.https.StartTLS()
	r.running.Go(r.answerSTUN)
	return r, nil
}

func (r *relay) answerSTUN() {
	packet := make([]byte, 1500)
	for {
		n, from, err := r.stun.ReadFromUDPAddrPort(packet)
		if err != nil {
			return
		}
		if id, err := stun.ParseBindingRequest(packet[:n]); err == nil {
			_, _ = r.stun.WriteToUDPAddrPort(stun.Response(id, from), from) // The node asks again.
		}
	}
}

func (r *relay) derpMap() *tailcfg.DERPMap {
	host := r.stun.LocalAddr().(*net.UDPAddr).IP.String()
	return &tailcfg.DERPMap{OmitDefaultRegions: true, Regions: map[int]*tailcfg.DERPRegion{1: {
		RegionID:   1,
		RegionCode: "sandbox",
		Nodes: []*tailcfg.DERPNode{{
			Name:             "sandbox",
			RegionID:         1,
			HostName:         host,
			IPv4:             host,
			IPv6:             "none",
			DERPPort:         r.https.Listener.Addr().(*net.TCPAddr).Port,
			STUNPort:         r.stun.LocalAddr().(*net.UDPAddr).Port,
			STUNTestIP:       host,
			InsecureForTests: true,
		}},
	}}}
}

func (r *relay) close() {
	r.stun.Close()
	r.derp.Close()
	r.https.CloseClientConnections()
	r.https.Close()
	r.running.Wait()
}
