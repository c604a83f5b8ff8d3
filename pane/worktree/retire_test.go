package worktree

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestATagDoesNotCountAsPushed(t *testing.T) {
	f := newFixture(t)
	c := f.checkout(Request{Name: "w"})
	inner := filepath.Join(c.Path, "node_modules", "lib")
	f.git(f.home, "clone", "--quiet", f.repo, inner)
	f.sh(inner, `git commit -q --allow-empty -m mine; git tag v1`)
	e, _, err := c.Evidence(t.Context())
	equal(t, fmt.Sprint(e.UnpushedRepositories, err), "[node_modules/lib] <nil>")

	// This is how a clone of a release stands.
	f.sh(inner, `git checkout -q --detach; git branch -qD main`)
	e, _, err = c.Evidence(t.Context())
	equal(t, fmt.Sprint(e.UnpushedRepositories, err), "[] <nil>")
}

func TestSaveKeepsWhatEitherIncludeFileNames(t *testing.T) {
	f := newFixture(t)
	f.write(f.repo, includeFile, "given.log\n")
	f.write(f.repo, "given.log", "")
	c, private := f.checkout(Request{Name: "w"}), filepath.Join(f.home, "private")
	f.sh(c.Path, `: >.env; : >other.log`)
	_, err := c.Save(t.Context(), private)
	f.must(err)
	kept, err := fs.Glob(os.DirFS(private), "*")
	equal(t, fmt.Sprint(kept, err), "[.env given.log] <nil>")
}
