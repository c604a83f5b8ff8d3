package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"panemesh/api"
)

// state is a worktree's changes, with where git keeps its own files.
type state struct {
	changes
	gitDir, operation string
}

func (c Checkout) state(ctx context.Context) (s state, err error) {
	if err := c.present(); err != nil {
		return s, err
	}
	if s.gitDir, err = c.gitPath(ctx, c.Path, "--git-dir"); err != nil {
		return s, err
	}
	s.operation = inProgress(s.gitDir)
	if s.changes, err = c.changes(ctx, c.Path, extra{}); err == nil && s.head == "" {
		err = s.recordable(c.Path, "")
	}
	return s, err
}

// Status compares the worktree with its last commit, and its branch with its base. It does not fetch.
func (c Checkout) Status(ctx context.Context) (status api.GitStatus, err error) {
	s, err := c.state(ctx)
	if err != nil {
		return status, err
	}
	trunk, err := c.trunk(ctx)
	if err != nil {
		return status, err
	}
	status = api.GitStatus{
		Branch: s.branch, Head: s.head, Base: short(trunk), Operation: s.operation,
		FilesChanged: len(union(s.staged, s.unstaged, s.unmerged, s.submodules)), UntrackedFiles: len(s.untracked) + len(s.nested),
	}
	status.HasUncommittedChanges, status.HasUntrackedFiles = status.FilesChanged > 0, status.UntrackedFiles > 0
	counts, err := c.git(ctx, "rev-list", "--left-right", "--count", s.head+"..."+trunk, "--")
	if err != nil {
		return status, err
	}
	if _, err := fmt.Sscan(counts, &status.Ahead, &status.Behind); err != nil {
		return status, err
	}
	up, err := c.upstreamOf(ctx, s.branch)
	if status.Upstream = short(up.tracking); err == nil && status.Ahead > 0 {
		status.Unpushed, _, err = c.unpushed(ctx, s.head, s.branch)
	}
	if err == nil && status.HasUncommittedChanges {
		var diff api.PanesDiffResult
		err = c.numstat(ctx, extra{}, s.head, &diff)
		status.Additions, status.Deletions = diff.Additions, diff.Deletions
	}
	status.State = stateWord(status, len(s.unmerged) > 0)
	return status, err
}

func stateWord(s api.GitStatus, conflicts bool) string {
	switch {
	case conflicts:
		return "conflict"
	case s.HasUncommittedChanges:
		return "modified"
	case s.HasUntrackedFiles:
		return "untracked"
	case s.Ahead > 0 && s.Behind > 0:
		return "diverged"
	case s.Ahead > 0:
		return "ahead"
	case s.Behind > 0:
		return "behind"
	}
	return "clean"
}

// numstat counts the lines that the files have gained and lost since a commit.
// diff-index is used because, unlike diff, it follows none of the user's settings.
func (c Checkout) numstat(ctx context.Context, x extra, from string, diff *api.PanesDiffResult) error {
	out, err := c.with(ctx, c.Path, x, "diff-index", "--numstat", "-z", "-M", from, "--")
	diff.Files = []api.DiffFile{}
	for items := fields(out, 0); len(items) > 0; items = items[1:] {
		part := strings.SplitN(items[0], "\t", 3)
		file := api.DiffFile{Path: part[2], Binary: part[0] == "-"}
		if file.Path == "" {
			file.OldPath, file.Path, items = items[1], items[2], items[2:]
		}
		file.Additions, _ = strconv.Atoi(part[0]) // A binary file has no lines.
		file.Deletions, _ = strconv.Atoi(part[1])
		diff.Files = append(diff.Files, file)
		diff.Additions, diff.Deletions = diff.Additions+file.Additions, diff.Deletions+file.Deletions
	}
	return err
}

// Diff compares the files, untracked ones included, with where the branch left its base or with its last commit.
func (c Checkout) Diff(ctx context.Context, uncommitted, withPatch bool) (diff api.PanesDiffResult, err error) {
	s, err := c.state(ctx)
	if err != nil {
		return diff, err
	}
	if diff.From = s.head; !uncommitted {
		trunk, err := c.trunk(ctx)
		if err != nil {
			return diff, err
		}
		if diff.From, err = c.forkPoint(ctx, trunk); err != nil {
			return diff, err
		}
	}
	scratch, err := os.MkdirTemp(s.gitDir, "panemesh-diff-")
	if err != nil {
		return diff, err
	}
	defer os.RemoveAll(scratch)
	index := filepath.Join(scratch, "index")
	if err := copyIndex(filepath.Join(s.gitDir, "index"), index); err != nil {
		return diff, err
	}
	x := extra{env: []string{"GIT_INDEX_FILE=" + index}}
	if len(s.untracked) > 0 {
		// The repositories inside are left out: one without commits would fail the rest.
		add := []string{"add", "--intent-to-add", "--", "."}
		for _, folder := range s.nested {
			add = append(add, ":(exclude,literal)"+folder)
		}
		if _, err := c.with(ctx, c.Path, x, add...); err != nil {
			return diff, err
		}
	}
	if err := c.numstat(ctx, x, diff.From, &diff); err != nil || !withPatch {
		return diff, err
	}
	var patch cappedPatch
	x.stdout = &patch
	if _, err = c.with(ctx, c.Path, x, "diff-index", "--patch", "-M", diff.From, "--"); patch.cut {
		err, patch.text = nil, patch.text[:bytes.LastIndexByte(patch.text, '\n')+1]
	}
	diff.Patch, diff.Truncated = string(patch.text), patch.cut
	return diff, err
}

func (c Checkout) forkPoint(ctx context.Context, trunk string) (string, error) {
	fork, err := c.git(ctx, "merge-base", "HEAD", trunk)
	if refused(err) {
		return "", api.Errorf(api.CodeConflict, "the branch in %s has no commit in common with %s", c.Path, short(trunk))
	}
	return fork, err
}

// cappedPatch stops git once it has written api.MaxPatch.
type cappedPatch struct {
	text []byte
	cut  bool
}

func (p *cappedPatch) Write(data []byte) (int, error) {
	n := min(len(data), api.MaxPatch-len(p.text))
	if p.text, p.cut = append(p.text, data[:n]...), n < len(data); p.cut {
		return n, errors.New("the patch is too long")
	}
	return n, nil
}
