package fsproxy

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
)

const (
	// partSuffix marks the draft of a copy, which is kept after a cut.
	partSuffix = ".part"
	// resumableFor is how long a cut copy can be resumed.
	resumableFor = 7 * 24 * time.Hour
)

// drafts keeps track of files that have not replaced their targets yet. They lie
// in the user's folders, because only there is the rename atomic, so each has a
// note in the data directory by which it is found after a crash. A note is a
// symbolic link, which is written whole or not at all.
type drafts struct {
	notes string

	mu sync.Mutex
	// open holds the drafts that are being written, by path.
	open map[string]*draft
}

func openDrafts(dir datadir.Dir) *drafts {
	d := &drafts{notes: dir.Join("transfers"), open: map[string]*draft{}}
	d.sweep(time.Now())
	return d
}

func isDraft(path string) bool {
	token, ok := strings.CutPrefix(strings.TrimSuffix(filepath.Base(path), partSuffix), durable.TempPrefix)
	return ok && api.IsToken(token)
}

// partOf is where the draft of a copy to target lies.
func partOf(target string) string {
	return filepath.Join(filepath.Dir(target), durable.TempPrefix+api.TokenFrom(target)+partSuffix)
}

// sweep removes the drafts of dead writes, and of copies that nobody resumed.
func (ds *drafts) sweep(now time.Time) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	notes, _ := os.ReadDir(ds.notes)
	for _, entry := range notes {
		note := filepath.Join(ds.notes, entry.Name())
		path, _ := os.Readlink(note)
		info, err := entry.Info()
		deadWrite := isDraft(path) && !strings.HasSuffix(path, partSuffix)
		if ds.open[path] == nil && (deadWrite || err == nil && now.Sub(info.ModTime()) > resumableFor) {
			if isDraft(path) {
				os.Remove(path)
			}
			os.Remove(note)
		}
	}
}

func (ds *drafts) noteOf(key string) string { return filepath.Join(ds.notes, api.TokenFrom(key)) }

func (ds *drafts) remember(key, path string) error {
	if os.Symlink(path, ds.noteOf(key)) == nil {
		return nil
	}
	if err := os.MkdirAll(ds.notes, 0o700); err != nil {
		return err
	}
	ds.forget(key)
	return os.Symlink(path, ds.noteOf(key))
}

func (ds *drafts) recall(key string) (string, bool) {
	path, err := os.Readlink(ds.noteOf(key))
	return path, err == nil
}

func (ds *drafts) forget(key string) { os.Remove(ds.noteOf(key)) }

// create starts an empty draft in a folder.
func (ds *drafts) create(dir string, perm fs.FileMode) (*draft, error) {
	return ds.take(filepath.Join(dir, durable.TempPrefix+api.NewToken()), os.O_EXCL, perm)
}

// resume opens the draft of a copy. If an earlier copy is still writing to it,
// as one does until it learns that its link is dead, that one fails.
func (ds *drafts) resume(target string) (*draft, error) {
	d, err := ds.take(partOf(target), syscall.O_NOFOLLOW, 0o600)
	// One that was whole when the daemon died has its target's mode, which may forbid writing.
	if errors.Is(err, fs.ErrPermission) && os.Chmod(partOf(target), 0o600) == nil {
		return ds.take(partOf(target), syscall.O_NOFOLLOW, 0o600)
	}
	return d, err
}

// settle puts every whole file in place. A copy whose link is dead may hold some for minutes,
// and would then put them over those of a later copy.
func (ds *drafts) settle() {
	ds.mu.Lock()
	open := slices.Collect(maps.Values(ds.open))
	ds.mu.Unlock()
	waiting := map[*pending]bool{}
	for _, d := range open {
		if p := d.pending(); p != nil {
			waiting[p] = true
		}
	}
	for p := range waiting {
		_ = p.commit() // Its own copy is told of a failure.
	}
}

func (ds *drafts) take(path string, flag int, perm fs.FileMode) (*draft, error) {
	for {
		ds.mu.Lock()
		earlier := ds.open[path]
		if earlier == nil {
			break
		}
		ds.mu.Unlock()
		earlier.leave()
		if p := earlier.pending(); p != nil {
			_ = p.commit() // Its own copy is told of a failure.
		}
	}
	defer ds.mu.Unlock()
	if err := ds.remember(path, path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|flag, perm)
	if err != nil {
		ds.forget(path)
		return nil, err
	}
	ds.open[path] = &draft{owner: ds, file: file}
	return ds.open[path], nil
}

// draft is a file being written. The first of commit, discard, leave and pending.add ends it.
type draft struct {
	owner *drafts
	file  *os.File

	mu    sync.Mutex
	ended bool
	// waitsIn has taken the file over, once it is whole.
	waitsIn *pending
}

func (d *draft) pending() *pending {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.waitsIn
}

var errTakenOver = api.Errorf(api.CodeSuperseded, "another copy to the same file has taken over")

func (d *draft) use(do func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ended {
		return errTakenOver
	}
	return do()
}

func (d *draft) Write(p []byte) (n int, err error) {
	err = d.use(func() (err error) {
		n, err = d.file.Write(p)
		return err
	})
	return n, err
}

func (d *draft) commit(target string, mode fs.FileMode) error {
	return d.use(func() error {
		defer d.end(false)
		return durable.Commit(d.file, target, mode)
	})
}

func (d *draft) discard() { _ = d.use(func() error { d.end(false); return nil }) }

// leave keeps the file for a later copy to resume.
func (d *draft) leave() { _ = d.use(func() error { d.end(true); return nil }) }

func (d *draft) end(keep bool) {
	path := d.file.Name()
	d.ended = true
	d.file.Close()
	if !keep {
		os.Remove(path)
		d.owner.forget(path)
	}
	d.owner.release(d)
}

func (ds *drafts) release(d *draft) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	delete(ds.open, d.file.Name())
}
