package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestRecoverAfterAPowerCutAtEveryByte(t *testing.T) {
	whole := sealed([]byte("new"))
	for _, name := range []string{"replaced", "first"} {
		for length := range len(whole) + 1 {
			stage := Stage(t.TempDir())
			if err := stage.Seal(filepath.Join(string(stage), "replaced", "file"), []byte("old")); err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(os.WriteFile(filepath.Join(stage.folder(), name+"%2Ffile"), whole[:length], 0o600), stage.Recover()); err != nil {
				t.Fatal(err)
			}
			got, err := Unseal(filepath.Join(string(stage), name, "file"))
			isRight := string(got) == "new"
			if length < len(whole) {
				isRight = name == "replaced" && string(got) == "old" || name == "first" && errors.Is(err, fs.ErrNotExist)
			}
			if left, _ := os.ReadDir(stage.folder()); !isRight || len(left) > 0 {
				t.Errorf("with %d of %d bytes, the %s file has %q (%v), and %v is left", length, len(whole), name, got, err, left)
			}
		}
	}
}
