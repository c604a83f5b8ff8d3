package keeper

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"time"
)

// Follow delivers a terminal's log from an offset, as it grows, and returns nil
// after the Exit. If no keeper has the terminal it delivers what is on disk,
// and returns ErrLost if that has no Exit.
func (c *Client) Follow(ctx context.Context, id string, from int64, deliver func(Entry) error) error {
	path, err := logDir(c.dir, id)
	if err != nil {
		return err
	}
	f := follower{ctx: ctx, at: from, backlog: math.MaxInt64, deliver: deliver}
	for {
		l, err := open(ctx, c.dir, nil, request{Op: opFollow, ID: id, Offset: f.at}, nil)
		if errors.Is(err, ErrEnded) {
			return f.finishOnDisk(path)
		}
		if err == nil {
			f.backlog = min(f.backlog, l.End)
			err = f.receive(l)
		}
		if !errors.Is(err, errBroken) {
			return err
		}
		// The keeper has most likely died, but only the next try can tell.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

type follower struct {
	ctx context.Context
	// backlog is where the log ended when the following began.
	at, backlog int64
	exited      bool
	deliver     func(Entry) error
}

func (f *follower) take(r record) error {
	if err := f.ctx.Err(); err != nil {
		return err
	}
	f.at = r.next()
	e, ok := r.entry()
	if !ok {
		return nil
	}
	e.Backlog, f.exited = e.Next <= f.backlog, e.Kind == Exit
	return f.deliver(e)
}

func (f *follower) receive(l *link) error {
	defer l.Close()
	defer context.AfterFunc(f.ctx, func() { l.Close() })()
	in := bufio.NewReaderSize(l, 1<<10)
	for !f.exited {
		head, err := in.Peek(recordHead)
		if err != nil || record(head).length() > recordHead+maxPayload {
			return errBroken
		}
		if record(head).kind() == finished {
			break
		}
		if err := f.receiveOne(in, record(head).length()); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) receiveOne(in io.Reader, length int64) error {
	pooled := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(pooled)
	r := record(pooled[:])
	if length > bufferSize {
		r = make(record, length)
	}
	if _, err := io.ReadFull(in, r[:length]); err != nil {
		return errBroken
	}
	return f.take(r[:length])
}

func (f *follower) finishOnDisk(dir string) error {
	if _, err := walk(onDisk(dir), f.at, f.take); err != nil || f.exited {
		return err
	}
	// The Exit may lie before the offset that was asked for.
	if complete, err := hasExit(dir); err != nil || complete {
		return err
	}
	return ErrLost
}
