//go:build !linux

package durable

import (
	"errors"
	"os"
	"syscall"
)

// beginSync hands f to the drive. On macOS that is all that fsync does, and it is quick.
func beginSync(f *os.File, _ bool) (needsFlush bool, err error) {
	for {
		if err := syscall.Fsync(int(f.Fd())); !errors.Is(err, syscall.EINTR) {
			return true, os.NewSyscallError("fsync", err)
		}
	}
}

// flushDisk is F_FULLFSYNC on macOS, which has the drive store all that it has been handed.
func flushDisk(f *os.File) error { return f.Sync() }
