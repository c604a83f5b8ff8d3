package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"panemesh/api"
)

// Revive undoes Save and Remove, and returns the branch that the worktree is on.
// That is a new one if the old has moved away from the saved work or is in use
// elsewhere. Until Forget, it can be repeated.
func (c Checkout) Revive(ctx context.Context, saved Saved, private string) (branch string, err error) {
	err = c.locked(ctx, c.Repo, func(common string) error {
		claim, record := c.beside("restoring"), records(common)[c.Path]
		if exists(c.Path) && !exists(claim) {
			return api.Errorf(api.CodeConflict, "something else is now at %s", c.Path).WithNext("move it away, then try again")
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(claim), 0o700), os.WriteFile(claim, nil, 0o600)); err != nil {
			return err
		}
		if saved.Whole != "" {
			branch, err = c.Branch, c.unshelve(record)
			return err
		}
		wipe := func() error { return errors.Join(os.RemoveAll(c.Path), os.RemoveAll(records(common)[c.Path])) }
		if err := wipe(); err != nil {
			return err
		}
		if branch, err = c.checkOut(ctx, saved, private); err != nil {
			return errors.Join(err, wipe(), os.Remove(claim))
		}
		return nil
	})
	return branch, err
}

func (c Checkout) unshelve(record string) error {
	if !exists(c.Path) {
		if err := os.Rename(c.Shelf(), c.Path); err != nil {
			return fmt.Errorf("the worktree that was set aside cannot be brought back: %w", err)
		}
	}
	if record == "" {
		return nil
	}
	return os.RemoveAll(filepath.Join(record, "locked"))
}

func (c Checkout) checkOut(ctx context.Context, saved Saved, private string) (branch string, err error) {
	if saved.Head == "" {
		if _, saved.Head, err = c.base(ctx, c.Repo, ""); err != nil {
			return "", err
		}
	}
	args := []string{"--detach", c.Path, saved.Head}
	if saved.Branch != "" {
		var isNew bool
		if branch, isNew, err = c.branchFor(ctx, saved); err != nil {
			return "", err
		}
		if args = []string{c.Path, branch}; isNew {
			args = []string{"--no-track", "-b", branch, c.Path, saved.Head}
		}
	}
	if _, err := c.run(ctx, c.Repo, append([]string{"worktree", "add", "--quiet"}, args...)...); err != nil {
		return "", err
	}
	if saved.Work != "" {
		if err := c.Apply(ctx, c.Path, saved.Work); err != nil {
			return "", err
		}
	}
	if !exists(private) {
		return branch, c.copyIncluded(ctx, c.Repo, c.Repo, c.Path)
	}
	return branch, copyTree(private, c.Path)
}

// branchFor returns the first branch that can take the saved work.
func (c Checkout) branchFor(ctx context.Context, saved Saved) (branch string, isNew bool, err error) {
	branches, err := c.branches(ctx, c.Repo)
	if err != nil {
		return "", false, err
	}
	inUse, err := c.checkedOut(ctx, c.Repo)
	if err != nil {
		return "", false, err
	}
	for n := 0; ; n++ {
		if branch = saved.Branch; n > 0 {
			branch = fmt.Sprintf("%s-restored-%d", filepath.Base(c.Path), n)
		}
		if !slices.ContainsFunc(branches, func(b string) bool { return clash(b, branch) }) {
			return branch, true, nil
		}
		tip := c.commitOf(ctx, c.Repo, "refs/heads/"+branch)
		fits := tip == saved.Head || tip != "" && n == 0 && saved.Work == "" && c.Reaches(ctx, c.Repo, tip, saved.Head)
		if fits && !inUse[branch] {
			return branch, false, nil
		}
	}
}

// copyTree copies the files of one folder into another, and overwrites nothing.
func copyTree(from, to string) error {
	root, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if err = copyFile(from, root, name); errors.Is(err, fs.ErrExist) {
				return nil
			}
		}
		return err
	})
}

// Forget drops what Save kept, once the worktree is in use again.
func (c Checkout) Forget(ctx context.Context) error {
	if err := os.RemoveAll(c.beside("restoring")); err != nil || !exists(c.Repo) {
		return err
	}
	_, err := c.run(ctx, c.Repo, "update-ref", "-d", c.Ref())
	return err
}
