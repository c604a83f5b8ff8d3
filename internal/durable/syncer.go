package durable

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// few is how many files a syncer holds open. It syncs that many at once where each needs a sync of its own.
const few = 16

// syncer gets many files onto their disks, and waits for each disk once rather
// than once for each file.
type syncer struct {
	open []*os.File
	// many says that there have been more than a few files.
	many bool
	// disks has a file of each file system that has yet to be flushed, by its device.
	disks map[uint64]*os.File
	err   error
}

// add takes over a file that has been written, and closes it in time.
func (s *syncer) add(f *os.File) {
	if len(s.open) == few {
		s.many = true
		s.release()
	}
	s.open = append(s.open, f)
}

// addFolder notes that the names in a folder have changed. A folder that
// its user may fill but not read cannot be synced, and is passed over.
func (s *syncer) addFolder(path string) {
	folder, err := os.Open(path)
	if err == nil {
		s.add(folder)
	} else if !errors.Is(err, fs.ErrPermission) {
		s.fail(err)
	}
}

// wait returns nil once all that was added is on disk.
func (s *syncer) wait() error {
	s.release()
	for _, f := range s.disks {
		s.fail(errors.Join(flushDisk(f), f.Close()))
	}
	clear(s.disks)
	return s.err
}

// close gives up on what wait has not seen to.
func (s *syncer) close() {
	for _, f := range s.open {
		f.Close()
	}
	for _, f := range s.disks {
		f.Close()
	}
}

func (s *syncer) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// release does what each open file needs by itself, and closes all but one for each disk.
func (s *syncer) release() {
	needsFlush := make([]bool, len(s.open))
	var all errgroup.Group
	for i, f := range s.open {
		all.Go(func() (err error) {
			needsFlush[i], err = beginSync(f, s.many)
			return err
		})
	}
	s.fail(all.Wait())
	for i, f := range s.open {
		if !needsFlush[i] || !s.keepForFlush(f) {
			s.fail(f.Close())
		}
	}
	s.open = s.open[:0]
}

// keepForFlush reports whether f is the first file of its disk.
func (s *syncer) keepForFlush(f *os.File) bool {
	info, err := f.Stat()
	if err != nil {
		s.fail(err)
		return false
	}
	device := uint64(info.Sys().(*syscall.Stat_t).Dev) //nolint:unconvert // It is an int32 on macOS.
	if s.disks[device] != nil {
		return false
	}
	if s.disks == nil {
		s.disks = map[uint64]*os.File{}
	}
	s.disks[device] = f
	return true
}
