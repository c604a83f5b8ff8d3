package bus

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"panemesh/api"
	"panemesh/internal/durable"
)

// The names in the journal's folder.
const (
	storeName      = "store"
	setAsideName   = "damaged"
	marksName      = "marks"
	tailName       = "tail"
	checkpointName = "checkpoint"
)

func (b *Bus) journalPath(name string) string { return b.dir.Join("journal", name) }

// load brings the files and the journal into agreement. It returns the
// generation of the checkpoint that it started from, or 0.
func (b *Bus) load() (checkpointed uint64, err error) {
	found, err := b.files.scan()
	if err != nil {
		return 0, err
	}
	if err := os.MkdirAll(b.journalPath(""), 0o700); err != nil {
		return 0, err
	}
	if b.tail.file, err = os.OpenFile(b.journalPath(tailName), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return 0, err
	}
	b.id = found.machineID
	if b.id == "" && len(found.entries) > 0 {
		b.id = found.entries[0].Origin
	}
	checkpointed, harm := b.replay()
	if harm != nil && !errors.Is(harm, errDamaged) {
		return 0, harm
	}
	if b.id == "" {
		b.id, harm = api.NewToken(), errNew
	}
	if found.machineID == "" {
		if err := durable.Seal(b.files.idPath(), []byte(b.id)); err != nil {
			return 0, err
		}
		delete(found.damaged, b.files.idPath())
	}
	if err := b.restoreFiles(&found, harm == nil); err != nil {
		return 0, err
	}
	if harm != nil {
		return 0, b.rebuildFrom(found.entries, harm)
	}
	return checkpointed, b.appendLeftOut(found.entries)
}

// errNew stands in for the damage when there never was a journal.
var errNew = errors.New("the data directory is new")

// replay folds the store into the view, as far as it is whole.
func (b *Bus) replay() (checkpointed uint64, err error) {
	marksErr := durable.Load(b.journalPath(marksName), &b.marks)
	if marksErr != nil && !errors.Is(marksErr, fs.ErrNotExist) && !errors.Is(marksErr, durable.ErrDamaged) {
		return 0, marksErr
	}
	if _, err := os.Stat(b.journalPath(storeName)); errors.Is(err, fs.ErrNotExist) {
		return 0, damaged("its store is missing")
	}
	info, err := b.openStore()
	if err != nil {
		return 0, err
	}
	if b.id == "" && api.IsToken(info.Config.Description) {
		b.id = info.Config.Description
	}
	state := info.State
	b.view.gen, b.view.own = max(b.marks.First, state.FirstSeq, 1)-1, b.marks.Floor
	if saved := b.loadCheckpoint(); saved != nil && saved.gen >= b.view.gen && saved.gen <= state.LastSeq {
		b.view, checkpointed = saved, saved.gen
	}
	for b.view.gen < state.LastSeq {
		entries, err := b.store.read(b.view.gen+1, state.LastSeq)
		if err != nil {
			return 0, err
		}
		for _, e := range entries {
			b.view.fold(e, b.id)
		}
	}
	switch {
	case marksErr != nil:
		return 0, damaged("its marks are lost")
	case b.marks.Building:
		return 0, damaged("it was left half built")
	case info.Config.Description != b.id:
		return 0, damaged("it belongs to machine %s", info.Config.Description)
	}
	return checkpointed, b.checkEnds(state, max(b.tail.get(), b.marks.First))
}

// checkEnds says whether the store holds every entry from the first mark to last.
func (b *Bus) checkEnds(state jetstream.StreamState, last uint64) error {
	switch {
	case state.LastSeq < last:
		return damaged("it ends at entry %d, not %d", state.LastSeq, last)
	case state.FirstSeq > b.marks.First:
		return damaged("it begins at entry %d, not %d", state.FirstSeq, b.marks.First)
	case state.Msgs != state.LastSeq-state.FirstSeq+1:
		return damaged("it holds %d of the entries %d to %d", state.Msgs, state.FirstSeq, state.LastSeq)
	}
	return nil
}

// restoreFiles writes again, from the view, the files that are behind, damaged or
// missing, as a power cut leaves them. A journal that is not whole may lack a deletion, so it speaks for a
// missing file only when all of them are gone.
func (b *Bus) restoreFiles(found *inventory, whole bool) error {
	found.entries = slices.DeleteFunc(found.entries, func(e *Entry) bool {
		if e.Origin != b.id {
			found.damaged[b.files.path(e)] = true
		}
		return e.Origin != b.id
	})
	present := map[thingKey]bool{}
	for i, e := range found.entries {
		present[e.key()] = true
		// Format 1 counted anew after a deletion, which a journal that is not whole may lack.
		if last := b.view.last(e.key()); last != nil && last.Rev > e.Rev && (whole || last.At.After(e.At)) {
			if err := b.files.save(last); err != nil {
				return err
			}
			found.entries[i] = last
		}
	}
	trusted := whole || len(present) == 0
	for _, e := range b.view.thingsOf(b.id) {
		path := b.files.path(e)
		if present[e.key()] || !trusted && !found.damaged[path] {
			continue
		}
		if err := b.files.save(e); err != nil {
			return err
		}
		b.warn("%s was damaged or missing, and was restored from the journal", path)
		delete(found.damaged, path)
		found.entries = append(found.entries, e)
	}
	for _, e := range b.view.gone {
		if path := b.files.path(e); e.Origin == b.id && found.damaged[path] && whole && os.Remove(path) == nil {
			delete(found.damaged, path)
		}
	}
	for path := range found.damaged {
		if err := os.Rename(path, path+".damaged"); err != nil {
			return err
		}
		b.warn("%s is damaged and not in the journal; it was set aside as %[1]s.damaged", path)
	}
	return nil
}

