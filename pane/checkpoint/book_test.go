package checkpoint

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"panemesh/api"
	"panemesh/pane/worktree"
)

// filesOnly is a Pane without panels.
type filesOnly struct{ Panes }

func (filesOnly) Sketch(_ context.Context, _ string, snap worktree.Snapshot) (api.Task, error) {
	return api.Task{Head: snap.Head, Snapshot: snap.Commit}, nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newCheckout makes a repository with one commit, and the folder for its checkpoints.
func newCheckout(t *testing.T) (tree worktree.Checkout, folder string) {
	repo, folder := t.TempDir(), t.TempDir()
	git := worktree.Git{Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + folder, "GIT_CONFIG_NOSYSTEM=1"}}
	first := exec.Command("sh", "-c", "git init -qb main && git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m first")
	first.Dir = repo
	first.Env = git.Env
	must(t, first.Run())
	return worktree.Checkout{Git: git, Repo: repo, Path: repo, Branch: "main", Base: "main", Store: filepath.Join(folder, "objects")}, folder
}

func TestAFullStoreLosesItsOldestTurns(t *testing.T) {
	tree, folder := newCheckout(t)
	const each = 100 << 10
	b := &book{panes: filesOnly{}, path: filepath.Join(folder, "turns"), room: 4 * each}
	b.tree.Checkout = tree
	for i := range 5 {
		noise := make([]byte, each)
		rand.Read(noise)
		must(t, os.WriteFile(filepath.Join(tree.Path, "noise"), noise, 0o644))
		b.prompted("p", fmt.Sprint("turn ", i), false, second(i))
		b.begin("p", "pf", second(i))
		must(t, b.finish(t.Context(), b.running("p")))
		if size := b.size().Bytes; size > b.room {
			t.Errorf("after turn %d the store has %d bytes", i+1, size)
		}
	}
	if len(b.Turns) == 5 || b.Turns[len(b.Turns)-1].Number != 5 {
		t.Errorf("%d turns are left", len(b.Turns))
	}
	for _, snapshot := range b.snapshots() {
		must(t, b.tree.CheckWhole(t.Context(), snapshot))
	}
}
