package mesh

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
)

// tape is a connection that reads back what was written to it. With stutter, every other
// read meets its deadline, as net/http makes reads do, and the others get three bytes.
type tape struct {
	net.Conn
	data          bytes.Buffer
	stutter, late bool
}

func (t *tape) Write(p []byte) (int, error) { return t.data.Write(p) }
func (t *tape) Close() error                { return nil }

func (t *tape) Read(p []byte) (int, error) {
	if !t.stutter {
		return t.data.Read(p)
	}
	if t.late = !t.late; t.late {
		return 0, os.ErrDeadlineExceeded
	}
	return t.data.Read(p[:min(len(p), 3)])
}

func readPatiently(c net.Conn) (all []byte, err error) {
	for {
		part, err := io.ReadAll(c)
		if all = append(all, part...); !errors.Is(err, os.ErrDeadlineExceeded) {
			return all, err
		}
	}
}

func TestPackedConnection(t *testing.T) {
	noise, text := make([]byte, maxBlock+5), bytes.Repeat([]byte("a line of text\n"), 10_000)
	rand.Read(noise)
	writes := [][]byte{[]byte("POST"), text, noise, {packedMark}, text[:minPacked]}
	want := slices.Concat(writes...)
	for _, packs := range []bool{true, false} {
		wire := &tape{stutter: true}
		caller, served := net.Conn(wire), packedIfAsked(wire)
		if packs {
			caller = Packed(wire)
		}
		for _, way := range [][2]net.Conn{{caller, served}, {served, caller}} {
			for _, data := range writes {
				if n, err := way[0].Write(data); n != len(data) || err != nil {
					t.Fatal(n, err)
				}
			}
			if size := wire.data.Len(); packs && size > len(noise)+len(text)/20 || !packs && size != len(want) {
				t.Errorf("packed %v: %d bytes became %d", packs, len(want), size)
			}
			if got, err := readPatiently(way[1]); err != nil || !bytes.Equal(got, want) {
				t.Errorf("packed %v: read %d bytes of %d: %v", packs, len(got), len(want), err)
			}
		}
	}
}

func TestPackedCallerReadsARefusal(t *testing.T) {
	wire := new(tape)
	wire.data.WriteString("HTTP/1.1 403 Forbidden")
	if got, err := io.ReadAll(Packed(wire)); string(got) != "HTTP/1.1 403 Forbidden" || err != nil {
		t.Errorf("%q, %v", got, err)
	}
}

func FuzzPackedBlocks(f *testing.F) {
	bomb := packer().EncodeAll(make([]byte, 100*maxBlock), nil)
	f.Add(append(binary.BigEndian.AppendUint32(nil, isZstd|uint32(len(bomb))), bomb...))
	f.Add(appendBlock(appendBlock(nil, []byte("key")), make([]byte, maxBlock)))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0})
	f.Fuzz(func(t *testing.T, blocks []byte) {
		wire := new(tape)
		wire.data.Write(append([]byte{packedMark}, blocks...))
		c, room := Packed(wire), make([]byte, 200*maxBlock)
		for err := error(nil); err == nil; {
			var n int
			if n, err = c.Read(room); n > maxBlock {
				t.Fatalf("one block held %d bytes", n)
			}
		}
	})
}
