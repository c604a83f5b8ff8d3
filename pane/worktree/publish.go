package worktree

import (
	"context"
	"maps"
	"slices"
	"strings"

	"panemesh/api"
)

// Uncommitted counts the files that Publish would commit. It refuses what Publish would.
func (s Standing) Uncommitted(except string) (int, error) {
	name := s.relative(except)
	switch {
	case s.unchosen != nil && (!s.Pushed || s.DirtyBesides(except) > 0):
		return 0, s.unchosen
	case slices.Contains(s.changes.staged, name):
		return 0, api.Errorf(api.CodeConflict, "the note %s is staged, and would be committed", name).WithNext("git restore --staged -- %s", name)
	case s.operation != "" || s.changes.unmerged != nil || s.changes.nested != nil:
		return 0, s.Carriable()
	}
	return s.DirtyBesides(except), nil
}

// Publish commits all that is uncommitted but one file, and pushes the branch without force.
func (g Git) Publish(ctx context.Context, s Standing, except, message string) error {
	count, err := s.Uncommitted(except)
	if err != nil {
		return err
	}
	if count > 0 {
		add := []string{"add", "--all", "--", "."}
		if count < s.Dirty {
			add = append(add, ":(exclude,literal)"+s.relative(except))
		}
		if _, err := g.run(ctx, s.Top, add...); err != nil {
			return err
		}
		// Changes in the index and in the files may cancel out.
		if _, differs := g.run(ctx, s.Top, "diff-index", "--cached", "--quiet", "HEAD", "--"); differs != nil {
			if err := g.commit(ctx, s.Top, message); err != nil {
				return err
			}
		}
	}
	if count == 0 && s.Pushed {
		return nil
	}
	_, err = g.push(ctx, s.Top, s.Remote, "HEAD:refs/heads/"+s.Branch, "--quiet")
	if refused(err) {
		return api.Errorf(api.CodeFailed, "%v", err).WithNext("your work is committed; make `git push %s %s` succeed, then hand off again", s.Remote, s.Branch)
	}
	return err
}

// RemoteFor returns the name of a repository's remote for an owner/name, origin if there are several.
func (g Git) RemoteFor(ctx context.Context, repo, ownerAndName string) (name string, err error) {
	remotes, err := g.Remotes(ctx, repo)
	for _, other := range slices.Sorted(maps.Keys(remotes)) {
		if strings.EqualFold(OwnerAndName(remotes[other]), ownerAndName) && (name == "" || other == "origin") {
			name = other
		}
	}
	return name, err
}

// FetchCommit fetches a branch and confirms that a commit is on it.
func (g Git) FetchCommit(ctx context.Context, repo, remote, branch, commit string) error {
	tracking := "refs/remotes/" + remote + "/" + branch
	err := g.fetchInto(ctx, repo, "--no-tags", "--", remote, "+refs/heads/"+branch+":"+tracking)
	if err == nil && !g.Reaches(ctx, repo, tracking, commit) {
		return api.Errorf(api.CodeConflict, "%s/%s does not hold commit %.12s", remote, branch, commit).WithNext("push the branch again, or hand off with --carry")
	}
	return explainRemote(err)
}
