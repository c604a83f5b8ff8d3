package bus

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
)

// image copies the directory of a running Bus: what a kill -9 would leave.
func image(t *testing.T, b *Bus) datadir.Dir {
	t.Helper()
	dir := t.TempDir()
	b.writing.Lock()
	defer b.writing.Unlock()
	must(t, os.CopyFS(dir, os.DirFS(string(b.dir))))
	return datadir.Dir(dir)
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(data), 0o600))
}

func flip(text string) func([]byte) []byte {
	return func(data []byte) []byte {
		data[bytes.Index(data, []byte(text))] ^= 1
		return data
	}
}

func firstBlock(t *testing.T, dir datadir.Dir) string {
	t.Helper()
	blocks, _ := filepath.Glob(filepath.Join(blockDir(dir.Join("journal", storeName)), "*.blk"))
	if len(blocks) == 0 {
		t.Fatal("the store has no blocks")
	}
	return blocks[0]
}

func paneFile(dir datadir.Dir, p api.PaneRecord) string { return dir.Join("state", api.KindPane, p.ID) }

func paneEntry(t testing.TB, b *Bus, name string, rev uint64, event string) *Entry {
	t.Helper()
	p := pane(b, name)
	value, _ := json.Marshal(p)
	e, err := newEntry(api.Record{
		Format: api.Format, Origin: b.id, Kind: api.KindPane, ID: p.ID, Rev: rev, At: time.Now(),
		Event: api.Event{Kind: event}, Deleted: event == api.EventPaneGone, Value: value,
	}, Live)
	must(t, err)
	return e
}

func TestCrashBetweenFileAndAppend(t *testing.T) {
	b := fresh(t)
	create(t, b, "old")
	before := b.Extent()
	must(t, b.files.save(paneEntry(t, b, "old", 2, api.EventPaneGone)))
	must(t, b.files.save(paneEntry(t, b, "new", 1, api.EventPaneCreated)))
	after := restart(t, open(t, image(t, b)))
	wantPanes(t, after, "new")
	wantStory(t, after, before.Last, "pane.gone old", "pane.created new")
	if _, err := os.Stat(paneFile(after.dir, pane(b, "old"))); err == nil || after.Epoch() != before.Epoch {
		t.Errorf("the tombstone stayed (%v), or the epoch changed", err)
	}
}

func TestDamagedJournalIsRebuilt(t *testing.T) {
	inJournal := func(name string) func(*testing.T, datadir.Dir) {
		return func(t *testing.T, dir datadir.Dir) { must(t, os.RemoveAll(dir.Join("journal", name))) }
	}
	inBlock := func(change func([]byte) []byte) func(*testing.T, datadir.Dir) {
		return func(t *testing.T, dir datadir.Dir) { rewrite(t, firstBlock(t, dir), change) }
	}
	for name, harm := range map[string]func(*testing.T, datadir.Dir){
		"flipped byte":      inBlock(flip(`"name":"b"`)),
		"flipped last byte": inBlock(flip(`"name":"d"`)),
		"flipped number": inBlock(func(data []byte) []byte {
			// A record starts with its length, in 4 bytes, and its number, in 8.
			data[bytes.Index(data, []byte(".pane.pane_"))-len("j.12345678")-22+4+3] ^= 1
			return data
		}),
		"cut tail":      inBlock(func(data []byte) []byte { return data[:len(data)-40] }),
		"emptied block": inBlock(func([]byte) []byte { return nil }),
		"lost store":    inJournal(storeName),
		"lost marks":    inJournal(marksName),
		"lost journal":  inJournal(""),
		"garbled stream": func(t *testing.T, dir datadir.Dir) {
			rewrite(t, filepath.Join(firstBlock(t, dir), "..", "..", "meta.inf"), flip("journal"))
		},
	} {
		for _, killed := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, killed %t", name, killed), func(t *testing.T) {
				b, peer := fresh(t), fresh(t)
				create(t, b, "a", "b", "c")
				must(t, b.Delete(pane(b, "a"), api.Event{Kind: api.EventPaneGone}))
				create(t, b, "d")
				pull(t, peer, b)
				dir, old, copied := b.dir, b.Extent(), peer.Generation()
				if killed {
					dir = image(t, b)
				}
				b.Close()
				harm(t, dir)

				rebuilt := open(t, dir)
				wantPanes(t, rebuilt, "b", "c", "d")
				if rebuilt.id != b.id || rebuilt.Epoch() == old.Epoch || len(rebuilt.Warnings()) != 1 {
					t.Fatalf("machine %s became %s, epoch %s became %s, warnings: %q", b.id, rebuilt.id, old.Epoch, rebuilt.Epoch(), rebuilt.Warnings())
				}
				if name != "lost journal" && rebuilt.Extent().Follows(rebuilt.Epoch(), old.Last) {
					t.Error("an old generation passes for a place in the new journal")
				}
				pull(t, peer, rebuilt)
				create(t, rebuilt, "e")
				again := restart(t, rebuilt)
				pull(t, peer, again)
				wantStory(t, peer, copied, "reset epoch-changed", "pane.created e")
				wantPanes(t, peer, "b", "c", "d", "e")
			})
		}
	}
}

