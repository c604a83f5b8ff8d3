package e2e

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
)

// noise is text that does not compress much, so that its size shows in a transfer.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text() + "\n")
	}
	return text.String()
}

func TestReposAddFromHere(t *testing.T) {
	t.Parallel()
	laptop, devbox := harness.Pair(t)
	repo := laptop.Repo("app")
	laptop.Git(repo, "tag", "-a", "v1", "-m", "v1")
	laptop.Git(repo, "remote", "add", "origin", "https://me:token@example.invalid/me/app.git")
	laptop.Git(repo, "switch", "-c", "feature")
	add := []string{"repos", "add", "--machine", "devbox", "--from-here", "--yes"}

	laptop.Fails(api.CodeInvalid, add...)
	laptop.In(repo).Fails(api.CodeInvalid, "repos", "add", "--from-here", "--yes")
	devbox.Write("taken/file", "mine")
	laptop.In(repo).Fails(api.CodeConflict, append(add, "--path", "~/taken")...)
	preview := harness.JSON[api.ReposAddResult](laptop.In(repo), append(add, "--dry-run")...)
	if _, err := os.Stat(devbox.Path("app")); err == nil || !preview.Preview.WouldCreate {
		t.Errorf("a dry run gave %+v, and the clone %v", preview.Preview, err)
	}

	added := harness.JSON[api.ReposAddResult](laptop.In(repo), add...)
	if !added.Created || added.Repo.Path != devbox.Path("app") || added.Repo.Machine != "devbox" {
		t.Fatalf("got %+v", added.Repo)
	}
	for command, want := range map[string]string{
		"status --porcelain --branch": "## main", "describe": "v1", "remote get-url origin": "https://example.invalid/me/app.git",
	} {
		if got := devbox.Git("app", strings.Fields(command)...); got != want {
			t.Errorf("git %s: got %q, want %q", command, got, want)
		}
	}
	if again := harness.JSON[api.ReposAddResult](laptop.In(repo), add...); again.Created || again.Repo.ID != added.Repo.ID {
		t.Errorf("a second time gave %+v", again)
	}
}
