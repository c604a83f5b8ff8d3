package worktree

import (
	"testing"

	"panemesh/api"
)

func TestPushLeavesTheBaseAlone(t *testing.T) {
	f := newFixture(t)
	f.sh(f.repo, `git init -q --bare ~/remote; git remote add origin ~/remote; git push -q origin main main:develop; git branch local`)
	remote, local := f.checkout(Request{Name: "develop", Base: "develop"}), f.checkout(Request{Name: "w", Base: "local"})
	f.git(local.Path, "switch", "local")
	for _, c := range []Checkout{remote, local} {
		f.git(c.Path, "commit", "--allow-empty", "-m", "mine")
		_, err := c.Push(t.Context(), false)
		fails(t, err, api.CodeRefused, c.Base+" is the base")
	}
	f.git(remote.Path, "switch", "-c", "mine")
	change, err := remote.Push(t.Context(), false)
	f.must(err)
	equal(t, change.Message, "Pushed mine to origin/mine.")
}

func TestPublishDoesNotGuessARemote(t *testing.T) {
	f := newFixture(t)
	f.sh(f.repo, `for r in company mine; do git init -q --bare ~/$r; git remote add $r ~/$r; done; : >draft`)
	publish := func() error {
		s, err := f.Standing(t.Context(), f.repo, true)
		f.must(err)
		return f.Publish(t.Context(), s, "", "second")
	}
	fails(t, publish(), api.CodeAmbiguous, "several remotes")
	equal(t, f.git(f.repo, "status", "--porcelain"), "?? draft")
	f.git(f.repo, "push", "-u", "mine", "HEAD")
	f.must(publish())
	equal(t, f.git(f.repo, "for-each-ref", "--format=%(refname:short) %(subject)", "refs/remotes"), "mine/main second")
}
