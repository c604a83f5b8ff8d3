package fleet

import (
	"net"
	"net/http"
	"sync"
	"time"

	"panemesh/mesh"
)

// idleCallers are the connections that peers keep open between requests. They
// have no time limit, since a new one would cost a command a round trip.
type idleCallers struct {
	mu    sync.Mutex
	since map[*mesh.Conn]time.Time
}

// note is the server's ConnState.
func (i *idleCallers) note(c net.Conn, state http.ConnState) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.since == nil {
		i.since = map[*mesh.Conn]time.Time{}
	}
	if state == http.StateIdle {
		i.since[c.(*mesh.Conn)] = time.Now()
	} else {
		delete(i.since, c.(*mesh.Conn))
	}
}

// hangUp closes those of a device that is lost. One that crashed never says that they are dead,
// and TCP takes hours to ask. The most recent are spared, as they may be of its next run.
func (i *idleCallers) hangUp(device string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for c, since := range i.since {
		if c.Device == device && time.Since(since) > patience {
			c.Close()
		}
	}
}
