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

// heard is all that a caller gets from the frames of an answer.
type heard struct {
	out, errs bytes.Buffer
	items     []json.RawMessage
	result    api.Ack
	failure   *api.Error
}

func hear(r io.Reader) (h *heard, err error) {
	h = new(heard)
	h.failure, err = readFrames(bufio.NewReader(r), &h.result, api.IO{Out: &h.out, Err: &h.errs, Item: func(item json.RawMessage) error {
		h.items = append(h.items, item)
		return nil
	}})
	return h, err
}

// An answer holds no more than was sent, and reads the same however it is split.
func FuzzAnswer(f *testing.F) {
	f.Add([]byte("\n{\"item\":7}\n{\"out\":3}\na\nb{\"err\":1}\nx{\"result\":{\"ok\":true}}\n"))
	f.Add([]byte("{\"error\":{\"code\":\"failed\",\"message\":\"no\"}}\n"))
	f.Add([]byte("{\"out\":9223372036854775807}\nabc"))
	f.Add([]byte("{\"out\":-1}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		whole, err := hear(bytes.NewReader(data))
		if whole.out.Len()+whole.errs.Len() > len(data) || err != nil && whole.failure != nil {
			t.Fatalf("%q gave %+v, %v", data, whole, err)
		}
		if errors.As(err, new(localError)) {
			t.Fatalf("%q is blamed on the caller: %v", data, err)
		}
		split, splitErr := hear(iotest.OneByteReader(bytes.NewReader(data)))
		if (err == nil) != (splitErr == nil) || split.out.String() != whole.out.String() || split.errs.String() != whole.errs.String() ||
			len(split.items) != len(whole.items) || split.result != whole.result {
			t.Fatalf("%q gave %+v whole, and %+v byte by byte", data, whole, split)
		}
	})
}
