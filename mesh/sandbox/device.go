package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"tailscale.com/ipn/store/mem"
	"tailscale.com/net/socks5"
	"tailscale.com/tsnet"
	"tailscale.com/wgengine/netstack"

	"panemesh/mesh/tcpstack"
)

// DeviceIdentity stands in a machine's Identity for a Device of the default user.
const DeviceIdentity = "device"

// Device is on the tailnet without Panemesh, like a phone with the Tailscale app:
// its programs send from its address, and do not have its key.
type Device struct {
	// Curl is a script that runs curl on the device.
	Curl string

	tailnet *Tailnet
	server  *tsnet.Server
	proxy   net.Listener
	serving sync.WaitGroup
}

// StartDevice logs in a device that is named as its folder is. It runs in this process, which must have called HostNodes.
func (t *Tailnet) StartDevice(ctx context.Context, folder, identity string) (*Device, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	proxy, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	d := &Device{Curl: filepath.Join(folder, "curl"), tailnet: t, proxy: proxy, server: &tsnet.Server{
		Dir: filepath.Join(folder, "node"), Store: new(mem.Store), Ephemeral: true,
		Hostname: filepath.Base(folder), ControlURL: t.ControlURL(), AuthKey: t.AuthKey(identity),
		Logf: t.debugf, UserLogf: t.debugf,
	}}
	if err := d.server.Start(); err != nil {
		proxy.Close()
		return nil, err
	}
	if _, err = d.server.Up(ctx); err == nil {
		err = writeScript(d.Curl, fmt.Sprintf("%s: runs curl on the device %s.\n\nexec curl -q --noproxy '' --proxy socks5h://%s \"$@\"\n",
			wrapperHead, d.server.Hostname, proxy.Addr()))
	}
	if err != nil {
		d.Close()
		return nil, fmt.Errorf("starting the device %s: %w", d.server.Hostname, err)
	}
	socks := &socks5.Server{Logf: t.debugf, Dialer: d.Dial}
	d.serving.Go(func() { _ = socks.Serve(proxy) }) // It ends at Close.
	return d, nil
}

// Dial connects to a port of a tailnet name or address. It reaches nothing outside the tailnet.
func (d *Device) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	to, err := netip.ParseAddrPort(net.JoinHostPort(d.tailnet.addressOf(host), port))
	if err != nil {
		return nil, fmt.Errorf("%s is not on the tailnet", address)
	}
	own, _ := d.server.TailscaleIPs()
	conn, err := d.server.Sys().Netstack.Get().(*netstack.Impl).DialContextTCPWithBind(ctx, own, to)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Listen is a program of the device that listens on a TCP port.
func (d *Device) Listen(port int) (net.Listener, error) {
	return d.server.Listen("tcp", fmt.Sprint(":", port))
}

// Close takes the device off the tailnet.
func (d *Device) Close() {
	d.proxy.Close()
	d.serving.Wait()
	tcpstack.AbortConnections(d.server)
	d.server.Close()
}

// addressOf returns the IPv4 address of the node that has a name or an address, or "".
func (t *Tailnet) addressOf(host string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, n := range t.nodes {
		v4 := n.Addresses[0].Addr().String()
		if host == v4 || strings.EqualFold(n.Name, host+".") || strings.EqualFold(n.Name, host+"."+tailnetDomain+".") {
			return v4
		}
	}
	return ""
}
