package fsproxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
)

const (
	ownerAll      = 0o700
	progressEvery = 100 * time.Millisecond
)

// receiver puts one batch in place.
type receiver struct {
	*Service
	in      io.Reader
	streams api.IO
	pending pending
	// sealed are the folders that get their modes last, innermost first.
	sealed []sealedFolder
	count  api.CopyCount
	told   time.Time
}

type sealedFolder struct {
	path string
	mode fs.FileMode
}

func (s *Service) receive(ctx context.Context, req *api.FilesTargetRequest, streams api.IO) (*api.FilesReceiveResult, error) {
	if streams.In == nil || streams.Item == nil {
		return nil, errNoStreams
	}
	s.drafts.sweep(time.Now())
	root, err := s.rootOf(req)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(root), 0o777); err != nil {
		return nil, s.explain("write", root, err)
	}
	if req.Source.Folder {
		if err := s.drafts.remember(copyKey(req), root); err != nil {
			return nil, err
		}
	}
	r := &receiver{Service: s, in: bufio.NewReaderSize(streams.In, chunk), streams: streams}
	err = r.placeAll(ctx, root, req.Entries)
	// What was whole before a cut or a failure goes in place too.
	if failed := r.pending.commit(); failed != nil {
		return nil, s.explainCommit(root, failed)
	}
	if err != nil {
		return nil, err
	}
	for _, folder := range r.sealed {
		if err := os.Chmod(folder.path, folder.mode); err != nil {
			return nil, s.explain("write", folder.path, err)
		}
	}
	if req.Last {
		s.drafts.forget(copyKey(req))
	}
	return &api.FilesReceiveResult{Outcome: api.Done, Machine: s.name(), Root: root, CopyCount: r.count}, nil
}

// explainCommit names the file that could not be put in place, if the failure is that of one.
func (s *Service) explainCommit(root string, err error) error {
	var rename *os.LinkError
	if errors.As(err, &rename) {
		return s.explain("write", rename.New, err)
	}
	return s.explain("write", root, err)
}

func (r *receiver) placeAll(ctx context.Context, root string, entries []api.FileEntry) error {
	for _, e := range entries {
		path, err := pathOf(root, e)
		if err != nil {
			return err
		}
		if err := r.place(ctx, path, e); err != nil {
			return r.explain("write", path, err)
		}
	}
	// Only an input that is read to its end has been checked, and lets its sender finish.
	_, err := transfer(ctx, io.Discard, r.in, -1)
	return err
}

func (r *receiver) place(ctx context.Context, path string, e api.FileEntry) error {
	old, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case old.IsDir() != e.Mode.IsDir():
		return api.Errorf(api.CodeConflict, "%s exists on %s, and only one of it and its source is a folder", path, r.name()).
			WithNext("move it away, or choose another destination")
	case old.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		return notAFile(path)
	case datadir.IsLock(old):
		return datadir.RefuseLock(path)
	}
	switch e.Mode.Type() {
	case fs.ModeDir:
		return r.folder(path, e, old != nil)
	case fs.ModeSymlink:
		r.count.Links++
		r.pending.addFolder(filepath.Dir(path))
		return durable.Symlink(string(e.Link), path)
	case 0:
		r.count.Files++
		return r.file(ctx, path, e)
	}
	return api.Errorf(api.CodeInvalid, "%s is of a kind that cannot be copied", e.Name)
}

// folder leaves the mode of one that exists, as cp does, unless it is to be sealed.
func (r *receiver) folder(path string, e api.FileEntry, exists bool) error {
	if e.Sealed {
		r.sealed = append(r.sealed, sealedFolder{path, e.Mode.Perm()})
		return nil
	}
	if r.count.Folders++; exists {
		return nil
	}
	if err := os.Mkdir(path, ownerAll); err != nil {
		return err
	}
	r.pending.addFolder(filepath.Dir(path))
	return os.Chmod(path, e.Mode.Perm()|ownerAll)
}

func (r *receiver) file(ctx context.Context, path string, e api.FileEntry) error {
	var h header
	if err := binary.Read(r.in, binary.BigEndian, &h); err != nil {
		return err
	}
	if h.Offset < 0 || h.Offset > h.Size || h.InPlace && (e.Have == nil || !e.Have.InPlace) {
		return api.Errorf(api.CodeInvalid, "the stream for %s is malformed", path)
	}
	r.count.ReusedBytes += h.Offset
	r.advance(h.Offset)
	switch {
	case h.InPlace:
		return os.Chmod(path, e.Mode.Perm())
	case h.Size > chunk || e.Have != nil && !e.Have.InPlace:
		return r.large(ctx, path, e.Mode.Perm(), h)
	}
	d, err := r.drafts.create(filepath.Dir(path), 0o600)
	if err != nil {
		return err
	}
	defer d.discard()
	if err := r.rest(ctx, d, sha256.New(), h); err != nil {
		return err
	}
	return r.pending.add(d, path, e.Mode.Perm(), h.Size)
}

// large writes a file through a draft that survives a cut.
func (r *receiver) large(ctx context.Context, path string, mode fs.FileMode, h header) error {
	d, err := r.drafts.resume(path)
	if err != nil {
		return err
	}
	defer d.leave()
	sum := sha256.New()
	err = d.use(func() error {
		if err := d.file.Truncate(h.Offset); err != nil {
			return err
		}
		_, err := transfer(ctx, sum, d.file, h.Offset)
		return err
	})
	if err == nil {
		err = r.rest(ctx, d, sum, h)
	}
	if errors.Is(err, errDamaged) || api.Is(err, api.CodeDiskFull) {
		d.discard()
	}
	if err != nil {
		return err
	}
	return r.pending.add(d, path, mode, h.Size)
}

var errDamaged = api.Errorf(api.CodeFailed, "a file's checksum does not match its source's").WithNext("repeat the command")

// rest reads what follows a header. sum has seen the bytes before the offset.
func (r *receiver) rest(ctx context.Context, w io.Writer, sum hash.Hash, h header) error {
	if _, err := transfer(ctx, io.MultiWriter(w, sum, r), r.in, h.Size-h.Offset); err != nil {
		return err
	}
	want := make([]byte, sha256.Size)
	if _, err := io.ReadFull(r.in, want); err != nil {
		return err
	}
	if !bytes.Equal(want, sum.Sum(nil)) {
		return errDamaged
	}
	return nil
}

// Write counts bytes that have arrived.
func (r *receiver) Write(p []byte) (int, error) {
	r.advance(int64(len(p)))
	return len(p), nil
}

func (r *receiver) advance(n int64) {
	if r.count.Bytes += n; n > 0 && time.Since(r.told) >= progressEvery {
		r.told = time.Now()
		_ = r.streams.Send(r.count) // A caller that has left also cuts the input.
	}
}
