package fsproxy

import (
	"context"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"panemesh/api"
	"panemesh/internal/casefold"
	"panemesh/internal/pathform"
)

const maxSkipped = 100

// end is one side of a copy. An empty machine is this one.
type end struct {
	api.Common
	api.OnPath
}

func endOf(arg, dir string) end {
	machine, path := pathform.Split(arg)
	if machine != "" || dir == "" {
		dir = "~"
	}
	return end{api.Common{Machine: machine}, api.OnPath{Path: pathform.Anchor(dir, path)}}
}

// copier coordinates one `workspace cp`.
type copier struct {
	caller api.Caller
	to     end
	tell   func(api.CopyProgress) error
	res    api.CopyResult
	// begun says that the destination has changed.
	begun bool
	// fresh says that the destination had nothing of the present source, and need not be asked again.
	fresh bool
}

func (s *Service) copy(ctx context.Context, req *api.CopyRequest, streams api.IO) (*api.CopyResult, error) {
	sources := req.Paths[:len(req.Paths)-1]
	c := &copier{caller: s.caller, to: endOf(req.Paths[len(sources)], req.From.Dir), res: api.CopyResult{Outcome: api.Done}}
	c.tell = func(p api.CopyProgress) error {
		if !req.Live {
			return nil
		}
		return streams.Send(p)
	}
	if len(sources) > 1 && !strings.HasSuffix(c.to.Path, "/") {
		c.to.Path += "/"
	}
	if err := c.checkNames(ctx, sources, req); err != nil {
		return nil, err
	}
	for _, arg := range sources {
		err := c.source(ctx, endOf(arg, req.From.Dir), req.Recursive)
		if api.Is(err, api.CodeOutcomeUnknown) || c.begun && api.Is(err, api.CodeUnreachable) {
			return nil, api.Errorf(api.CodeOutcomeUnknown, "the copy was cut part-way: %v", err).
				WithNext("repeat the command; it carries on where it stopped")
		} else if err != nil {
			return nil, err
		}
	}
	if len(sources) > 1 {
		c.res.Path = filepath.Dir(c.res.Path)
	}
	return &c.res, nil
}

