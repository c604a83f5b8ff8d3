package worktree

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyMissingCommitsArePacked(t *testing.T) {
	f := newFixture(t)
	ctx, other := t.Context(), filepath.Join(f.home, "other")
	var pack bytes.Buffer
	outline, err := f.Outline(ctx, f.repo)
	f.must(err)
	f.must(f.Pack(ctx, f.repo, []string{outline.Refs[outline.Head]}, nil, &pack))
	f.must(f.Clone(ctx, other, outline, &pack))
	// Each side goes its own way, this one for longer than the first question reaches.
	f.git(other, "commit", "--allow-empty", "-m", "theirs")
	var history strings.Builder
	for i := range 100 {
		fmt.Fprintf(&history, "commit refs/heads/long\ncommitter T <t@example.com> %d +0000\ndata 0\n", 2000000000+i)
		if i == 0 {
			history.WriteString("from main\n")
		}
	}
	_, err = f.with(ctx, f.repo, extra{stdin: strings.NewReader(history.String())}, "fast-import")
	f.must(err)
	tip, ask := f.git(f.repo, "rev-parse", "long"), func(ids []string) ([]string, error) { return f.Holds(ctx, other, ids) }

	if f.AddPack(ctx, other, nil, tip) == nil {
		t.Error("a commit that is not there counts as whole")
	}
	shared, missing, err := f.Negotiate(ctx, f.repo, []string{tip}, ask)
	f.must(err)
	equal(t, fmt.Sprint(shared, missing), fmt.Sprint([]string{outline.Refs[outline.Head]}, true))
	f.must(f.Pack(ctx, f.repo, []string{tip}, shared, &pack))
	equal(t, pack.Bytes()[11], 100) // The header counts the objects.
	// This is how a worktree looks while git adds it.
	f.git(other, "worktree", "add", "--detach", t.TempDir()+"/half")
	f.write(other, ".git/worktrees/half/HEAD", strings.Repeat("0", 40)+"\n")
	f.must(f.AddPack(ctx, other, &pack, tip))
	_, missing, err = f.Negotiate(ctx, f.repo, []string{tip}, ask)
	f.must(err)
	equal(t, missing, false)
}
