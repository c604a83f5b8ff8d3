package durable

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestABatchReplacesNothingUntilItIsCommitted(t *testing.T) {
	for _, count := range []int{1, 3 * few} {
		dir := t.TempDir()
		check := func(want string) {
			t.Helper()
			for i := range count {
				if got, err := os.ReadFile(filepath.Join(dir, fmt.Sprint(i), "file")); string(got) != want {
					t.Fatalf("file %d of %d holds %q (%v), want %q", i, count, got, err, want)
				}
			}
		}
		var b Batch
		write := func(text string) {
			for i := range count {
				if err := b.WriteFile(filepath.Join(dir, fmt.Sprint(i), "file"), []byte(text), 0o400); err != nil {
					t.Fatal(err)
				}
			}
		}
		write("old")
		if err := b.Commit(); err != nil {
			t.Fatal(err)
		}
		write("discarded")
		check("old")
		b.Discard()
		write("new")
		broken := errors.New("broken")
		if err := b.Replace(filepath.Join(dir, "0", "file"), 0o600, func(*os.File) error { return broken }); !errors.Is(err, broken) {
			t.Errorf("got %v", err)
		}
		if err := b.Commit(); err != nil {
			t.Fatal(err)
		}
		check("new")
		if all, _ := filepath.Glob(filepath.Join(dir, "*", "*")); len(all) != count {
			t.Errorf("%d files became %q", count, all)
		}
	}
}

func TestAFileThatCannotBeSyncedReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	f, err := os.Create(filepath.Join(dir, "draft"))
	if err != nil {
		t.Fatal(err)
	}
	f.Close()
	var b Batch
	b.Add(f, filepath.Join(dir, "file"))
	err = b.Commit()
	if left, _ := os.ReadDir(dir); err == nil || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}
