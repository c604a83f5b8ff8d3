package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Self is the path of the running program, with no link in it.
func Self() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(self)
}

// Daemon finds runpaned, and prefers the one that was installed with this program.
func Daemon() (string, error) {
	if self, err := Self(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), "runpaned")); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath("runpaned")
	if err != nil {
		return "", fmt.Errorf("runpaned is neither beside runpane nor on PATH: %w", err)
	}
	return path, nil
}
