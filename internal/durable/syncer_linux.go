package durable

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// flushedWhole are the file systems on which syncfs is as good as an fsync of every file.
// On others, such as FUSE and WSL's 9p, it need not reach the server that has the disk.
var flushedWhole = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC}

// beginSync syncs f, or reports that this is left to flushDisk. That also waits for
// what other programs have written, so it pays only for many files.
func beginSync(f *os.File, many bool) (needsFlush bool, err error) {
	var disk unix.Statfs_t
	if many && unix.Fstatfs(int(f.Fd()), &disk) == nil && slices.Contains(flushedWhole, uint32(disk.Type)) {
		return true, nil
	}
	return false, f.Sync()
}

func flushDisk(f *os.File) error { return os.NewSyscallError("syncfs", unix.Syncfs(int(f.Fd()))) }
