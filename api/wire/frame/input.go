package frame

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

// SendInput frames all of in. Without its `end` frame the input counts as cut.
func SendInput(w io.Writer, in io.Reader) error {
	chunk := make([]byte, MaxChunk)
	var framed bytes.Buffer
	var sum uint32
	for {
		n, err := in.Read(chunk)
		if n > 0 {
			sum = checksum(sum, chunk[:n])
			framed.Reset()
			if err := Write(&framed, Frame{In: int64(n)}, chunk[:n]); err != nil {
				return err
			}
			if _, err := w.Write(framed.Bytes()); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return Write(w, Frame{End: &sum}, nil)
		}
		if err != nil {
			return err
		}
	}
}

// Input is the receiving side of SendInput.
type Input struct {
	mu   sync.Mutex
	r    *bufio.Reader
	left int64
	sum  uint32
	err  error
}

// NewInput reads the input that follows in r.
func NewInput(r *bufio.Reader) *Input { return &Input{r: r} }

func (in *Input) Read(p []byte) (int, error) {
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

func (in *Input) next() error {
	line, err := NextLine(in.r, 1024)
	if err != nil {
		return cut(err)
	}
	f, err := Parse(line)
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

// Drain discards the rest, so that the connection can serve another request and
// no goroutine of the handler reads from it again.
func (in *Input) Drain() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.err == nil {
		in.err = io.ErrClosedPipe
	}
	_, err := io.Copy(io.Discard, in.r)
	return err
}
