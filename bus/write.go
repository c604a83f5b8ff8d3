package bus

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"panemesh/api"
)

// Put stores one of this machine's things. It is durable when Put returns. With
// no event and no change of value, nothing is written.
//
// A writer that may be late, and so find the thing removed, uses Update or PutFor.
func (b *Bus) Put(thing api.Thing, event api.Event) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	return b.changeLocked(thing, event, false)
}

// Delete removes one of this machine's things, if it exists.
func (b *Bus) Delete(thing api.Thing, event api.Event) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	return b.changeLocked(thing, event, true)
}

// PutFor is Put for a thing that belongs to another of this machine's, such as a tab to its
// Pane. It fails with not-found if that one has been removed. Only the parent's kind and key count.
func (b *Bus) PutFor(parent, thing api.Thing, event api.Event) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	if b.view.find(thingKey{b.id, parent.Kind(), parent.Key()}) == nil {
		return errGone(parent.Kind(), parent.Key())
	}
	return b.changeLocked(thing, event, false)
}

// Update has edit change a copy of one of this machine's things, and stores and returns that. It
// fails with not-found if the thing has been removed. No other write comes in between, so edit must not make one.
func Update[T api.Thing](b *Bus, key string, event api.Event, edit func(*T)) (T, error) {
	b.writing.Lock()
	defer b.writing.Unlock()
	var thing T
	old := b.view.find(thingKey{b.id, thing.Kind(), key})
	if old == nil {
		return thing, errGone(thing.Kind(), key)
	}
	if err := json.Unmarshal(old.Value, &thing); err != nil {
		return thing, err
	}
	edit(&thing)
	return thing, b.changeLocked(thing, event, false)
}

func errGone(kind, key string) error {
	return api.Errorf(api.CodeNotFound, "the %s %s has been removed", kind, key)
}

func (b *Bus) changeLocked(thing api.Thing, event api.Event, deleted bool) error {
	value, err := json.Marshal(thing)
	if err != nil {
		return err
	}
	r := api.Record{
		Format: api.Format, Origin: b.id, Kind: thing.Kind(), ID: thing.Key(),
		Rev: 1, At: time.Now().UTC(), Event: event, Deleted: deleted, Value: value,
	}
	old := b.view.find(thingKey{r.Origin, r.Kind, r.ID})
	if old == nil && deleted || old != nil && !deleted && event == (api.Event{}) && bytes.Equal(old.Value, value) {
		return nil
	}
	// The count goes on past a deletion, so that it tells which of a file and the journal is behind.
	if last := b.view.last(thingKey{r.Origin, r.Kind, r.ID}); last != nil {
		r.Rev = last.Rev + 1
	}
	e, err := newEntry(r, Live)
	if err == nil {
		err = e.check(b.id)
	}
	if err != nil {
		return err
	}
	if err := b.commit(e, old); err != nil {
		return refusal(fmt.Sprintf("%s %s", r.Kind, r.ID), err)
	}
	return nil
}

// commit is the one path of a change: the file, then the journal.
func (b *Bus) commit(e, old *Entry) error {
	if err := b.ready(); err != nil {
		return err
	}
	if err := b.files.note(e); err != nil {
		return err
	}
	if err := b.append(e); err != nil {
		b.rollBack(e, old)
		return err
	}
	if e.Deleted {
		// A tombstone that stays is removed at the next start.
		os.Remove(b.files.path(e))
	}
	return nil
}

// rollBack keeps a refused change from being appended at the next start.
func (b *Bus) rollBack(refused, old *Entry) {
	if old != nil && b.files.save(old) == nil {
		return
	}
	// Removing needs no space, and a missing file is restored from the journal.
	os.Remove(b.files.path(refused))
	if old != nil {
		b.unsaved = append(b.unsaved, old)
	}
}

// refusal explains a failed write. The server passes on the system's errors as text only.
func refusal(what string, err error) error {
	for _, full := range []error{syscall.ENOSPC, syscall.EDQUOT} {
		if strings.Contains(err.Error(), full.Error()) {
			return api.Errorf(api.CodeDiskFull, "%s was not stored: the disk is full", what).
				WithNext("free some space, then try again")
		}
	}
	return fmt.Errorf("%s was not stored: %w", what, err)
}

// checkRoom fails on a disk that is as good as full, which the server may
// report as an incomplete batch, a missing stream or not at all.
func (b *Bus) checkRoom() error {
	var disk syscall.Statfs_t
	if syscall.Statfs(b.journalPath(""), &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < 2*exportBytes {
		return syscall.ENOSPC
	}
	return nil
}

// ready makes the store fit for writing. After a failed write the server
// accepts no other until it is restarted.
func (b *Bus) ready() error {
	if b.closed {
		return errClosed
	}
	if b.fault == nil {
		return nil
	}
	err := b.fault
	if !errors.Is(err, errDamaged) {
		err = b.reopen()
	}
	// What looks like damage on a full disk may be gone when there is room.
	if errors.Is(err, errDamaged) && b.checkRoom() == nil {
		b.setFault(err)
		err = b.rebuild(err, b.view.restate(b.view.gen+1))
	}
	if err != nil {
		return errors.Join(err, b.checkRoom())
	}
	for ; len(b.unsaved) > 0; b.unsaved = b.unsaved[1:] {
		if err := b.files.save(b.unsaved[0]); err != nil {
			return err
		}
	}
	b.setFault(nil)
	return nil
}

func (b *Bus) setFault(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fault = err
}

// recentEntries is how many entries are served from memory, at least.
const recentEntries = 2048

// append stores entries, then shows them to readers all at once.
func (b *Bus) append(entries ...*Entry) error {
	stored, err := b.publish(entries, b.view.gen)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range stored {
		b.view.fold(e, b.id)
	}
	if b.recent = append(b.recent, stored...); len(b.recent) > 2*recentEntries {
		b.recent = slices.Clone(b.recent[len(b.recent)-recentEntries:])
	}
	if err != nil {
		b.fault = err
	}
	if len(stored) > 0 {
		b.changed.Fire()
	}
	return err
}

// publish numbers entries on from gen and stores them. It returns those that were stored.
func (b *Bus) publish(entries []*Entry, gen uint64) ([]*Entry, error) {
	stored := 0
	for batch := range slices.Chunk(entries, maxAtomic) {
		for _, e := range batch {
			gen++
			e.Gen, e.Stored = gen, time.Now().UTC()
		}
		last, err := b.store.append(batch)
		if errors.Is(err, errNoAck) && b.endsAt(gen) {
			last, err = gen, nil
		}
		if err == nil && last != gen {
			err = damaged("entry %d was stored as %d", gen, last)
		}
		if err != nil {
			return entries[:stored], errors.Join(err, b.checkRoom())
		}
		b.tail.set(gen)
		stored += len(batch)
	}
	return entries, nil
}
