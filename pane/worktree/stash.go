package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"panemesh/api"
)

// stashMark, with a Pane's id, is the message of a stash that Stash made.
const stashMark = "panemesh "

// Stash puts away the uncommitted changes and the untracked files.
func (c Checkout) Stash(ctx context.Context) (change api.GitChange, err error) {
	s, err := c.settled(ctx)
	files := union(s.staged, s.unstaged, s.untracked)
	if err != nil || len(files) == 0 {
		return unchanged("There is nothing to stash."), err
	}
	if len(s.intents) > 0 {
		// Git cannot stash what `git add -N` has left.
		list := extra{stdin: strings.NewReader(strings.Join(s.intents, "\x00"))}
		if _, err := c.with(ctx, c.Path, list, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return change, err
		}
	}
	return changed("Stashed %s.", Some(files)), c.locked(ctx, c.Repo, func(string) error {
		_, err := c.git(ctx, "stash", "push", "--quiet", "--include-untracked", "--message", stashMark+c.ID)
		return err
	})
}

// stashes lists the stash, the newest first. Each is its commit, a space and its subject.
func (c Checkout) stashes(ctx context.Context) ([]string, error) {
	out, err := c.git(ctx, "stash", "list", "--no-show-signature", "--format=%H %gs")
	return fields(out, '\n'), err
}

// owns reports whether a stash was made for this Pane, or by hand on its branch.
func (c Checkout) owns(stash, branch string) bool {
	where, message, _ := strings.Cut(stash, ": ")
	if id, marked := strings.CutPrefix(message, stashMark); marked && strings.HasPrefix(id, api.KindPane+"_") {
		return id == c.ID
	}
	return strings.HasSuffix(where, " On "+branch) || strings.HasSuffix(where, " WIP on "+branch)
}

// Unstash applies and drops the Pane's last stash. If it cannot be applied, the worktree and the stash stay as they were.
func (c Checkout) Unstash(ctx context.Context) (change api.GitChange, err error) {
	s, err := c.settled(ctx)
	if err != nil {
		return change, err
	}
	err = c.locked(ctx, c.Repo, func(string) error {
		stashes, err := c.stashes(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(stashes, func(stash string) bool { return c.owns(stash, s.branch) })
		if i < 0 {
			return api.Errorf(api.CodeNotFound, "this Pane has no stash")
		}
		chosen := stashes[i]
		commit, _, _ := strings.Cut(chosen, " ")
		if err := c.applyStash(ctx, s, commit); err != nil {
			return err
		}
		change = changed("Applied and dropped the stash %.7s.", commit)
		// Anyone's stash in the meantime has renumbered them all.
		if stashes, err = c.stashes(ctx); slices.Contains(stashes, chosen) {
			_, err = c.git(ctx, "stash", "drop", "--quiet", fmt.Sprintf("stash@{%d}", slices.Index(stashes, chosen)))
		}
		return err
	})
	return change, err
}

func (c Checkout) applyStash(ctx context.Context, before state, stash string) error {
	out, err := c.git(ctx, "diff-tree", "-r", "-z", "--name-only", stash+"^", stash)
	if err != nil {
		return err
	}
	touched := fields(out, 0)
	out, _ = c.git(ctx, "ls-tree", "-r", "-z", "--name-only", stash+"^3") // It is missing without untracked files.
	untracked := fields(out, 0)
	// Undoing a conflict would take with it what is staged, and what shares a file with the stash.
	inTheWay := slices.Concat(before.staged, before.intents,
		slices.DeleteFunc(before.unstaged, func(name string) bool { return !slices.Contains(touched, name) }),
		slices.DeleteFunc(slices.Clone(untracked), func(name string) bool { return !exists(filepath.Join(c.Path, name)) }))
	if len(inTheWay) > 0 {
		return api.Errorf(api.CodeConflict, "the stash was not applied, because these files are in its way: %s", Some(union(inTheWay))).
			WithNext("commit or move them, then try again")
	}
	if _, err = c.git(ctx, "stash", "apply", "--quiet", "--index", stash); refused(err) && strings.Contains(err.Error(), "without --index") {
		_, err = c.git(ctx, "stash", "apply", "--quiet", stash)
	}
	if err == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	after, undone := c.changes(ctx, c.Path, extra{})
	if undone == nil {
		_, undone = c.git(ctx, "reset", "--quiet", "--merge")
	}
	for _, name := range untracked {
		os.Remove(filepath.Join(c.Path, name))
	}
	if undone != nil || len(after.unmerged) == 0 {
		return errors.Join(err, undone)
	}
	return conflictIn("applying the stash", after.unmerged).WithNext("it is kept; in %s, run git stash apply %.12s and resolve them", c.Path, stash)
}