func TestFilesAreRestoredFromTheJournal(t *testing.T) {
	for name, harm := range map[string]func(*testing.T, *Bus){
		"flipped byte": func(t *testing.T, b *Bus) { rewrite(t, paneFile(b.dir, pane(b, "a")), flip(`"name"`)) },
		"missing file": func(t *testing.T, b *Bus) { must(t, os.Remove(paneFile(b.dir, pane(b, "a")))) },
		"damaged id":   func(t *testing.T, b *Bus) { rewrite(t, b.files.idPath(), flip(b.id)) },
		"all lost":     func(t *testing.T, b *Bus) { must(t, os.RemoveAll(string(b.files))) },
	} {
		t.Run(name, func(t *testing.T) {
			b := fresh(t)
			create(t, b, "a", "b")
			b.Close()
			harm(t, b)
			restored := open(t, b.dir)
			if restored.id != b.id || restored.Extent() != b.Extent() {
				t.Fatalf("%s %+v became %s %+v", b.id, b.Extent(), restored.id, restored.Extent())
			}
			// Now the files alone must do.
			restored.Close()
			must(t, os.RemoveAll(b.dir.Join("journal")))
			wantPanes(t, open(t, b.dir), "a", "b")
		})
	}
}

// The files are not synced, so a power cut may leave each as it was at any earlier time, or empty.
func TestPowerCutLeavesTheFilesBehind(t *testing.T) {
	b := fresh(t)
	names := []string{"changed", "deleted", "again", "new"}
	var pasts []datadir.Dir
	change := func(do func()) {
		pasts = append(pasts, image(t, b))
		do()
	}
	pinned := pane(b, "changed")
	pinned.Pinned = true
	change(func() { create(t, b, "changed", "deleted", "again") })
	change(func() { must(t, b.Put(pane(b, "again"), api.Event{Kind: api.EventPaneCreated})) })
	change(func() { must(t, b.Put(pinned, api.Event{})) })
	change(func() {
		must(t, errors.Join(b.Delete(pane(b, "deleted"), api.Event{}), b.Delete(pane(b, "again"), api.Event{})))
	})
	change(func() { create(t, b, "again", "new") })
	emptied := datadir.Dir(t.TempDir())
	for _, name := range names {
		must(t, durable.WriteFile(paneFile(emptied, pane(b, name)), nil))
	}
	for i, past := range append(pasts, emptied) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			dir := image(t, b)
			for _, name := range names {
				must(t, os.RemoveAll(paneFile(dir, pane(b, name))))
				if data, err := os.ReadFile(paneFile(past, pane(b, name))); err == nil {
					must(t, os.WriteFile(paneFile(dir, pane(b, name)), data, 0o600))
				}
			}
			restored := open(t, dir)
			if restored.Extent() != b.Extent() {
				t.Errorf("the journal %+v became %+v", b.Extent(), restored.Extent())
			}
			// Now the files alone must do.
			restored.Close()
			must(t, os.RemoveAll(dir.Join("journal")))
			rebuilt := open(t, dir)
			wantPanes(t, rebuilt, "again", "changed", "new")
			if held, _ := Get[api.PaneRecord](rebuilt, b.id, pinned.ID); !held.Value.Pinned {
				t.Error("a change was lost")
			}
		})
	}
}

