package mesh

import (
	"bytes"
	"crypto/rand"
	"io"
	"testing"
	"time"
)

func TestABraidIsOneStream(t *testing.T) {
	net := tailnet(t)
	host, mine, stranger := join(t, net, "host", ""), join(t, net, "mine", ""), join(t, net, "stranger", "other-user")
	mustAnswer(t, mine, host, "hello")
	c, err := mine.DialBraid(t.Context(), self(host).ID, 17)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(generously))
	sent := make([]byte, 100*strandRun+7)
	rand.Read(sent)
	// The first byte must not be taken for the mark of a packed connection.
	sent[0] = 'x'
	go func() {
		_, _ = io.CopyBuffer(c, struct{ io.Reader }{bytes.NewReader(sent)}, make([]byte, 3*strandRun-1))
	}()
	echoed := make([]byte, len(sent))
	if _, err := io.ReadFull(c, echoed); err != nil || !bytes.Equal(echoed, sent) {
		t.Errorf("the echo differs: %v", err)
	}

	mustAnswer(t, stranger, host, forbidden)
	if c, err = stranger.DialBraid(t.Context(), self(host).ID, 2); err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(generously))
	wantDropped(t, c, "hello")
}

func TestOnlyBulkOnALongLinkGetsStrands(t *testing.T) {
	for _, c := range []struct {
		bytes int64
		trip  time.Duration
		want  int
	}{
		{0, time.Second, 1},
		{40 << 10, time.Second, 1},
		{1 << 30, time.Millisecond, 1},
		{1 << 30, 20 * time.Millisecond, 8},
		{1 << 30, time.Second, maxStrands},
	} {
		if got := Strands(c.bytes, c.trip); got != c.want {
			t.Errorf("%d bytes at %v get %d strands, want %d", c.bytes, c.trip, got, c.want)
		}
	}
}
