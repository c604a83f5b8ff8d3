package exec

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"panemesh/api"
)

const feedChunk = 64 << 10

// backlog is input that has been read from the caller and not yet given to the command.
type backlog struct {
	sync.Mutex
	changed sync.Cond
	data    bytes.Buffer
	// whole is set at the input's end, and dropped when nobody wants it any more.
	whole, dropped bool
}

// feed passes the input on. When that is cut, it aborts and leaves the pipe open,
// so that the command cannot take half its input for the whole.
func feed(stdin io.WriteCloser, in io.Reader, taken func(int64), abort func(error)) (stop func()) {
	b := new(backlog)
	b.changed.L = b
	// A read of the caller's input cannot be interrupted; this ends with the request.
	go func() {
		if err := b.fill(in); err != nil {
			abort(err)
		}
	}()
	var giving sync.WaitGroup
	giving.Go(func() { b.give(stdin, taken) })
	return func() {
		b.when(func() bool { return true }, func() { b.dropped = true })
		stdin.Close()
		giving.Wait()
	}
}

// when makes a change once a condition holds. It reports false when the input was dropped first.
func (b *backlog) when(ready func() bool, change func()) bool {
	b.Lock()
	defer b.Unlock()
	for !b.dropped && !ready() {
		b.changed.Wait()
	}
	if b.dropped {
		return false
	}
	change()
	b.changed.Broadcast()
	return true
}

func (b *backlog) fill(in io.Reader) error {
	chunk := make([]byte, feedChunk)
	for {
		n, err := in.Read(chunk)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		fits := func() bool { return b.data.Len()+n <= api.InputWindow }
		if !b.when(fits, func() { b.data.Write(chunk[:n]); b.whole = err != nil }) || err != nil {
			return nil
		}
	}
}

func (b *backlog) give(stdin io.WriteCloser, taken func(int64)) {
	chunk := make([]byte, feedChunk)
	var n int
	var given, told int64
	for b.when(func() bool { return b.data.Len() > 0 || b.whole }, func() { n = copy(chunk, b.data.Next(feedChunk)) }) {
		if n == 0 {
			stdin.Close()
			return
		}
		if _, err := stdin.Write(chunk[:n]); err != nil {
			return
		}
		if given += int64(n); given-told >= api.InputWindow/8 {
			told = given
			taken(given)
		}
	}
}
