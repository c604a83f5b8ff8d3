package harness

import (
	"crypto/rand"
	"testing"
	"time"

	"panemesh/mesh/sandbox"
	"panemesh/test/netns"
)

// SlowLink is a bad connection between continents: a round trip takes 160 ms, and one in fifty fails.
var SlowLink = netns.Link{Delay: 80 * time.Millisecond, Loss: 0.01}

// Distant is a machine in a network namespace of its own.
type Distant struct {
	*Machine
	Host *netns.Host
}

// DistantPair is Pair with a link between the machines, and between each and the
// control server and relay. Every command of a machine runs in its namespace.
func DistantPair(t testing.TB, link netns.Link) (laptop, devbox Distant) {
	t.Helper()
	nsenter, hosts := Need(t, "nsenter"), netns.Network(t, 3, link)
	w, hub := &Workspace{t: t}, hosts[2]
	must(t, hub.Do(func() (err error) {
		w.Tailnet, err = sandbox.StartTailnet(sandbox.TailnetOptions{Addr: hub.Addr})
		return err
	}))
	t.Cleanup(w.Tailnet.Close)
	w.Machines = install(t, w.Tailnet, []string{"laptop", "devbox"})
	for i, m := range w.Machines {
		m.Launcher = []string{nsenter, "--net=" + hosts[i].Path()}
	}
	w.Join()
	laptop, devbox = Distant{w.Machines[0], hosts[0]}, Distant{w.Machines[1], hosts[1]}
	// Nodes meet at the relay, which is twice as far, and then find the direct path.
	Eventually(t, "the machines talk directly", func() bool {
		there, back := devbox.Host.Received(laptop.Host), laptop.Host.Received(devbox.Host)
		const size = 2000
		noise := make([]byte, size)
		rand.Read(noise)
		laptop.WithStdin(string(noise)).OK("workspace", "devbox", "exec", "--", "cat")
		return devbox.Host.Received(laptop.Host) > there+size && laptop.Host.Received(devbox.Host) > back+size
	})
	return laptop, devbox
}
