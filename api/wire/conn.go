package wire

import (
	"bufio"
	"context"
	"net"
	"slices"
	"sync"
)

// maxIdle is how many connections a client keeps for later calls.
const maxIdle = 4

// conn is a connection that carries one call after another.
type conn struct {
	net.Conn
	in *bufio.Reader
	// stirred is set once it has been kept, and closes when the daemon sends something or hangs up.
	stirred chan struct{}
}

// conns are the connections between calls.
type conns struct {
	dial func(context.Context) (net.Conn, error)

	mu   sync.Mutex
	idle []*conn
}

// take returns the connection that was used last, or a new one.
func (p *conns) take(ctx context.Context) (*conn, error) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		c := p.idle[n-1]
		p.idle = p.idle[:n-1]
		p.mu.Unlock()
		return c, nil
	}
	p.mu.Unlock()
	raw, err := p.dial(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: raw, in: bufio.NewReader(raw)}, nil
}

// keep holds a connection for the next call, until the daemon ends it.
func (p *conns) keep(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdle {
		c.Close()
		return
	}
	stirred := make(chan struct{})
	p.idle, c.stirred = append(p.idle, c), stirred
	go func() {
		defer close(stirred)
		_, _ = c.in.Peek(1) // If a call has taken it, that call's own read meets the same.
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, c); i >= 0 {
			p.idle = slices.Delete(p.idle, i, i+1)
			c.Close()
		}
	}()
}

func (p *conns) closeIdle() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, c := range idle {
		c.Close()
	}
}

// Read reads the answer.
func (c *conn) Read(p []byte) (int, error) {
	if c.stirred != nil {
		<-c.stirred
	}
	return c.in.Read(p)
}
