package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

// sendInput frames all of in. Without its `end` frame the input counts as cut.
func sendInput(w io.Writer, in io.Reader) error {
	chunk := make([]byte, maxChunk)
	var framed bytes.Buffer
	var sum uint32
	for {
		n, err := in.Read(chunk)
		if n > 0 {
			sum = checksum(sum, chunk[:n])
			framed.Reset()
			if err := writeFrame(&framed, frame{In: int64(n)}, chunk[:n]); err != nil {
				return err
			}
			if _, err := w.Write(framed.Bytes()); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return writeFrame(w, frame{End: &sum}, nil)
		}
		if err != nil {
			return localError{err}
		}
	}
}

// input is the receiving side of sendInput.
type input struct {
	mu   sync.Mutex
	r    *bufio.Reader
	left int64
	sum  uint32
	err  error
}

func (in *input) Read(p []byte) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.err == nil && in.left == 0 {
		in.err = in.next()
	}
	if in.err != nil {
		return 0, in.err
	}
	n, err := in.r.Read(p[:min(int64(len(p)), in.left)])
	in.left -= int64(n)
	in.sum = checksum(in.sum, p[:n])
	if err != nil {
		in.err = cut(err)
	}
	return n, in.err
}

func (in *input) next() error {
	f, err := readFrame(in.r, 1024)
	switch {
	case err != nil:
		return cut(err)
	case f.End == nil:
		in.left = f.In
		return nil
	case *f.End != in.sum:
		return errors.New("the input was damaged on the way: its checksum does not match")
	}
	// The server only notices a caller that has left once the body has been read to its end.
	_, _ = in.r.Peek(1)
	return io.EOF
}

func cut(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("the input was cut short: %w", err)
}

// drain discards the rest, so that the connection can serve another request and
// no goroutine of the handler reads from it again.
func (in *input) drain() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.err == nil {
		in.err = io.ErrClosedPipe
	}
	_, err := io.Copy(io.Discard, in.r)
	return err
}
