package worktree

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"panemesh/api"
)

func lines(items []string) io.Reader {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(item + "\n")
	}
	return strings.NewReader(text.String())
}

// revisions is the input for a walk from some objects that stops at others.
func revisions(from, until []string) extra {
	all := slices.Clone(from)
	for _, id := range until {
		all = append(all, "^"+id)
	}
	return extra{stdin: lines(all)}
}

// CommitOf returns the commit that a name stands for in a checkout.
func (g Git) CommitOf(ctx context.Context, dir, name string) (string, error) {
	id, err := g.run(ctx, dir, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if refused(err) || strings.HasPrefix(id, "^") {
		return "", api.Errorf(api.CodeNotFound, "%s has no branch, tag or commit %q", dir, name)
	}
	return id, err
}

// Holds returns those of some objects that a repository has.
func (g Git) Holds(ctx context.Context, repo string, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	// A partial clone would ask its remote for each one.
	out, err := g.with(ctx, repo, extra{stdin: lines(ids), env: []string{"GIT_NO_LAZY_FETCH=1"}}, "cat-file", "--batch-check=%(objectname)")
	return slices.DeleteFunc(fields(out, '\n'), func(line string) bool { return strings.Contains(line, " ") }), err
}

// Negotiate finds where the history of some commits meets that of another clone,
// by asking which of ever more of them that clone has. It reports whether any is missing.
func (g Git) Negotiate(ctx context.Context, dir string, commits []string, ask func([]string) ([]string, error)) (shared []string, missing bool, err error) {
	const most = 1 << 18
	asked := map[string]bool{}
	for count := 64; ; count = min(count*8, most) {
		out, err := g.with(ctx, dir, revisions(commits, shared), "rev-list", fmt.Sprint("--max-count=", count), "--stdin")
		if err != nil {
			return nil, false, err
		}
		fresh := slices.DeleteFunc(fields(out, '\n'), func(id string) bool { return asked[id] })
		if len(fresh) == 0 {
			return shared, out != "", nil
		}
		for _, id := range fresh {
			asked[id] = true
		}
		has, err := ask(fresh)
		if err != nil {
			return nil, false, err
		}
		shared = append(shared, has...)
	}
}

// Pack writes what some objects reach, less what the shared ones do.
func (g Git) Pack(ctx context.Context, dir string, objects, shared []string, w io.Writer) error {
	x := revisions(objects, shared)
	x.stdout = w
	_, err := g.with(ctx, dir, x, "pack-objects", "--revs", "--thin", "--delta-base-offset", "--quiet", "--stdout")
	return err
}

// SnapshotTrees names the files of a Snapshot's Commit for Pack. A later snapshot
// does not descend from it, so naming the commit would not spare them.
func SnapshotTrees(commit string) []string {
	return []string{commit + "^{tree}", commit + "^2^{tree}", commit + "^3^{tree}"}
}

// AddPack stores a pack, if there is one, and checks that a commit is then whole.
func (g Git) AddPack(ctx context.Context, repo string, pack io.Reader, commit string) error {
	if pack != nil {
		if _, err := g.with(ctx, repo, extra{stdin: pack}, "index-pack", "--stdin", "--fix-thin"); err != nil {
			return err
		}
	}
	// The HEAD of a worktree that is being added is a bad object for a moment.
	_, err := g.with(ctx, repo, revisions([]string{commit}, nil), "rev-list", "--objects", "--quiet", "--stdin", "--single-worktree", "--not", "--all")
	if refused(err) {
		return api.Errorf(api.CodeConflict, "%s cannot be given the whole history of %.12s: %v", repo, commit, err).
			WithNext("if one of the two clones is shallow, run `git fetch --unshallow` in it")
	}
	return err
}

// SetRef points a ref, which must not be a branch, at a commit.
func (g Git) SetRef(ctx context.Context, repo, ref, commit string) error {
	if !strings.HasPrefix(ref, "refs/") || strings.HasPrefix(ref, "refs/heads/") {
		return api.Errorf(api.CodeInvalid, "%q must start with refs/, and cannot be a branch", ref)
	}
	_, err := g.run(ctx, repo, "update-ref", "--no-deref", ref, commit)
	return err
}
