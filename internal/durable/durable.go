// Package durable replaces files so that a crash leaves the old content or the
// new, and seals values so that damage is noticed.
package durable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"panemesh/api"
)

// TempPrefix starts the name of a file that has not replaced its target yet.
const TempPrefix = ".panemesh-"

// Replace has fill write a new file, then puts it in the place of path. The
// folder must exist. If fill fails, the old file stays as it was.
func Replace(path string, mode fs.FileMode, fill func(*os.File) error) error {
	return withTemp(path, fill, func(f *os.File) error { return Commit(f, path, mode) })
}

// withTemp has fill write a new file beside path, and hands that to place. If either fails, the file is removed.
func withTemp(path string, fill, place func(*os.File) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), TempPrefix+"*")
	if err != nil {
		return err
	}
	if err = fill(f); err == nil {
		err = place(f)
	}
	if err != nil {
		f.Close()
		os.Remove(f.Name())
	}
	return err
}

func fillWith(data []byte) func(*os.File) error {
	return func(f *os.File) error {
		_, err := f.Write(data)
		return err
	}
}

// Commit syncs and closes f, renames it to path and syncs the folder.
func Commit(f *os.File, path string, mode fs.FileMode) error {
	if err := f.Chmod(mode); err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// WriteFile replaces a file of the data directory, making its folders.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return Replace(path, 0o600, fillWith(data))
}

// WriteUnsynced is WriteFile for what can be made again. A crash of the daemon leaves
// the old content or the new, but a power cut may also leave neither.
func WriteUnsynced(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return withTemp(path, fillWith(data), func(f *os.File) error {
		if err := f.Close(); err != nil {
			return err
		}
		return os.Rename(f.Name(), path)
	})
}

// ErrDamaged says that a sealed file does not hold what was written.
var ErrDamaged = errors.New("the file is damaged")

const sealLine = "panemesh %d %08x\n"

// Seal stores data behind a line that gives the format and a checksum.
func Seal(path string, data []byte) error { return WriteFile(path, sealed(data)) }

// SealUnsynced is Seal by WriteUnsynced. After a power cut the file may be old, missing or ErrDamaged.
func SealUnsynced(path string, data []byte) error { return WriteUnsynced(path, sealed(data)) }

func sealed(data []byte) []byte {
	return append(fmt.Appendf(nil, sealLine, api.Format, crc32.ChecksumIEEE(data)), data...)
}

// Unseal returns what Seal stored.
func Unseal(path string) ([]byte, error) {
	whole, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var format int
	var sum uint32
	line, data, _ := bytes.Cut(whole, []byte("\n"))
	if _, err := fmt.Sscanf(string(line)+"\n", sealLine, &format, &sum); err != nil || sum != crc32.ChecksumIEEE(data) {
		return nil, fmt.Errorf("%s: %w", path, ErrDamaged)
	}
	if format > api.Format {
		return nil, api.Errorf(api.CodeUnsupported, "%s has format %d, and this release reads up to %d", path, format, api.Format).
			WithNext("upgrade runpane")
	}
	return data, nil
}

// Save seals a value as JSON.
func Save(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return Seal(path, data)
}

// Load reads what Save stored.
func Load(path string, v any) error {
	data, err := Unseal(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// Symlink makes path a link to target in one step, so that the name is never missing.
func Symlink(target, path string) error {
	if old, err := os.Readlink(path); err == nil && old == target {
		return nil
	}
	next := filepath.Join(filepath.Dir(path), TempPrefix+api.NewToken())
	if err := os.Symlink(target, next); err != nil {
		return err
	}
	defer os.Remove(next)
	return os.Rename(next, path)
}
