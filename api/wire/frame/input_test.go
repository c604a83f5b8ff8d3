package frame

import (
	"bufio"
	"bytes"
	"io"
	"testing"
)

func receive(framed []byte) ([]byte, error) {
	return io.ReadAll(NewInput(bufio.NewReader(bytes.NewReader(framed))))
}

// Input arrives whole. Cut or damaged anywhere, it is never taken for other input.
func FuzzInput(f *testing.F) {
	f.Add([]byte("hello\n"), uint16(3), byte(1))
	f.Add([]byte("{\"end\":0}\n\x00\xff"), uint16(6), byte(0x0a))
	f.Add([]byte{}, uint16(0), byte(0x20))
	f.Fuzz(func(t *testing.T, data []byte, at uint16, flip byte) {
		var framed bytes.Buffer
		half := len(data) / 2
		if err := SendInput(&framed, io.MultiReader(bytes.NewReader(data[:half]), bytes.NewReader(data[half:]))); err != nil {
			t.Fatal(err)
		}
		sent, i := framed.Bytes(), int(at)%framed.Len()
		if got, err := receive(sent); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%q arrived as %q, %v", data, got, err)
		}
		if got, err := receive(sent[:i]); err == nil || !bytes.HasPrefix(data, got) {
			t.Fatalf("cut at %d, %q arrived as %q, %v", i, data, got, err)
		}
		sent[i] ^= flip
		if got, err := receive(sent); err == nil && !bytes.Equal(got, data) {
			t.Fatalf("damaged at %d, %q arrived as %q", i, data, got)
		}
	})
}
