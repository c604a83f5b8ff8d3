package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"panemesh/api"
)

func receive(framed []byte) ([]byte, error) {
	return io.ReadAll(&input{r: bufio.NewReader(bytes.NewReader(framed))})
}

// Input arrives whole. Cut or damaged anywhere, it is never taken for other input.
func FuzzInput(f *testing.F) {
	f.Add([]byte("hello\n"), uint16(3), byte(1))
	f.Add([]byte("{\"end\":0}\n\x00\xff"), uint16(6), byte(0x0a))
	f.Add([]byte{}, uint16(0), byte(0x20))
	f.Fuzz(func(t *testing.T, data []byte, at uint16, flip byte) {
		var framed bytes.Buffer
		half := len(data) / 2
		if err := sendInput(&framed, io.MultiReader(bytes.NewReader(data[:half]), bytes.NewReader(data[half:]))); err != nil {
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

// heard is all that a caller gets from the frames of an answer.
type heard struct {
	out, errs bytes.Buffer
	items     []json.RawMessage
	last      frame
}

func hear(r io.Reader) (h *heard, err error) {
	h = new(heard)
	h.last, err = readFrames(bufio.NewReader(r), api.IO{Out: &h.out, Err: &h.errs, Item: func(item json.RawMessage) error {
		h.items = append(h.items, item)
		return nil
	}})
	return h, err
}

// An answer holds no more than was sent, ends with a result or an error, and reads the same however it is split.
func FuzzAnswer(f *testing.F) {
	f.Add([]byte("\n{\"item\":7}\n{\"out\":3}\na\nb{\"err\":1}\nx{\"result\":{\"ok\":true}}\n"))
	f.Add([]byte("{\"error\":{\"code\":\"failed\",\"message\":\"no\"}}\n"))
	f.Add([]byte("{\"out\":9223372036854775807}\nabc"))
	f.Add([]byte("{\"out\":-1}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, err := hear(bytes.NewReader(data))
		if whole.out.Len()+whole.errs.Len() > len(data) || err == nil && whole.last.Result == nil && whole.last.Error == nil {
			t.Fatalf("%q gave %+v, %v", data, whole, err)
		}
		if errors.As(err, new(localError)) {
			t.Fatalf("%q is blamed on the caller: %v", data, err)
		}
		split, splitErr := hear(iotest.OneByteReader(bytes.NewReader(data)))
		if (err == nil) != (splitErr == nil) || split.out.String() != whole.out.String() || split.errs.String() != whole.errs.String() ||
			len(split.items) != len(whole.items) || !bytes.Equal(split.last.Result, whole.last.Result) {
			t.Fatalf("%q gave %+v whole, and %+v byte by byte", data, whole, split)
		}
	})
}
