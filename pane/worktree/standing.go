package worktree

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"panemesh/api"
)

// Standing is where a checkout stands towards its remote.
type Standing struct {
	api.HandoffGit
	// Top is the checkout's top folder.
	Top      string
	Upstream string

	changes   changes
	operation string
	// unchosen is set if Remote is only the first of several, which will do to look at and not to push to.
	unchosen error
}

// Top returns the top folder of the checkout that a path is in.
func (g Git) Top(ctx context.Context, dir string) (string, error) {
	top, err := g.gitPath(ctx, dir, "--show-toplevel")
	if refused(err) {
		return "", api.Errorf(api.CodeInvalid, "%s is not in a git checkout", dir).WithNext("run it in one, or name a Pane with --pane")
	}
	return top, err
}

// Standing describes the checkout whose top folder is given. It writes and
// fetches nothing. Without files it does not look at them, and Dirty is 0.
func (g Git) Standing(ctx context.Context, top string, files bool) (s Standing, err error) {
	s.Top = top
	if files {
		gitDir, err := g.gitPath(ctx, top, "--git-dir")
		if err != nil {
			return s, err
		}
		if s.changes, err = g.changes(ctx, top, extra{}); err != nil {
			return s, err
		}
		s.operation, s.Dirty = inProgress(gitDir), len(s.changes.all())
		s.Head, s.Branch = s.changes.head, s.changes.branch
	} else if out, err := g.run(ctx, top, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"); err == nil {
		s.Head, _, _ = strings.Cut(out, "\n")
		_, s.Branch, _ = strings.Cut(out, "\nrefs/heads/")
	}
	remotes, err := g.Remotes(ctx, top)
	if err != nil || len(remotes) == 0 {
		return s, err
	}
	var followed string
	if s.Branch != "" {
		out, err := g.run(ctx, top, "for-each-ref", "--format=%(upstream:remotename) %(upstream:short)", "refs/heads/"+s.Branch)
		if err != nil {
			return s, err
		}
		followed, s.Upstream, _ = strings.Cut(out, " ")
	}
	names := slices.Sorted(maps.Keys(remotes))
	if s.Remote, s.unchosen = chooseRemote(top, names, followed); s.unchosen != nil {
		s.Remote = names[0]
	}
	s.Repository = OwnerAndName(remotes[s.Remote])
	s.Pushed = s.Branch != "" && g.Reaches(ctx, top, "refs/remotes/"+s.Remote+"/"+s.Branch, s.Head)
	return s, nil
}

func (c changes) all() []string {
	return union(c.staged, c.unstaged, c.untracked, c.unmerged, c.submodules, c.nested)
}

// Reaches reports whether a commit is in the history of a tip.
func (g Git) Reaches(ctx context.Context, dir, tip, commit string) bool {
	_, err := g.run(ctx, dir, "merge-base", "--is-ancestor", "--", commit, tip)
	return err == nil
}

// Carriable refuses, by name, what a Snapshot of a Standing with files could not hold.
func (s Standing) Carriable() error { return s.changes.recordable(s.Top, s.operation) }

// Submodules reports whether a checkout has any that are checked out. It refuses
// those whose commit no other machine could fetch.
func (g Git) Submodules(ctx context.Context, top string) (present bool, err error) {
	if !exists(filepath.Join(top, ".gitmodules")) {
		return false, nil
	}
	out, err := g.run(ctx, top, "submodule", "--quiet", "foreach", "--recursive",
		`printf '%s %s\n' "$(git rev-list --count HEAD --not --remotes)" "$displaypath"`)
	var unpushed []string
	for _, line := range fields(out, '\n') {
		if count, path, _ := strings.Cut(line, " "); count != "0" {
			unpushed = append(unpushed, path)
		}
	}
	if unpushed != nil {
		err = api.Errorf(api.CodeConflict, "%s has submodules with commits that are not pushed: %s", top, Some(unpushed)).WithNext("push inside each")
	}
	return out != "", err
}

// DirtyBesides counts the uncommitted files other than one.
func (s Standing) DirtyBesides(path string) int {
	if slices.Contains(s.changes.all(), s.relative(path)) {
		return s.Dirty - 1
	}
	return s.Dirty
}

func (s Standing) relative(path string) string {
	folder, _ := realPath(filepath.Dir(path)) // A path that cannot be read is in no checkout.
	return strings.TrimPrefix(filepath.Join(folder, filepath.Base(path)), s.Top+"/")
}