// checkNames refuses, before anything is copied, a copy in which one file would replace another.
func (c *copier) checkNames(ctx context.Context, sources []string, req *api.CopyRequest) error {
	if len(sources) == 1 && !req.Recursive {
		return nil
	}
	disk, err := api.PeerFilesProbe.Call(ctx, c.caller, &api.FilesTargetRequest{Common: c.to.Common, OnPath: c.to.OnPath})
	if err != nil || len(sources) == 1 && !disk.FoldsCase {
		return err
	}
	names := casefold.Names{Fold: disk.FoldsCase}
	for _, arg := range sources {
		err := c.list(ctx, endOf(arg, req.From.Dir), req.Recursive, func(batch api.FileBatch) error {
			for _, e := range batch.Entries {
				if e.Mode.IsDir() || isSpecial(e) {
					continue
				}
				name := string(e.Name)
				if err := names.Add(filepath.Join(batch.Source.Name, name), strings.TrimSuffix(strings.TrimSuffix(arg, "/")+"/"+name, "/")); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func isSpecial(e api.FileEntry) bool { return e.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

func (c *copier) list(ctx context.Context, from end, recursive bool, each func(api.FileBatch) error) error {
	req := &api.FilesListRequest{Common: from.Common, OnPath: from.OnPath, Recursive: recursive}
	var before *api.FileBatch
	_, err := api.PeerFilesList.Open(ctx, c.caller, req, api.IO{Item: api.Items(func(batch api.FileBatch) error {
		// A batch of another source, or one after the last, would have its root looked up afresh, through a link that has arrived.
		follows := before == nil || !before.Last && before.Source == batch.Source
		if !follows || !isAskedFor(batch, from.Path, recursive) {
			return api.Errorf(api.CodeConflict, "the source's machine offered something else than %s", from.Path)
		}
		before = &api.FileBatch{Source: batch.Source, Last: batch.Last}
		return each(batch)
	})})
	return err
}

// isAskedFor keeps the source's machine, which may have no rights here, from choosing what is written to:
// by another name, or by a link or a folder in place of a file.
func isAskedFor(batch api.FileBatch, path string, recursive bool) bool {
	isOutOfPlace := func(e api.FileEntry) bool {
		if batch.Source.Folder {
			return filepath.Clean(string(e.Name)) == "." && !e.Mode.IsDir()
		}
		return len(e.Name) > 0 || !e.Mode.IsRegular()
	}
	if batch.Source.Folder && !recursive || slices.ContainsFunc(batch.Entries, isOutOfPlace) {
		return false
	}
	// The path may be in the form of any system. Only the source knows what its home folder is called.
	name := batch.Source.Name
	for _, last := range []string{filepath.Base(path), filepath.Base(strings.ReplaceAll(path, `\`, "/"))} {
		isTop := last == "/" || last == "." || last == ".."
		switch {
		case name == last, isTop && name == "":
			return true
		case last == "~", strings.HasSuffix(last, ":"):
			return !strings.HasPrefix(name, ".")
		}
	}
	return false
}

func (c *copier) source(ctx context.Context, from end, recursive bool) error {
	var done api.CopyCount
	c.fresh = false
	err := c.list(ctx, from, recursive, func(batch api.FileBatch) error {
		batch.Entries = slices.DeleteFunc(batch.Entries, func(e api.FileEntry) bool {
			special := isSpecial(e)
			if special && len(c.res.Skipped) < maxSkipped {
				c.res.Skipped = append(c.res.Skipped, filepath.Join(batch.Source.Root, string(e.Name)))
			}
			return special
		})
		got, err := c.batch(ctx, from, batch, func(so api.CopyCount) error {
			c.begun = true
			so.Add(done)
			return c.tell(api.CopyProgress{Bytes: so.Bytes, ReusedBytes: so.ReusedBytes, TotalBytes: batch.Source.TotalBytes})
		})
		if err != nil {
			return err
		}
		c.begun, c.res.Machine, c.res.Path = true, got.Machine, got.Root
		done.Add(got.CopyCount)
		return nil
	})
	c.res.Add(done)
	return err
}

// batch joins the source's send to the destination's receive.
func (c *copier) batch(ctx context.Context, from end, batch api.FileBatch, progress func(api.CopyCount) error) (*api.FilesReceiveResult, error) {
	if !c.fresh {
		had, err := api.PeerFilesProbe.Call(ctx, c.caller, &api.FilesTargetRequest{Common: c.to.Common, OnPath: c.to.OnPath, FileBatch: batch})
		if err != nil {
			return nil, err
		}
		batch.Entries, c.fresh = had.Entries, had.Missing
	}
	ctx = api.WithBulk(ctx, bytesToSend(batch.Entries))
	r, w := io.Pipe()
	// The side that fails first has the cause. Only then is the pipe broken, for the other to notice.
	both, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
	both.Go(func() error {
		send := &api.FilesSendRequest{Common: from.Common, OnPath: api.OnPath{Path: batch.Source.Root}, Entries: batch.Entries}
		if _, err := api.PeerFilesSend.Open(ctx, c.caller, send, api.IO{Out: w}); err != nil {
			return err
		}
		return w.Close()
	})
	var got *api.FilesReceiveResult
	both.Go(func() (err error) {
		receive := &api.FilesTargetRequest{Common: c.to.Common, OnPath: c.to.OnPath, FileBatch: batch}
		receive.Entries = withoutSums(batch.Entries)
		got, err = api.PeerFilesReceive.Open(ctx, c.caller, receive, api.IO{In: r, Item: api.Items(progress)})
		return err
	})
	err := both.Wait()
	return got, err
}

// bytesToSend takes it that what the destination has of each file is right.
func bytesToSend(entries []api.FileEntry) (total int64) {
	const perEntry = 64
	for _, e := range entries {
		total += perEntry + e.Size
		if e.Have != nil {
			total -= min(e.Have.Bytes, e.Size)
		}
	}
	return total
}

// withoutSums spares the link the checksums that the destination itself has given.
func withoutSums(entries []api.FileEntry) []api.FileEntry {
	entries = slices.Clone(entries)
	for i, e := range entries {
		if e.Have != nil {
			entries[i].Have = &api.FileStart{InPlace: e.Have.InPlace}
		}
	}
	return entries
}
