package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"panemesh/api"
	"panemesh/exec"
)

// Saved is all that is needed to bring a worktree back.
type Saved struct {
	Head string `json:"head"`
	// Branch is empty if HEAD was detached.
	Branch string `json:"branch,omitempty"`
	// Work is the Commit of a Snapshot, if anything was uncommitted.
	Work string `json:"work,omitempty"`
	// Whole is why the folder is set aside as it is, if a ref cannot hold what is in it.
	Whole string `json:"whole,omitempty"`
}

// Ref keeps an archived Pane's commits and uncommitted work from git's garbage collection.
func (c Checkout) Ref() string { return "refs/panemesh/archive/" + c.ID }

func (c Checkout) beside(suffix string) string {
	return filepath.Join(filepath.Dir(c.Path), "."+filepath.Base(c.Path)+"."+api.TokenFrom(c.ID)+"."+suffix)
}

// Shelf is where Remove puts a worktree that is kept whole.
func (c Checkout) Shelf() string { return c.beside("archived") }

// Save puts the worktree's state under Ref, and changes nothing else. The ignored
// files that .worktreeinclude names go to the folder private, since they hold secrets.
func (c Checkout) Save(ctx context.Context, private string) (saved Saved, err error) {
	// The objects and the ref must be on the disk before the files are taken away.
	c.Env = configured(c.environment(), "core.fsync", "committed,reference")
	common, err := c.commonDir(ctx, c.Repo)
	if err != nil {
		return saved, err
	}
	record := records(common)[c.Path]
	switch {
	case !exists(c.Path) && record != "":
		saved.Head = c.commitOf(ctx, record, "HEAD")
		saved.Branch, _ = c.run(ctx, record, "branch", "--show-current")
	case !exists(c.Path):
		saved.Head, saved.Branch = c.commitOf(ctx, c.Repo, "refs/heads/"+c.Branch), c.Branch
	case record == "" || c.present() != nil:
		return Saved{Whole: c.Path + " is no longer a git worktree"}, nil
	default:
		if saved, err = c.saveFiles(ctx, record, private); err != nil {
			return saved, err
		}
	}
	if tip := cmp.Or(saved.Work, saved.Head); tip != "" {
		_, err = c.run(ctx, c.Repo, "update-ref", c.Ref(), tip)
	}
	return saved, err
}

func (c Checkout) saveFiles(ctx context.Context, record, private string) (Saved, error) {
	var inner api.Unshared
	if err := c.examineInner(ctx, record, &inner); err != nil {
		return Saved{}, err
	}
	snap, err := c.Snapshot(ctx, c.Path, false)
	if held := union(inner.Files, inner.UnpushedRepositories); len(held) > 0 {
		err = api.Errorf(api.CodeConflict, "repositories inside it have work of their own: %s", Some(held))
	}
	if api.Is(err, api.CodeConflict) {
		return Saved{Head: c.commitOf(ctx, c.Path, "HEAD"), Whole: err.Error()}, nil
	} else if err != nil {
		return Saved{}, err
	}
	saved := Saved{Head: snap.Head, Branch: snap.Branch}
	// The trees are compared too, for the files that git has been told not to look at.
	if _, differs := c.git(ctx, "diff-tree", "--quiet", snap.Head, snap.Commit); differs != nil || len(snap.Dirty) > 0 {
		saved.Work = snap.Commit
	}
	if err := errors.Join(os.RemoveAll(private), os.MkdirAll(private, 0o700)); err != nil {
		return saved, err
	}
	return saved, c.copyIncluded(ctx, c.Path, private)
}

// configured adds a setting to those that an environment gives git.
func configured(env []string, key, value string) []string {
	n, _ := strconv.Atoi(exec.Getenv(env, "GIT_CONFIG_COUNT"))
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", n+1), fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, value))
}

// Remove takes a saved worktree away in one step, and can be repeated. EmptyTrash then frees the space.
func (c Checkout) Remove(ctx context.Context, saved Saved) error {
	return c.locked(ctx, c.Repo, func(common string) error {
		record, to := records(common)[c.Path], c.beside("trash")
		if saved.Whole != "" {
			to = c.Shelf()
		}
		if record != "" && saved.Whole != "" {
			// Its index and its submodules are in the record, which a lock keeps from being pruned.
			if err := os.WriteFile(filepath.Join(record, "locked"), []byte("archived in "+to), 0o644); err != nil {
				return err
			}
		}
		if exists(c.Path) {
			if err := cmp.Or(c.EmptyTrash(), os.Rename(c.Path, to)); err != nil {
				return err
			}
		}
		if record == "" || saved.Whole != "" {
			return nil
		}
		return os.RemoveAll(record)
	})
}

// EmptyTrash deletes the files of a worktree that Remove took away.
func (c Checkout) EmptyTrash() error {
	trash := c.beside("trash")
	if os.RemoveAll(trash) == nil {
		return nil
	}
	// Package managers leave folders that nobody may write to.
	_ = filepath.WalkDir(trash, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // The removal reports what this could not change.
		}
		return nil
	})
	return os.RemoveAll(trash)
}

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
		return branch, c.copyIncluded(ctx, c.Repo, c.Path)
	}
	return branch, copyTree(private, c.Path)
}

// branchFor returns the first branch that can take the saved work.
func (c Checkout) branchFor(ctx context.Context, saved Saved) (branch string, isNew bool, err error) {
	branches, err := c.branches(ctx, c.Repo)
	if err != nil {
		return "", false, err
	}
	list, err := c.run(ctx, c.Repo, "worktree", "list", "--porcelain")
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
		fits := tip == saved.Head || tip != "" && n == 0 && saved.Work == "" && c.contains(ctx, tip, saved.Head)
		if fits && !slices.Contains(fields(list, '\n'), "branch refs/heads/"+branch) {
			return branch, false, nil
		}
	}
}

func (c Checkout) contains(ctx context.Context, tip, commit string) bool {
	_, err := c.run(ctx, c.Repo, "merge-base", "--is-ancestor", commit, tip)
	return err == nil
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
