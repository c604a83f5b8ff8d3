package fsproxy

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"panemesh/api"
	"panemesh/internal/casefold"
)

// copyKey names a copy, in the note that keeps its root while it is unfinished.
func copyKey(req *api.FilesTargetRequest) string {
	return strings.Join([]string{req.Source.MachineID, req.Source.Root, req.Source.Name, req.Path}, "\x00")
}

// rootOf decides where a source goes. An unfinished copy keeps its first answer:
// by now the folder that it made exists, and would be taken as one to copy into.
func (s *Service) rootOf(req *api.FilesTargetRequest) (string, error) {
	path, err := s.host.Translate(req.Path)
	if err != nil {
		return "", err
	}
	source := req.Source
	if strings.Contains(source.Name, "/") || source.Name == ".." {
		return "", api.Errorf(api.CodeInvalid, "the source's name %q is no file name", source.Name)
	}
	if root, unfinished := s.drafts.recall(copyKey(req)); unfinished {
		return root, nil
	}
	if info, err := os.Stat(path); strings.HasSuffix(path, "/") || err == nil && info.IsDir() {
		path += "/" + source.Name
	}
	root, err := resolve(path)
	if err != nil {
		return "", s.explain("write", path, err)
	}
	if source.MachineID == s.machineID && strings.HasPrefix(root+"/", strings.TrimSuffix(source.Root, "/")+"/") {
		return "", api.Errorf(api.CodeInvalid, "%s cannot be copied onto or into itself", source.Root)
	}
	return root, nil
}

// pathOf places an entry. The source may be somebody else's machine, so neither
// a name nor a link that it sent earlier may lead out of the root.
func pathOf(root string, e api.FileEntry) (string, error) {
	name := string(e.Name)
	if name == "" {
		return root, nil
	}
	path := filepath.Join(root, name)
	dir, err := resolve(filepath.Dir(path))
	if err != nil || !filepath.IsLocal(name) || dir != filepath.Dir(path) {
		return "", api.Errorf(api.CodeConflict, "%q does not lie in a folder of %s", name, root)
	}
	return path, nil
}

func (s *Service) probe(ctx context.Context, req *api.FilesTargetRequest) (*api.FilesProbeResult, error) {
	root, err := s.rootOf(req)
	if err != nil {
		return nil, err
	}
	s.drafts.settle()
	_, err = os.Lstat(root)
	res := &api.FilesProbeResult{Outcome: api.Done, Missing: errors.Is(err, fs.ErrNotExist)}
	if len(req.Entries) == 0 {
		res.FoldsCase, _ = casefold.Folds(root) // A folder that takes no file is for receive to report.
	}
	for _, e := range req.Entries {
		// What is wrong with a path is for receive to say.
		if path, err := pathOf(root, e); err == nil && e.Mode.IsRegular() {
			if e.Have = startOf(ctx, partOf(path), e.Size, false); e.Have == nil {
				e.Have = startOf(ctx, path, e.Size, true)
			}
		}
		res.Entries = append(res.Entries, e)
	}
	return res, ctx.Err()
}

// startOf returns nil unless the file at path may be, or begin, one of the size.
func startOf(ctx context.Context, path string, size int64, inPlace bool) *api.FileStart {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > size || inPlace && info.Size() != size {
		return nil
	}
	f, _, err := open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	sum := sha256.New()
	if _, err := transfer(ctx, sum, f, info.Size()); err != nil {
		return nil
	}
	return &api.FileStart{Bytes: info.Size(), SHA256: sum.Sum(nil), InPlace: inPlace}
}
