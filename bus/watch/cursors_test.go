package watch

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

func TestTheOldestCursorsGiveWay(t *testing.T) {
	dir := t.TempDir()
	expired, old := filepath.Join(dir, "expired"), filepath.Join(dir, "old")
	for path, age := range map[string]time.Duration{expired: cursorLife + time.Hour, old: cursorLife - time.Hour} {
		must(t, os.WriteFile(path, nil, 0o600))
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	kept := func(path string) bool { _, err := os.Stat(path); return err == nil }
	cs := openCursors(dir, slog.New(slog.DiscardHandler))
	use := func(name string) {
		_, err := cs.find(name, false)
		must(t, err)
	}
	for i := range maxCursors - 1 {
		use(strconv.Itoa(i))
	}
	use("0")
	if kept(expired) || !kept(old) {
		t.Fatalf("at the limit, expired is kept: %v, and old: %v", kept(expired), kept(old))
	}
	use("new")
	if kept(old) || cs.open["0"] == nil || cs.open["1"] != nil || cs.open["new"] == nil || len(cs.open) != maxCursors*9/10+1 {
		t.Errorf("past the limit, old is kept: %v, with %d others", kept(old), len(cs.open))
	}
}
