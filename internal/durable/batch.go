package durable

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Batch replaces many files as Replace does one, and waits for the disk twice
// in all. The zero value is ready. Defer its Discard.
type Batch struct {
	syncer  syncer
	pending []move
	folders map[string]bool
}

type move struct{ from, to string }

// Replace has fill write a new file, which Commit puts in the place of path. It makes missing folders.
func (b *Batch) Replace(path string, mode fs.FileMode, fill func(*os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return withTemp(path, fill, func(f *os.File) error {
		if err := f.Chmod(mode); err != nil {
			return err
		}
		b.Add(f, path)
		return nil
	})
}

// WriteFile is Replace with the content at hand.
func (b *Batch) WriteFile(path string, data []byte, mode fs.FileMode) error {
	return b.Replace(path, mode, fillWith(data))
}

// Add takes over a whole file, which Commit renames to path.
func (b *Batch) Add(f *os.File, path string) {
	b.pending = append(b.pending, move{f.Name(), path})
	b.syncer.add(f)
	b.AddFolder(filepath.Dir(path))
}

// AddFolder has Commit also sync a folder in which the caller has made a name.
func (b *Batch) AddFolder(path string) {
	if b.folders == nil {
		b.folders = map[string]bool{}
	}
	b.folders[path] = true
}

// Commit puts the files in place, and returns when that is on disk. No file gets its
// name before its content is there. If it fails, the files that it has not reached are discarded.
func (b *Batch) Commit() error {
	defer b.Discard()
	if err := b.syncer.wait(); err != nil {
		return err
	}
	for ; len(b.pending) > 0; b.pending = b.pending[1:] {
		if err := os.Rename(b.pending[0].from, b.pending[0].to); err != nil {
			return err
		}
	}
	for folder := range b.folders {
		b.syncer.addFolder(folder)
	}
	return b.syncer.wait()
}

// Discard removes the files that are not in place yet, and empties the batch.
func (b *Batch) Discard() {
	b.syncer.close()
	for _, m := range b.pending {
		os.Remove(m.from)
	}
	*b = Batch{}
}
