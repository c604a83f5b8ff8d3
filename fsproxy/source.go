package fsproxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"panemesh/api"
	"panemesh/internal/datadir"
)

// A batch ends at so many entries, or bytes of names. Each costs a round trip
// and a wait for the disk, after which the link has to gather speed again.
const (
	batchSize  = 10_000
	batchNames = 1 << 20
)

// header comes before each file in the stream from send to receive. The bytes
// from Offset to Size follow it, and then the SHA-256 of the whole file.
type header struct {
	Offset, Size int64
	// InPlace says that the destination's file is the same, so nothing follows.
	InPlace bool
}

func (s *Service) list(ctx context.Context, req *api.FilesListRequest, streams api.IO) (*api.Ack, error) {
	path, err := s.host.Translate(req.Path)
	if err != nil {
		return nil, err
	}
	if streams.Item == nil {
		return nil, errNoStreams
	}
	f, info, err := open(path)
	if err != nil {
		return nil, s.explain("read", path, err)
	}
	f.Close()
	if info.IsDir() && !req.Recursive {
		return nil, api.Errorf(api.CodeInvalid, "%s is a folder", path).WithNext("add -r to copy it with all that it holds")
	}
	source := api.CopySource{MachineID: s.machineID, Folder: info.IsDir()}
	if source.Root, err = resolve(path); err != nil {
		return nil, s.explain("read", path, err)
	}
	if name := filepath.Base(path); name != "/" && name != "." && name != ".." {
		source.Name = name
	}
	// Weighing the tree first also finds an unreadable folder before anything is copied.
	if err := s.walk(ctx, source.Root, "", func(e api.FileEntry) error { source.TotalBytes += e.Size; return nil }); err != nil {
		return nil, err
	}
	batch, names := api.FileBatch{Source: source}, 0
	err = s.walk(ctx, source.Root, "", func(e api.FileEntry) (err error) {
		if len(batch.Entries) == batchSize || names >= batchNames {
			err = streams.Send(batch)
			batch.Entries = nil
			names = 0
		}
		names += len(e.Name) + len(e.Link)
		batch.Entries = append(batch.Entries, e)
		return err
	})
	if err != nil {
		return nil, err
	}
	batch.Last = true
	return &api.Ack{Outcome: api.Done}, streams.Send(batch)
}

func (s *Service) walk(ctx context.Context, root, name string, visit func(api.FileEntry) error) error {
	path := filepath.Join(root, name)
	info, err := os.Lstat(path)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case name != "" && (errors.Is(err, fs.ErrNotExist) || isDraft(name)):
		return nil
	case err != nil:
		return s.explain("read", path, err)
	}
	e := api.FileEntry{Name: []byte(name), Mode: info.Mode() & (fs.ModeType | fs.ModePerm)}
	switch e.Mode.Type() {
	case 0:
		e.Size = info.Size()
		if datadir.IsLock(info) {
			e.Mode |= fs.ModeIrregular // It is skipped and named, as a socket is.
		}
	case fs.ModeSymlink:
		link, err := os.Readlink(path)
		if err != nil {
			return s.explain("read", path, err)
		}
		e.Link = []byte(link)
	}
	if err := visit(e); err != nil || !info.IsDir() {
		return err
	}
	children, err := os.ReadDir(path)
	if err != nil {
		return s.explain("read", path, err)
	}
	for _, child := range children {
		if err := s.walk(ctx, root, filepath.Join(name, child.Name()), visit); err != nil {
			return err
		}
	}
	if e.Sealed = e.Mode&ownerAll != ownerAll; e.Sealed {
		return visit(e)
	}
	return nil
}

func (s *Service) send(ctx context.Context, req *api.FilesSendRequest, streams api.IO) (*api.Ack, error) {
	root, err := s.host.Translate(req.Path)
	if err != nil {
		return nil, err
	}
	if streams.Out == nil {
		return nil, errNoStreams
	}
	out := bufio.NewWriterSize(streams.Out, chunk)
	for _, e := range req.Entries {
		if !e.Mode.IsRegular() {
			continue
		}
		path := filepath.Join(root, string(e.Name))
		if err := sendFile(ctx, out, path, e.Have); errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, api.Errorf(api.CodeConflict, "%s shrank while it was being copied", path).WithNext("repeat the command")
		} else if err != nil {
			return nil, s.explain("read", path, err)
		}
	}
	return &api.Ack{Outcome: api.Done}, out.Flush()
}

func sendFile(ctx context.Context, out io.Writer, path string, have *api.FileStart) error {
	f, info, err := open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	h, sum := header{Size: info.Size()}, sha256.New()
	if have != nil && have.Bytes >= 0 && (have.Bytes == h.Size || have.Bytes < h.Size && !have.InPlace) {
		if _, err := transfer(ctx, sum, f, have.Bytes); err != nil {
			return err
		}
		if bytes.Equal(sum.Sum(nil), have.SHA256) {
			h.Offset, h.InPlace = have.Bytes, have.InPlace
		} else {
			sum.Reset()
		}
	}
	if err := binary.Write(out, binary.BigEndian, h); err != nil || h.InPlace {
		return err
	}
	if _, err := transfer(ctx, io.MultiWriter(out, sum), io.NewSectionReader(f, h.Offset, h.Size), h.Size-h.Offset); err != nil {
		return err
	}
	_, err = out.Write(sum.Sum(nil))
	return err
}
