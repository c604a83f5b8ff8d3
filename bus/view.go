package bus

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sort"
	"time"

	"panemesh/api"
)

// view is the journal folded: the last entry of each thing.
type view struct {
	gen uint64
	// kinds holds the things that exist, sorted by origin and id.
	kinds map[string][]*Entry
	// gone holds deletions until they expire, so that older events can still name their Pane.
	gone map[thingKey]*Entry
	// copies holds, for each peer, the last entry that moved its position.
	copies map[string]*Entry
	// own is the place of this machine's last entry that peers copy.
	own api.Position
}

type thingKey struct{ origin, kind, id string }

func (e *Entry) key() thingKey { return thingKey{e.Origin, e.Kind, e.ID} }

func newView() *view {
	return &view{kinds: map[string][]*Entry{}, gone: map[thingKey]*Entry{}, copies: map[string]*Entry{}}
}

// fold takes in the next entry of the journal of machine self.
func (v *view) fold(e *Entry, self string) {
	v.gen = e.Gen
	if e.position != (api.Position{}) {
		v.copies[e.Origin] = e
	}
	switch {
	case e.Cause == Forgotten:
		v.forget(e.Origin)
	case !e.isMarker():
		v.set(e)
		if e.isNewsOf(self) {
			v.own.Seq, v.own.Hash = e.Gen, e.hash()
		}
	}
}

func (v *view) set(e *Entry) {
	i, found := v.search(e.key())
	delete(v.gone, e.key())
	switch {
	case e.Deleted:
		v.gone[e.key()] = e
		if found {
			v.kinds[e.Kind] = slices.Delete(v.kinds[e.Kind], i, i+1)
		}
	case found:
		v.kinds[e.Kind][i] = e
	default:
		v.kinds[e.Kind] = slices.Insert(v.kinds[e.Kind], i, e)
	}
}

func (v *view) forget(origin string) {
	delete(v.copies, origin)
	for kind, entries := range v.kinds {
		v.kinds[kind] = slices.DeleteFunc(entries, func(e *Entry) bool { return e.Origin == origin })
	}
}

func (v *view) search(k thingKey) (int, bool) {
	return slices.BinarySearchFunc(v.kinds[k.kind], k, func(e *Entry, k thingKey) int {
		return cmp.Or(cmp.Compare(e.Origin, k.origin), cmp.Compare(e.ID, k.id))
	})
}

// after returns the place that follows the last of an origin's things of one kind.
func (v *view) after(origin, kind string) int {
	entries := v.kinds[kind]
	return sort.Search(len(entries), func(i int) bool { return entries[i].Origin > origin })
}

// find returns nil for a thing that does not exist.
func (v *view) find(k thingKey) *Entry {
	if i, found := v.search(k); found {
		return v.kinds[k.kind][i]
	}
	return nil
}

// last is find, but returns the deletion of a thing that is gone, until that expires.
func (v *view) last(k thingKey) *Entry { return cmp.Or(v.find(k), v.gone[k]) }

// things lists the existing things that keep accepts, by kind, origin and id.
func (v *view) things(keep func(*Entry) bool) []*Entry {
	var kept []*Entry
	for _, kind := range slices.Sorted(maps.Keys(v.kinds)) {
		for _, e := range v.kinds[kind] {
			if keep(e) {
				kept = append(kept, e)
			}
		}
	}
	return kept
}

func (v *view) thingsOf(origin string) []*Entry {
	return v.things(func(e *Entry) bool { return e.Origin == origin })
}

func (v *view) position(origin string) api.Position {
	if e := v.copies[origin]; e != nil {
		return e.position
	}
	return api.Position{}
}

// restate returns entries that say again all that the view has from before a generation.
func (v *view) restate(before uint64) []*Entry {
	entries := v.things(func(e *Entry) bool { return e.Gen < before })
	for i, e := range entries {
		entries[i] = e.again(Restated)
	}
	for origin, e := range v.copies {
		if e.Gen < before {
			entries = append(entries, marker(origin, Marked, e.position))
		}
	}
	return entries
}

// Held is a thing in the view. Its Value is shared: never change what it points to.
type Held[T any] struct {
	Origin string
	// At is when it last changed, by its owner's clock.
	At    time.Time
	Gen   uint64
	Value T
}

func hold[T api.Thing](e *Entry) (Held[T], bool) {
	if e == nil {
		return Held[T]{}, false
	}
	value, ok := ValueOf[T](e)
	return Held[T]{Origin: e.Origin, At: e.At, Gen: e.Gen, Value: value}, ok
}

func kindOf[T api.Thing]() string {
	var zero T
	return zero.Kind()
}

func (b *Bus) entriesOf(kind string) []*Entry {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return slices.Clone(b.view.kinds[kind])
}

func holding[T api.Thing](entries []*Entry) iter.Seq[Held[T]] {
	return func(yield func(Held[T]) bool) {
		for _, e := range entries {
			if held, ok := hold[T](e); ok && !yield(held) {
				return
			}
		}
	}
}

// All returns the things of one kind in the whole mesh, by origin and key.
func All[T api.Thing](b *Bus) []Held[T] {
	entries := b.entriesOf(kindOf[T]())
	return slices.AppendSeq(make([]Held[T], 0, len(entries)), holding[T](entries))
}

// Each is All for a caller that keeps few of them. The loop may change the state.
func Each[T api.Thing](b *Bus) iter.Seq[Held[T]] { return holding[T](b.entriesOf(kindOf[T]())) }

// Own returns this machine's things of one kind, by key.
func Own[T api.Thing](b *Bus) []T {
	entries := slices.DeleteFunc(b.entriesOf(kindOf[T]()), func(e *Entry) bool { return e.Origin != b.id })
	own := slices.Grow([]T(nil), len(entries))
	for held := range holding[T](entries) {
		own = append(own, held.Value)
	}
	return own
}

// CountOwn returns how many things of one kind this machine has.
func CountOwn[T api.Thing](b *Bus) int {
	b.mu.RLock()
	defer b.mu.RUnlock()
	first, _ := b.view.search(thingKey{b.id, kindOf[T](), ""})
	return b.view.after(b.id, kindOf[T]()) - first
}

// Keyed returns the things that have one key, by origin. Things with other keys add little to its cost.
func Keyed[T api.Thing](b *Bus, key string) []Held[T] {
	var found []*Entry
	kind := kindOf[T]()
	b.mu.RLock()
	for i, entries := 0, b.view.kinds[kind]; i < len(entries); i = b.view.after(entries[i].Origin, kind) {
		if e := b.view.find(thingKey{entries[i].Origin, kind, key}); e != nil {
			found = append(found, e)
		}
	}
	b.mu.RUnlock()
	return slices.Collect(holding[T](found))
}

// Get returns one thing.
func Get[T api.Thing](b *Bus, origin, key string) (Held[T], bool) {
	b.mu.RLock()
	e := b.view.find(thingKey{origin, kindOf[T](), key})
	b.mu.RUnlock()
	return hold[T](e)
}

// Last is Get, but also finds a thing whose deletion has not expired.
func Last[T api.Thing](b *Bus, origin, key string) (Held[T], bool) {
	k := thingKey{origin, kindOf[T](), key}
	b.mu.RLock()
	e := b.view.last(k)
	b.mu.RUnlock()
	return hold[T](e)
}
