package server

import (
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// idleGrace is how long any connection has to send its request.
const idleGrace = time.Second

// ShedIdle returns a ConnState for an http.Server. Each caller may have a quarter as many connections
// without a request as it may have requests. Beyond that, those that have been quiet longest are closed.
func ShedIdle() func(net.Conn, http.ConnState) {
	return (&idlers{most: mostRequests() / 4, quiet: map[net.Conn]time.Time{}}).note
}

type idlers struct {
	most int

	mu       sync.Mutex
	quiet    map[net.Conn]time.Time
	shedding bool
}

func (s *idlers) note(c net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state != http.StateNew && state != http.StateIdle {
		delete(s.quiet, c)
		return
	}
	s.quiet[c] = time.Now()
	s.plan()
}

// plan sees that a surplus is shed soon. The caller holds mu.
func (s *idlers) plan() {
	if len(s.quiet) <= s.most || s.shedding {
		return
	}
	s.shedding = true
	time.AfterFunc(idleGrace, func() {
		for _, c := range s.surplus() {
			c.Close()
		}
	})
}

// surplus forgets and returns the connections that are to be closed.
func (s *idlers) surplus() (conns []net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := map[string]int{}
	for _, c := range slices.SortedFunc(maps.Keys(s.quiet), func(a, b net.Conn) int { return s.quiet[b].Compare(s.quiet[a]) }) {
		host, _, _ := net.SplitHostPort(c.RemoteAddr().String()) // The callers of a unix socket count as one.
		if kept[host]++; kept[host] > s.most && time.Since(s.quiet[c]) >= idleGrace {
			delete(s.quiet, c)
			conns = append(conns, c)
		}
	}
	s.shedding = false
	s.plan()
	return conns
}
