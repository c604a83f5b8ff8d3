// Package wire carries commands over HTTP, the same way on a unix socket and on
// the tailnet.
//
// A request is a POST of its JSON to the command's route. A unary command
// answers with JSON. A stream, and anything asked for with `Accept:
// application/x-panemesh-frames`, answers with frames: lines of JSON, of which
// the last holds the result or the error. A frame that gives a length is
// followed by that many raw bytes. An empty line is sent each second, so that a
// caller can tell a long wait from a dead link.
package wire

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"panemesh/api"
)

// Frames is the media type of a framed body. As a request's Content-Type it says
// that the JSON is one line, followed by `in` frames and an `end` frame.
const Frames = "application/x-panemesh-frames"

// MaxRequest is the size of the largest JSON request, in bytes.
const MaxRequest = 64 << 20

const (
	keepAliveEvery = time.Second
	maxChunk       = 256 << 10
	maxLine        = 512 << 20
)

type frame struct {
	Item   json.RawMessage `json:"item,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *api.Error      `json:"error,omitempty"`
	In     int64           `json:"in,omitempty"`
	Out    int64           `json:"out,omitempty"`
	Err    int64           `json:"err,omitempty"`
	// End is the CRC-32C of all the input.
	End *uint32 `json:"end,omitempty"`
}

var errLongLine = errors.New("the line is too long")

func checksum(sum uint32, p []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), p)
}

func writeFrame(w io.Writer, f frame, data []byte) error {
	e := json.NewEncoder(w)
	// Escaping would change the bytes of copied records, which are hashed.
	e.SetEscapeHTML(false)
	if err := e.Encode(f); err != nil || len(data) == 0 {
		return err
	}
	_, err := w.Write(data)
	return err
}

func readLine(r *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	for {
		part, err := r.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case len(line) > limit:
			return nil, errLongLine
		case errors.Is(err, io.EOF):
			return nil, io.ErrUnexpectedEOF
		case !errors.Is(err, bufio.ErrBufferFull):
			return line, err
		}
	}
}

func readFrame(r *bufio.Reader, limit int) (frame, error) {
	for {
		line, err := readLine(r, limit)
		if err != nil {
			return frame{}, err
		}
		if len(line) == 1 {
			continue
		}
		var f frame
		if err := json.Unmarshal(line, &f); err != nil {
			return frame{}, fmt.Errorf("unreadable frame: %w", err)
		}
		if f.In < 0 || f.Out < 0 || f.Err < 0 {
			return frame{}, errors.New("unreadable frame: negative length")
		}
		return f, nil
	}
}
