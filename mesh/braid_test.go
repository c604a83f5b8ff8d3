package mesh

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"slices"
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
	sent := make([]byte, 40*strandRun+7)
	rand.Read(sent)
	// The first byte must not be taken for the mark of a packed connection.
	sent[0] = 'x'
	// Only one packet is under way at a time. When a batch has several connections' packets, gVisor's GRO can keep
	// one back. A daemon gets it later or has it sent again, but here the nodes share a process and that GRO's
	// pool, so the sender may be given it, and resets the connection.
	for part := range slices.Chunk(sent, 1001) {
		if _, err := c.Write(part); err != nil {
			t.Fatal(err)
		}
		echoed := make([]byte, len(part))
		if _, err := io.ReadFull(c, echoed); err != nil || !bytes.Equal(echoed, part) {
			t.Fatalf("the echo differs: %v", err)
		}
	}

	mustAnswer(t, stranger, host, forbidden)
	if c, err = stranger.DialBraid(t.Context(), self(host).ID, 2); err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(generously))
	wantDropped(t, c, "hello")
}

func TestAWriteMaySpanSeveralStrands(t *testing.T) {
	near, far := new(braid), new(braid)
	for range 3 {
		a, b := net.Pipe()
		near.strands = append(near.strands, a)
		far.strands = append(far.strands, b)
	}
	sent := make([]byte, 100*strandRun+7)
	rand.Read(sent)
	go func() {
		defer near.Close()
		for part := range slices.Chunk(sent, 4*strandRun-1) {
			_, _ = near.Write(part)
		}
	}()
	if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d bytes came, and differ from the %d that were sent: %v", len(got), len(sent), err)
	}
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
