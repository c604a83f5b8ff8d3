// Package docs holds the manual and the skill inside the program, and searches pages.
package docs

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed *.md
var manual embed.FS

//go:embed skills/runpane/SKILL.md
var skill string

// ReferencePath is the page that is generated from the command table.
const ReferencePath = "docs/reference.md"

// Page is one text that can be searched and read.
type Page struct{ Path, Title, Kind, Text string }

// Skill returns the skill.
func Skill() Page { return Page{"skills/runpane/SKILL.md", titleOf(skill), "skill", skill} }

// Settings returns the page whose table gives each setting's default and meaning.
func Settings() string {
	text, _ := manual.ReadFile("settings.md") // What is embedded can be read.
	return string(text)
}

// Pages returns the manual and the skill.
func Pages() []Page {
	var pages []Page
	files, _ := fs.Glob(manual, "*.md") // What is embedded can be read.
	for _, name := range files {
		text, _ := manual.ReadFile(name)
		pages = append(pages, Page{"docs/" + name, titleOf(string(text)), "doc", string(text)})
	}
	return append(pages, Skill())
}

func titleOf(text string) string {
	_, rest, _ := strings.Cut("\n"+text, "\n# ")
	title, _, _ := strings.Cut(rest, "\n")
	return title
}
