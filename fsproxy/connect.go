package fsproxy

import (
	"context"
	"io"
	"net"
	"net/netip"
	"time"

	"panemesh/api"
)

func (s *Service) connect(ctx context.Context, req *api.ConnectRequest, streams api.IO) (*api.ConnectResult, error) {
	res := &api.ConnectResult{Outcome: api.Done, Machine: s.name()}
	conn := dialLoopback(ctx, req.Port)
	if conn == nil {
		return res, ctx.Err()
	}
	defer conn.Close()
	if res.Listening = true; streams.In == nil {
		return res, nil
	}
	if streams.Out == nil || streams.Item == nil {
		return nil, errNoStreams
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	sent := make(chan struct{})
	// A read of the caller's input cannot be interrupted; this ends with the request.
	go func() {
		defer close(sent)
		if _, err := io.Copy(conn, streams.In); err != nil {
			// What the server said before it stopped reading still gets through.
			_ = conn.SetReadDeadline(time.Now().Add(time.Second))
			return
		}
		_ = conn.CloseWrite() // It fails only when the server has left.
	}()
	if _, err := io.Copy(streams.Out, conn); err != nil {
		return nil, err
	}
	if err := streams.Send(struct{}{}); err != nil {
		return nil, err
	}
	select {
	case <-sent:
	case <-ctx.Done():
	}
	return res, nil
}

// dialLoopback tries both families, since a server on "localhost" may have taken either.
func dialLoopback(ctx context.Context, port uint16) *net.TCPConn {
	dialer := net.Dialer{Timeout: 5 * time.Second}
	for _, addr := range []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()} {
		if conn, err := dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(addr, port).String()); err == nil {
			return conn.(*net.TCPConn)
		}
	}
	return nil
}