// fill appends many entries about one Pane, faster than Put would.
func fill(t testing.TB, b *Bus, name string, n int) {
	t.Helper()
	b.writing.Lock()
	defer b.writing.Unlock()
	e := paneEntry(t, b, name, 1, "")
	must(t, b.files.save(e))
	entries := make([]*Entry, n)
	for i := range entries {
		entries[i] = e.again(Live)
	}
	must(t, b.append(entries...))
}

func eventually(t *testing.T, b *Bus, what string, holds func() bool) {
	t.Helper()
	for deadline := time.After(time.Minute); ; {
		changed := b.Changed()
		if holds() {
			return
		}
		select {
		case <-changed:
		case <-time.After(20 * time.Millisecond):
		case <-deadline:
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func TestDamageBehindACheckpointIsFound(t *testing.T) {
	b, peer := fresh(t), fresh(t)
	create(t, peer, "theirs")
	create(t, b, "early", "gone")
	must(t, b.Delete(pane(b, "gone"), api.Event{}))
	pull(t, b, peer)
	must(t, b.saveCheckpoint())
	create(t, b, "late")
	sound := restart(t, b)
	wantPanes(t, sound, "early", "late", "theirs")
	if _, ok := Last[api.PaneRecord](sound, b.id, pane(b, "gone").ID); !ok || sound.OwnSeq() != b.OwnSeq() || sound.Extent() != b.Extent() {
		t.Fatal("the checkpoint gave another view")
	}
	sound.Close()

	rewrite(t, firstBlock(t, b.dir), flip(`"name":"early"`))
	rebuilt := open(t, b.dir)
	if rebuilt.Epoch() == b.Epoch() {
		t.Error("the damage went unnoticed")
	}
	pull(t, rebuilt, peer)
	wantPanes(t, rebuilt, "early", "late", "theirs")
}

func TestHoleFoundWhileRunning(t *testing.T) {
	b, peer := fresh(t), fresh(t)
	create(t, peer, "theirs")
	create(t, b, "a", "b")
	pull(t, b, peer)
	b = restart(t, b)
	old, position := b.Extent(), b.Position(peer.id)
	stream, err := b.store.js.Stream(t.Context(), streamName)
	must(t, err)
	must(t, stream.DeleteMsg(t.Context(), old.First+1))

	if _, err := b.Read(old.Epoch, old.First); !errors.Is(err, ErrBehind) || b.Epoch() == old.Epoch {
		t.Fatalf("reading across the hole: %v", err)
	}
	b = restart(t, b)
	wantPanes(t, b, "a", "b", "theirs")
	if b.Position(peer.id) != position {
		t.Error("the copy lost its position")
	}
}

// BenchmarkOpen measures a start with a million events in the journal.
func BenchmarkOpen(b *testing.B) {
	full := fresh(b)
	for i := range 5000 {
		fill(b, full, fmt.Sprint(i), 200)
	}
	full.Close()
	for b.Loop() {
		opened := open(b, full.dir)
		b.StopTimer()
		if opened.Close(); opened.Extent() != full.Extent() {
			b.Fatalf("%+v became %+v", full.Extent(), opened.Extent())
		}
		b.StartTimer()
	}
}
