package wire

import (
	"context"
	"io"
	"net"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"testing"
	"time"

	"panemesh/api"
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
	server := httptest.NewServer(Handler(callerFunc(agree)))
	defer server.Close()
	client := NewClient(func(ctx context.Context) (net.Conn, error) {
		c, err := new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		return trickle{c}, err
	}, 2500*time.Millisecond)
	if res, err := api.Paste.Call(t.Context(), client, &api.PasteRequest{Text: new(strings.Repeat("x", 1<<20))}); err != nil || !res.OK {
		t.Errorf("%+v, %v", res, err)
	}
}

func TestOpenInputLeavesAConnectionForLater(t *testing.T) {
	client, _ := served(t, agree)
	for reused, tries := false, 0; !reused; tries++ {
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { reused = info.Reused }})
		in, open := io.Pipe()
		t.Cleanup(func() { open.Close() })
		if res, err := api.PeerJournal.Open(ctx, client, &api.PeerJournalRequest{}, api.IO{In: in}); err != nil || !res.OK || tries > 100 {
			t.Fatalf("call %d: %+v, %v", tries, res, err)
		}
	}
}
