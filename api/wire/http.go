package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"panemesh/api"
	"panemesh/api/wire/frame"
)

// This file is the little of HTTP/1.1 that a client of our own server needs. To link
// net/http, and with it TLS, would add a quarter to the time of every command.

// requestHead announces a body of a length or, if that is negative, frames in chunks.
func requestHead(cmd *api.Command, length int, beat time.Duration) []byte {
	body := "application/json\r\nContent-Length: " + strconv.Itoa(length)
	if length < 0 {
		body = frame.MediaType + "\r\nTransfer-Encoding: chunked"
	}
	if beat > frame.Beat {
		body += "\r\n" + frame.BeatHeader + ": " + strconv.Itoa(int(beat/frame.Beat))
	}
	return []byte("POST " + cmd.Route() + " HTTP/1.1\r\nHost: panemesh\r\nUser-Agent: runpane/" + api.Version +
		"\r\nAccept: " + frame.MediaType + "\r\nContent-Type: " + body + "\r\n\r\n")
}

func appendChunk(b, data []byte) []byte {
	b = append(strconv.AppendInt(b, int64(len(data)), 16), "\r\n"...)
	return append(append(b, data...), "\r\n"...)
}

// chunkWriter writes the rest of a request's body. Close ends the body, and may be called at any time.
type chunkWriter struct {
	mu     sync.Mutex
	w      io.Writer
	buffer []byte
	// err is set by the first failure, or by Close.
	err error
}

var errBodyEnded = errors.New("the request has ended")

func (c *chunkWriter) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil && len(p) > 0 {
		c.buffer = appendChunk(c.buffer[:0], p)
		_, c.err = c.w.Write(c.buffer)
	}
	if c.err != nil {
		return 0, c.err
	}
	return len(p), nil
}

func (c *chunkWriter) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		if _, c.err = c.w.Write(appendChunk(nil, nil)); c.err == nil {
			c.err = errBodyEnded
		}
	}
	if errors.Is(c.err, errBodyEnded) {
		return nil
	}
	return c.err
}

// response is an answer whose head has been read. It reads as its body.
type response struct {
	// status is the code with its words.
	status, contentType string
	// last says that the connection ends with the body.
	last bool

	r *bufio.Reader
	// left is what remains of the body or, if that is chunked, of the chunk. It is negative if nothing says.
	left           int64
	chunked, begun bool
}

const maxHeaders = 100

var errNotHTTP = errors.New("its answer is not HTTP")

func readResponse(r *bufio.Reader) (*response, error) {
	res := &response{r: r, left: -1}
	line, err := res.line()
	if err != nil {
		return nil, err
	}
	var isHTTP bool
	if res.status, isHTTP = strings.CutPrefix(line, "HTTP/1.1 "); !isHTTP {
		return nil, errNotHTTP
	}
	for range maxHeaders {
		if line, err = res.line(); err != nil {
			return nil, err
		}
		name, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); strings.ToLower(name) {
		case "":
			if res.chunked {
				res.left = 0
			}
			res.last = res.last || res.left < 0
			return res, nil
		case "content-type":
			res.contentType = value
		case "connection":
			res.last = strings.EqualFold(value, "close")
		case "transfer-encoding":
			res.chunked = true
		case "content-length":
			if res.left, err = parseSize(value, 10); err != nil {
				return nil, err
			}
		}
	}
	return nil, errNotHTTP
}

func parseSize(text string, base int) (int64, error) {
	size, err := strconv.ParseUint(text, base, 62)
	if err != nil {
		return 0, fmt.Errorf("%w: %.20q is no length", errNotHTTP, text)
	}
	return int64(size), nil
}

func (res *response) line() (string, error) {
	line, err := frame.ReadLine(res.r, 4<<10)
	return strings.TrimRight(string(line), "\r\n"), err
}

func (res *response) Read(p []byte) (int, error) {
	if res.left == 0 && res.chunked {
		if err := res.nextChunk(); err != nil {
			return 0, err
		}
	}
	switch {
	case res.left < 0:
		return res.r.Read(p)
	case res.left == 0:
		return 0, io.EOF
	}
	n, err := res.r.Read(p[:min(int64(len(p)), res.left)])
	if res.left -= int64(n); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (res *response) nextChunk() error {
	if res.begun {
		if err := res.emptyLine(); err != nil {
			return err
		}
	}
	line, err := res.line()
	if err != nil {
		return err
	}
	if res.left, err = parseSize(line, 16); err != nil {
		return err
	}
	if res.begun, res.chunked = true, res.left > 0; res.chunked {
		return nil
	}
	return res.emptyLine()
}

func (res *response) emptyLine() error {
	line, err := res.line()
	if line != "" {
		return errNotHTTP
	}
	return err
}
