package worktree

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/lazy"
)

// LargeFile is an object of Git LFS.
type LargeFile struct {
	OID string
	// Name is a path at which it is, or was, in the repository.
	Name string
}

var lfsPointer = lazy.Regexp(`^version https://git-lfs\.github\.com/spec/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n`)

// LargeStore returns the folder of a repository's LFS objects, which need not exist.
func (g Git) LargeStore(ctx context.Context, dir string) (string, error) {
	common, err := g.commonDir(ctx, dir)
	store, _ := g.run(ctx, dir, "config", "--type=path", "--default=lfs", "lfs.storage")
	if !filepath.IsAbs(store) {
		store = filepath.Join(common, store)
	}
	return filepath.Join(store, "objects"), err
}

// LargePath is where a store keeps an object.
func LargePath(store, oid string) string { return filepath.Join(store, oid[:2], oid[2:4], oid) }

// HasLFS reports whether git can check out large files here.
func (g Git) HasLFS(ctx context.Context, dir string) bool {
	filter, _ := g.run(ctx, dir, "config", "filter.lfs.smudge")
	_, err := g.run(ctx, dir, "lfs", "version")
	return filter != "" && err == nil
}

// LargeFiles lists the LFS objects that go with a commit of a checkout: those of
// the commit and the index, which must all be here, and those that are here of the
// commits which no remote has.
func (g Git) LargeFiles(ctx context.Context, dir, commit string) (store string, files []LargeFile, err error) {
	// The search costs a reading of every small file.
	attributes, _ := datadir.ReadFile(filepath.Join(dir, ".gitattributes"))
	if store, err = g.LargeStore(ctx, dir); err != nil || !exists(store) && !bytes.Contains(attributes, []byte("filter=lfs")) {
		return store, nil, err
	}
	staged, err := g.run(ctx, dir, "ls-files", "-z", "--stage", ":(top,attr:filter=lfs)")
	if err != nil {
		return "", nil, err
	}
	var blobs []string
	for _, entry := range fields(staged, 0) {
		about, name, _ := strings.Cut(entry, "\t")
		blobs = append(blobs, strings.Fields(about)[1]+" "+strings.ReplaceAll(name, "\n", " "))
	}
	if files, err = g.pointers(ctx, dir, blobs); err != nil {
		return "", nil, err
	}
	var missing []string
	for _, file := range files {
		if !exists(LargePath(store, file.OID)) {
			missing = append(missing, file.Name)
		}
	}
	if missing != nil {
		return "", nil, api.Errorf(api.CodeConflict, "%s lacks the LFS objects of %s", dir, Some(missing)).WithNext("run `git lfs pull` there")
	}
	for _, walk := range [][]string{{commit + "^{tree}"}, {commit, "--not", "--remotes"}} {
		out, err := g.run(ctx, dir, slices.Concat([]string{"rev-list", "--objects"}, walk, []string{"--"})...)
		if err != nil {
			return "", nil, err
		}
		more, err := g.pointers(ctx, dir, fields(out, '\n'))
		if err != nil {
			return "", nil, err
		}
		files = append(files, slices.DeleteFunc(more, func(f LargeFile) bool { return !exists(LargePath(store, f.OID)) })...)
	}
	slices.SortStableFunc(files, func(a, b LargeFile) int { return strings.Compare(a.OID, b.OID) })
	return store, slices.CompactFunc(files, func(a, b LargeFile) bool { return a.OID == b.OID }), nil
}

// pointers picks the LFS pointers from objects, each given as its id and a name.
func (g Git) pointers(ctx context.Context, dir string, objects []string) (files []LargeFile, err error) {
	sized, err := g.with(ctx, dir, extra{stdin: lines(objects)}, "cat-file", "--batch-check=%(objecttype) %(objectsize) %(objectname) %(rest)")
	if err != nil {
		return nil, err
	}
	var small []string
	for _, line := range fields(sized, '\n') {
		// A pointer has from 100 to 999 bytes.
		if words := strings.SplitN(line, " ", 3); len(words) == 3 && words[0] == "blob" && len(words[1]) == 3 {
			small = append(small, words[2])
		}
	}
	const mark = "\x01panemesh "
	out, err := g.with(ctx, dir, extra{stdin: lines(small)}, "cat-file", "--batch="+mark+"%(rest)")
	for blob := range strings.SplitSeq(out, mark) {
		name, content, _ := strings.Cut(blob, "\n")
		if found := lfsPointer().FindStringSubmatch(content); found != nil {
			files = append(files, LargeFile{OID: found[1], Name: name})
		}
	}
	return files, err
}
