package worktree

import (
	"fmt"
	"testing"

	"panemesh/api"
)

func TestUnstashLeavesWhatIsStaged(t *testing.T) {
	f := newFixture(t)
	f.commitFiles()
	const (
		stashed = `echo staged >a; git add a; echo unstaged >>a; echo changed >b; git rm -q c; echo added >new; git add new; echo loose >loose;`
		staged  = `echo staged >d; git add d; echo unstaged >>d; git rm -q e; git mv f moved; echo mine >mine; git add mine; : >meant; git add -N meant;`
	)
	checkout := func(script string) Checkout {
		p := f.create(Request{Name: "w"})
		c := Checkout{Git: f.Git, ID: "pane_" + p.Branch, Repo: f.repo, Path: p.Path}
		f.sh(c.Path, stashed)
		_, err := c.Stash(t.Context())
		f.must(err)
		f.sh(c.Path, script)
		return c
	}
	c, both := checkout(staged), f.create(Request{Name: "both"}).Path
	f.sh(both, stashed+staged)
	_, err := c.Unstash(t.Context())
	f.must(err)
	equal(t, f.contents(c.Path), f.contents(both))

	f.sh(both, `git reset -q --hard; git clean -qf; : >gone; git add -N gone; rm gone`)
	change, err := Checkout{Git: f.Git, Repo: f.repo, Path: both}.Stash(t.Context())
	equal(t, fmt.Sprint(change.Changed, err), "false <nil>")

	for script, text := range map[string]string{
		`echo other >b; git commit -qam other;` + staged: "conflicts in b",
		`echo other >b; git add b; echo b >b`:            "in its way: b",
	} {
		c := checkout(script)
		before := f.contents(c.Path)
		_, err := c.Unstash(t.Context())
		fails(t, err, api.CodeConflict, text)
		equal(t, f.contents(c.Path), before)
	}
}
