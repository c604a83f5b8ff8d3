package wire

import (
	"context"
	"net"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/api/wire/server"
)

// trickle is a link that takes its time over what the caller writes.
type trickle struct{ net.Conn }

func (c trickle) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(len(p)) * 3 * time.Microsecond)
	return c.Conn.Write(p)
}

func agree(_ context.Context, res api.Result, _ api.IO) error {
	res.Head().OK = true
	return nil
}

func TestSlowRequestIsNoSilence(t *testing.T) {
	t.Parallel()
	daemon := httptest.NewServer(server.Handler(callerFunc(agree)))
	defer daemon.Close()
	client := NewClient(func(ctx context.Context) (net.Conn, error) {
		c, err := new(net.Dialer).DialContext(ctx, "tcp", daemon.Listener.Addr().String())
		return trickle{c}, err
	}, 2500*time.Millisecond)
	if res, err := api.Paste.Call(t.Context(), client, &api.PasteRequest{Text: new(strings.Repeat("x", 1<<20))}); err != nil || !res.OK {
		t.Errorf("%+v, %v", res, err)
	}
}

// counted counts the reads that brought something.
type counted struct {
	net.Conn
	reads *atomic.Int32
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.reads.Add(1)
	}
	return n, err
}

func TestACallerThatAsksForFewerKeepAlivesWaitsLonger(t *testing.T) {
	t.Parallel()
	daemon := httptest.NewServer(server.Handler(callerFunc(func(ctx context.Context, res api.Result, s api.IO) error {
		time.Sleep(4500 * time.Millisecond)
		return agree(ctx, res, s)
	})))
	defer daemon.Close()
	var reads atomic.Int32
	client := NewClient(func(ctx context.Context) (net.Conn, error) {
		c, err := new(net.Dialer).DialContext(ctx, "tcp", daemon.Listener.Addr().String())
		return counted{c, &reads}, err
	}, 2*time.Second)
	res, err := api.PanesList.Call(WithBeat(t.Context(), time.Minute), client, new(api.PanesListRequest))
	// The head, the result and the end of the body may each come alone.
	if err != nil || !res.OK || reads.Load() > 3 {
		t.Errorf("%+v, %v, in %d reads", res, err, reads.Load())
	}
}
