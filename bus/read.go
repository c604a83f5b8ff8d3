package bus

import (
	"errors"
	"fmt"
	"slices"
)

// ErrBehind says that the entries asked for have expired, or belong to another
// epoch. The reader must start again from the state.
var ErrBehind = errors.New("the journal no longer holds these entries")

// Read returns the next entries after a generation, as many as is convenient,
// and none when there are none yet.
func (b *Bus) Read(epoch string, after uint64) ([]*Entry, error) {
	return b.ReadUpTo(epoch, after, maxAtomic)
}

// ReadUpTo is Read for one who may not need many. most must be positive.
func (b *Bus) ReadUpTo(epoch string, after uint64, most int) ([]*Entry, error) {
	b.mu.RLock()
	extent, recent := b.extent(), b.recent
	b.mu.RUnlock()
	switch {
	case !extent.Follows(epoch, after):
		return nil, ErrBehind
	case extent.Last-after <= uint64(len(recent)):
		waiting := recent[uint64(len(recent))-(extent.Last-after):]
		return slices.Clip(waiting[:min(len(waiting), most)]), nil
	}
	var entries []*Entry
	err := b.readStore(epoch, after, func(s *store) (err error) {
		entries, err = s.read(after+1, min(after+uint64(most), extent.Last))
		return err
	})
	return entries, err
}

// Follows reports whether the journal holds all that came after a generation.
func (x Extent) Follows(epoch string, after uint64) bool {
	return epoch == x.Epoch && after+1 >= x.First && after <= x.Last
}

// readStore runs a read of the entries after a generation. If it finds damage,
// the journal is rebuilt and the error is ErrBehind.
func (b *Bus) readStore(epoch string, after uint64, read func(*store) error) error {
	attempt := func() error {
		b.reading.RLock()
		defer b.reading.RUnlock()
		if b.store == nil {
			return errors.New("the journal is closed")
		}
		return read(b.store)
	}
	if attempt() == nil {
		return nil
	}
	// An expiry or a rebuild may have been under way: only a second try, with
	// writers held off, tells those from damage.
	b.writing.Lock()
	defer b.writing.Unlock()
	if err := b.ready(); err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	if !b.extent().Follows(epoch, after) {
		return ErrBehind
	}
	err := attempt()
	if errors.Is(err, errDamaged) {
		b.setFault(err)
		if err = b.ready(); err == nil {
			return ErrBehind
		}
	}
	return err
}
