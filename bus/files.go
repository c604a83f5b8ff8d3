package bus

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"panemesh/api"
	"panemesh/internal/durable"
)

// files is the folder of this machine's own things: KIND/ID holds the last record of each.
type files string

func (f files) idPath() string { return filepath.Join(string(f), "machine.id") }

func (f files) path(e *Entry) string {
	return filepath.Join(string(f), safeName(e.Kind), safeName(e.ID))
}

func (f files) save(e *Entry) error { return durable.Seal(f.path(e), e.raw) }

// note is save for a record that is about to be appended. The journal's sync makes that durable, and
// restoreFiles mends whatever a power cut has left of the file.
func (f files) note(e *Entry) error { return durable.SealUnsynced(f.path(e), e.raw) }

// inventory is what the folder holds.
type inventory struct {
	// machineID is empty when its file is missing or damaged.
	machineID string
	entries   []*Entry
	// damaged holds the paths of files that fail their checksum.
	damaged map[string]bool
}

func (f files) scan() (inventory, error) {
	found := inventory{damaged: map[string]bool{}}
	err := filepath.WalkDir(string(f), func(path string, d fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || d.IsDir():
			return err
		case strings.HasPrefix(d.Name(), durable.TempPrefix):
			os.Remove(path)
			return nil
		case strings.Contains(d.Name(), ".") && path != f.idPath():
			// Set aside by us, or left by an editor or a file browser.
			return nil
		}
		raw, err := durable.Unseal(path)
		switch {
		case errors.Is(err, durable.ErrDamaged):
			found.damaged[path] = true
		case err != nil:
			return err
		case path == f.idPath():
			found.machineID = string(raw)
		default:
			if e, err := parseEntry(raw, Live); err == nil && f.path(e) == path && api.IsToken(e.Origin) {
				found.entries = append(found.entries, e)
			} else {
				found.damaged[path] = true
			}
		}
		return nil
	})
	return found, err
}
