package wire

import (
	"context"
	"net"
	"net/http/httptest"
	"strings"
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
