package wire

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"panemesh/api"
	"panemesh/api/wire/server"
)

// FuzzResponse has net/http write an answer in each of its ways, and reads it whole and cut short.
func FuzzResponse(f *testing.F) {
	f.Add([]byte("{}\n"), true, uint(0))
	f.Add([]byte("0\r\n\r\n"), true, uint(90))
	f.Add(bytes.Repeat([]byte("long"), 9000), false, uint(5000))
	f.Add([]byte("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nffffffffffffffff\r\n"), false, uint(3))
	read := func(raw []byte) ([]byte, error) {
		response, err := readResponse(bufio.NewReader(iotest.HalfReader(bytes.NewReader(raw))))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(response)
	}
	f.Fuzz(func(t *testing.T, body []byte, chunked bool, cut uint) {
		if got, _ := read(body); len(got) > len(body) {
			t.Fatalf("%d bytes came of %d", len(got), len(body))
		}
		written := http.Response{StatusCode: http.StatusOK, ProtoMajor: 1, ProtoMinor: 1, ContentLength: int64(len(body))}
		if written.Body = io.NopCloser(iotest.HalfReader(bytes.NewReader(body))); chunked {
			written.ContentLength, written.TransferEncoding = -1, []string{"chunked"}
		}
		var raw bytes.Buffer
		if err := written.Write(&raw); err != nil {
			t.Fatal(err)
		}
		if got, err := read(append(slices.Clone(raw.Bytes()), "the next answer"...)); err != nil || !bytes.Equal(got, body) {
			t.Fatalf("read %q, %v", got, err)
		}
		if _, err := read(raw.Bytes()[:cut%uint(raw.Len())]); err == nil {
			t.Fatal("a cut answer passed for a whole one")
		}
	})
}

func TestAConnectionServesCallAfterCallUntilTheDaemonEndsIt(t *testing.T) {
	daemon := httptest.NewServer(server.Handler(callerFunc(agree)))
	defer daemon.Close()
	var dials atomic.Int32
	client := NewClient(func(ctx context.Context) (net.Conn, error) {
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, "tcp", daemon.Listener.Addr().String())
	}, time.Minute)
	defer client.CloseIdle()
	awaitIdle := func(want int) {
		for idle := -1; idle != want; time.Sleep(time.Millisecond) {
			client.conns.mu.Lock()
			idle = len(client.conns.idle)
			client.conns.mu.Unlock()
		}
	}
	call := func(in io.Reader, wantDials int32) {
		t.Helper()
		res, err := api.PeerJournal.Open(t.Context(), client, &api.PeerJournalRequest{}, api.IO{In: in})
		if err != nil || !res.OK || dials.Load() != wantDials {
			t.Fatalf("%+v, %v, after %d dials", res, err, dials.Load())
		}
		awaitIdle(1)
	}
	endless, w := io.Pipe()
	defer w.Close()
	for _, in := range []io.Reader{nil, strings.NewReader("input"), endless, nil} {
		call(in, 1)
	}
	daemon.CloseClientConnections()
	awaitIdle(0)
	call(nil, 2)
}
