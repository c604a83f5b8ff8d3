package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"panemesh/api"
)

// retained takes a checkpoint, after an earlier one if that is given.
func (f *fixture) retained(c Checkpoints, previous api.Task) api.Task {
	f.t.Helper()
	snap, err := c.Read(f.t.Context())
	f.must(err)
	f.must(c.Retain(f.t.Context(), snap.Commit, previous.Snapshot))
	return api.Task{Head: snap.Head, Branch: snap.Branch, Snapshot: snap.Commit}
}

func (f *fixture) rewind(c Checkpoints, to api.Task) api.Rewind {
	f.t.Helper()
	now := f.retained(c, to)
	rewind, snapshot, err := c.PlanRewind(f.t.Context(), now, to)
	f.must(err)
	f.must(c.Unprune(f.t.Context(), to.Head))
	f.must(c.Switch(f.t.Context(), now.Snapshot, snapshot, rewind.Branch, "undo"))
	_, err = c.SpareIgnored(f.t.Context(), now.Snapshot, snapshot)
	f.must(err)
	return rewind
}

func TestACheckpointOutlastsARebaseAndAddsNothingToTheRepository(t *testing.T) {
	f := newFixture(t)
	c := Checkpoints{Checkout: f.checkout(Request{Name: "task"})}
	first := f.retained(c, api.Task{})
	f.commitFile(c.Path, "committed", "one")
	f.write(c.Path, "staged", "two")
	f.git(c.Path, "add", "staged")
	f.write(c.Path, "untracked", "three")
	f.write(c.Path, ".env", "secret")
	repository := func() string {
		return f.git(f.repo, "cat-file", "--batch-all-objects", "--batch-check") + f.git(f.repo, "for-each-ref")
	}
	before := repository()
	then := f.retained(c, first)
	equal(t, repository(), before)

	f.git(f.home, "init", "--bare", "mirror")
	mirror := filepath.Join(f.home, "mirror")
	f.git(f.repo, "push", "--mirror", mirror)
	sent, err := f.Holds(t.Context(), mirror, []string{then.Snapshot, f.git(c.Path, "hash-object", ".env"), f.git(c.Path, "hash-object", "untracked")})
	f.must(err)
	equal(t, len(sent), 0)

	f.git(c.Path, "reset", "--hard")
	f.git(c.Path, "clean", "-fdx")
	f.commitFile(f.repo, "news", "")
	f.git(c.Path, "rebase", "main")
	f.git(c.Path, "update-ref", "-d", "ORIG_HEAD")
	f.git(f.repo, "reflog", "expire", "--expire=now", "--all")
	f.git(f.repo, "gc", "--prune=now")
	equal(t, f.commitOf(t.Context(), f.repo, then.Head), "")
	f.must(c.Repack(t.Context(), []string{then.Snapshot}))
	f.must(c.CheckWhole(t.Context(), then.Snapshot))
	fails(t, c.CheckWhole(t.Context(), first.Snapshot), api.CodeNotFound, "pruned")

	equal(t, f.rewind(c, then).Dropped, 2)
	equal(t, f.capture(c.Checkout).Commit, then.Snapshot)
	f.git(f.repo, "fsck", "--full")
}

func TestARewindMovesNoPushedCommitAndNoOtherBranch(t *testing.T) {
	f := newFixture(t)
	c := Checkpoints{Checkout: f.checkout(Request{Name: "task"})}
	then := f.retained(c, api.Task{})
	f.git(c.Path, "checkout", "-b", "other")
	f.commitFile(c.Path, "aside", "")
	other := f.git(c.Path, "rev-parse", "HEAD")
	f.rewind(c, then)
	equal(t, f.git(c.Path, "status", "--short", "--branch"), "## task")
	equal(t, f.git(c.Path, "rev-parse", "other"), other)

	f.commitFile(c.Path, "pushed", "")
	pushed := f.git(c.Path, "rev-parse", "HEAD")
	f.git(c.Path, "update-ref", "refs/remotes/origin/task", pushed)
	equal(t, f.rewind(c, then).Stays, "origin/task has them already")
	equal(t, f.git(c.Path, "rev-parse", "HEAD"), pushed)
	equal(t, f.git(c.Path, "status", "--short"), "D  pushed")
}

func TestARewindLeavesTheFilesWhoseIgnoreRuleATurnDeleted(t *testing.T) {
	f := newFixture(t)
	c := Checkpoints{Checkout: f.checkout(Request{Name: "task"})}
	f.write(c.Path, "notes/mine.log", "only here")
	f.write(c.Path, ".env", "as it was")
	private := filepath.Join(c.Path, "notes/mine.log")
	f.must(os.Chmod(private, 0o600))
	then := f.retained(c, api.Task{})
	f.write(c.Path, ".gitignore", "")
	f.write(c.Path, ".env", "changed")
	f.write(c.Path, "new", "")
	f.rewind(c, then)
	equal(t, f.capture(c.Checkout).Commit, then.Snapshot)
	equal(t, files(filepath.Dir(private)), "mine.log=only here")
	equal(t, f.mode(private), 0o600)
}

func TestACheckpointRefusesTooMuch(t *testing.T) {
	f := newFixture(t)
	c := Checkpoints{Checkout: f.checkout(Request{Name: "task"})}
	f.write(c.Path, "dump", "")
	f.must(os.Truncate(filepath.Join(c.Path, "dump"), maxCheckpointBytes+1))
	_, err := c.Read(t.Context())
	fails(t, err, api.CodeTooLarge, "most of all dump")
}

// BenchmarkCheckpoint times one of a changed file among 20,000, in turns with `git status`.
func BenchmarkCheckpoint(b *testing.B) {
	f := fixtureFor(b)
	for i := range 20_000 {
		f.write(f.repo, fmt.Sprintf("src/%d/%d/file-%d.go", i%40, i%1000, i), fmt.Sprintln(i%100))
	}
	// Git reads again each file that is no older than its index.
	time.Sleep(time.Second)
	f.git(f.repo, "add", ".")
	f.git(f.repo, "commit", "-qm", "files")
	f.git(f.repo, "checkout", "-qb", "task")
	c := Checkpoints{Checkout: Checkout{Git: f.Git, Repo: f.repo, Path: f.repo, Branch: "task", Base: "main", Store: filepath.Join(f.home, "store")}}
	var previous string
	var status, whole []float64
	for b.Loop() {
		f.write(f.repo, "src/0/0/file-0.go", fmt.Sprintln("changed", len(whole)))
		began := time.Now()
		snap, err := c.Read(b.Context())
		f.must(err)
		f.must(c.Retain(b.Context(), snap.Commit, previous))
		whole = append(whole, time.Since(began).Seconds())
		previous = snap.Commit

		began = time.Now()
		f.git(f.repo, "status")
		status = append(status, time.Since(began).Seconds())
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(status)*1000, "git-status-ms")
	b.ReportMetric(median(whole)/median(status), "x-git-status")
	b.ReportMetric(float64(Measure(c.Store).Bytes)/float64(len(whole))/1000, "KB-stored")
}
