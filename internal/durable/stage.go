package durable

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
)

// Stage is the path of a data directory, whose sealed files it replaces with one sync in place of two. It is for
// the files that every command or Pane writes, since on a Mac each sync flushes the whole disk.
//
// Seal syncs the new file, and then the folder in which it was renamed. A Stage does without the second: it writes
// the new file under a name that says where it belongs, so Recover can repeat a rename that a power cut has lost.
// That relies on a synced new file being found under its name, as on APFS, ext4, XFS, Btrfs and ZFS, and as
// each file in a new folder does already.
//
// Only the daemon may use it, and only one write of a path may be under way at a time.
type Stage string

func (s Stage) folder() string { return filepath.Join(string(s), "staged") }

// Seal is like the function Seal, for a path in the data directory.
func (s Stage) Seal(path string, data []byte) error {
	name, err := filepath.Rel(string(s), path)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(s.folder(), 0o700), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(s.folder(), url.PathEscape(name)), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(sealed(data)); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		os.Remove(f.Name())
	}
	return err
}

// Save seals a value as JSON.
func (s Stage) Save(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.Seal(path, data)
}

// Recover finishes the writes that a crash or a power cut has left. It must come before the first read of such a file.
// One that is not whole had not been synced, so nobody was told of it, and it is dropped.
func (s Stage) Recover() error {
	left, err := os.ReadDir(s.folder())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range left {
		staged := filepath.Join(s.folder(), file.Name())
		name, _ := url.PathUnescape(file.Name()) // It is then empty, which is not local.
		_, err := Unseal(staged)
		switch {
		case errors.Is(err, ErrDamaged), !filepath.IsLocal(name):
			err = os.RemoveAll(staged)
		case err == nil:
			err = finish(staged, filepath.Join(string(s), name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// finish syncs the file as well, since a daemon that was killed may not have come so far.
func finish(staged, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(staged, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return Commit(f, path, 0o600)
}
