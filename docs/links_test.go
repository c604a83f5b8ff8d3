package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	code        = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func prose(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return code.ReplaceAllString(string(text), "")
}

func anchors(text string) (found []string) {
	for _, h := range heading.FindAllStringSubmatch(text, -1) {
		found = append(found, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("*.md")
	anchorsOf := map[string][]string{}
	for _, page := range append(pages, "../README.md", "../CONTRIBUTING.md") {
		for _, l := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target := page
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(page), l[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if l[2] != "" {
				if anchorsOf[target] == nil {
					anchorsOf[target] = anchors(prose(t, target))
				}
				if !slices.Contains(anchorsOf[target], l[2]) {
					t.Errorf("%s: %s has no heading %q", page, target, l[2])
				}
			}
		}
	}
}

func TestReadmeLeadsToEveryPage(t *testing.T) {
	readme := prose(t, "../README.md")
	for _, page := range Pages() {
		if page.Kind == "doc" && !strings.Contains(readme, "("+page.Path+")") {
			t.Errorf("README.md does not link to %s", page.Path)
		}
	}
}
