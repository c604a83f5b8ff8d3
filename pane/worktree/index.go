package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// spareIndex is a copy of a worktree's index, which git can change without any effect on the worktree.
type spareIndex string

// copyIndex makes one in a worktree's git directory.
func copyIndex(gitDir string) (spareIndex, error) {
	folder, err := os.MkdirTemp(gitDir, "panemesh-index-")
	if err != nil {
		return "", err
	}
	from, to := filepath.Join(gitDir, "index"), filepath.Join(folder, "index")
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return spareIndex(to), nil
	}
	var data []byte
	if err == nil {
		data, err = os.ReadFile(from)
	}
	if err == nil {
		// By the index's time, git knows whether it may trust the times of files.
		err = errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
	}
	if err != nil {
		os.RemoveAll(folder)
	}
	return spareIndex(to), err
}

// use makes a run of git work on the copy.
func (i spareIndex) use() extra { return extra{env: []string{"GIT_INDEX_FILE=" + string(i)}} }

func (i spareIndex) discard() { os.RemoveAll(filepath.Dir(string(i))) }
