package worktree

import (
	"context"

	"panemesh/api"
)

// Follow points a branch at the commit that its namesake elsewhere has moved to
// from last. It refuses with api.CodeConflict when the branch is checked out, or has commits of its own.
func (g Git) Follow(ctx context.Context, repo, branch, last, commit string) error {
	ref := "refs/heads/" + branch
	tip := g.commitOf(ctx, repo, ref)
	if tip == commit {
		return nil
	}
	inUse, err := g.checkedOut(ctx, repo)
	if err != nil {
		return err
	}
	if inUse[branch] {
		return api.Errorf(api.CodeConflict, "the branch %s is checked out", branch)
	}
	if tip != "" && tip != last && !g.Reaches(ctx, repo, commit, tip) {
		return api.Errorf(api.CodeConflict, "the branch %s has commits of its own", branch)
	}
	if _, err = g.run(ctx, repo, "update-ref", ref, commit, tip); refused(err) {
		return api.Errorf(api.CodeConflict, "the branch %s cannot be set: %v", branch, err)
	}
	return err
}