// appendLeftOut appends what the files have and the journal lacks.
func (b *Bus) appendLeftOut(saved []*Entry) error {
	slices.SortStableFunc(saved, func(x, y *Entry) int { return x.At.Compare(y.At) })
	for _, e := range saved {
		held := b.view.find(e.key())
		if held == nil && !e.Deleted || held != nil && !bytes.Equal(held.raw, e.raw) {
			if err := b.appendSaved(e, held); err != nil {
				return err
			}
		}
		if e.Deleted {
			os.Remove(b.files.path(e))
		}
	}
	return nil
}

func (b *Bus) appendSaved(saved, held *Entry) error {
	if held == nil || saved.Rev > held.Rev {
		return b.append(saved)
	}
	// The two differ at one count, so the file is of another history, and its event is no news.
	r := saved.Record
	r.Rev, r.Event = held.Rev+1, api.Event{}
	e, err := newEntry(r, Live)
	if err != nil {
		return err
	}
	return b.commit(e, saved)
}

func (b *Bus) rebuildFrom(saved []*Entry, harm error) error {
	var state []*Entry
	for _, e := range saved {
		if e.Deleted {
			os.Remove(b.files.path(e))
		} else {
			state = append(state, e.again(Restated))
		}
	}
	return b.rebuild(harm, state)
}

// rebuild sets the store aside and fills a new one with state, under a new
// epoch. Generations go on rising, past a gap, so that an old one is never
// taken for a place in the new journal.
func (b *Bus) rebuild(harm error, state []*Entry) error {
	epoch, start := api.NewToken(), uint64(1)
	if last := max(b.view.gen, b.tail.get(), b.marks.First); last > 0 {
		start = last + 2
	}
	next := marks{Epoch: epoch, Start: start, First: start, Floor: api.Position{Epoch: epoch}, Building: true}
	if err := b.checkRoom(); err != nil {
		return fmt.Errorf("there is no room for a new journal: %w", err)
	}
	// Until the new store is whole, the files alone must outlast a power cut.
	for _, e := range state {
		if e.Origin != b.id || e.isMarker() {
			continue
		}
		if err := b.files.save(e); err != nil {
			return err
		}
	}
	if err := durable.Save(b.journalPath(marksName), next); err != nil {
		return err
	}
	if err := b.replaceStore(start); err != nil {
		return err
	}
	state = append(state, marker(b.id, Marked, api.Position{}))
	if _, err := b.publish(state, start-1); err != nil {
		return err
	}
	next.Building = false
	if err := durable.Save(b.journalPath(marksName), next); err != nil {
		return err
	}
	fresh := newView()
	fresh.own = next.Floor
	for _, e := range state {
		fresh.fold(e, b.id)
	}
	b.mu.Lock()
	b.marks, b.view, b.recent = next, fresh, nil
	b.changed.Fire()
	b.mu.Unlock()
	if !errors.Is(harm, errNew) {
		b.warn("%v; it was rebuilt under epoch %s, and earlier events are gone", harm, epoch)
	}
	return nil
}

// replaceStore keeps only the last damaged store, so that they cannot fill the disk.
func (b *Bus) replaceStore(first uint64) error {
	b.closeStore()
	path, aside := b.journalPath(storeName), b.journalPath(setAsideName)
	if _, err := os.Stat(path); err == nil {
		if err := cmp.Or(os.RemoveAll(aside), os.Rename(path, aside)); err != nil {
			return err
		}
	}
	if err := b.startStore(); err != nil {
		return err
	}
	return b.store.create(b.id, first)
}

// reopen restarts the server after a failed write.
func (b *Bus) reopen() error {
	info, err := b.openStore()
	if err != nil {
		return err
	}
	if info.State.LastSeq > b.view.gen {
		return damaged("it holds a change that was refused")
	}
	return b.checkEnds(info.State, b.view.gen)
}

// endsAt settles a write that had no answer: once the server has been restarted,
// it is either stored or never will be. Refusing one that was stored would cost a rebuild.
func (b *Bus) endsAt(gen uint64) bool {
	info, err := b.openStore()
	return err == nil && info.State.LastSeq == gen
}

// openStore starts the server, or restarts it.
func (b *Bus) openStore() (*jetstream.StreamInfo, error) {
	b.closeStore()
	if err := b.startStore(); err != nil {
		return nil, err
	}
	return b.store.info()
}

func (b *Bus) startStore() error {
	b.reading.Lock()
	defer b.reading.Unlock()
	var err error
	b.store, err = startStore(b.journalPath(storeName), b.log)
	return err
}

func (b *Bus) closeStore() {
	b.reading.Lock()
	defer b.reading.Unlock()
	if b.store != nil {
		b.store.close()
		b.store = nil
	}
}
