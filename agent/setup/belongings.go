package setup

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"panemesh/agent/catalog"
	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/internal/datadir"
)

const (
	// maxProjectBytes bounds the project files of one agent, which are a part of its Task.
	maxProjectBytes = 4 << 20
	// MaxCompanions bounds the files that go with one conversation.
	MaxCompanions = 1000
)

// Belongings reads what an agent takes along from a place, given its transcript, which may be empty.
func Belongings(e *catalog.Entry, p Place, conversation string) api.Belongings {
	s := &e.Setup
	b := api.Belongings{Personal: personalItems(s, p)}
	size := 0
	for _, pattern := range s.ProjectFiles {
		folder := path.Dir(pattern)
		if strings.Contains(pattern, "{plan}") {
			plan := transcript.PlanName(conversation)
			if plan == "" {
				continue
			}
			pattern = strings.ReplaceAll(pattern, "{plan}", plan)
		}
		for _, top := range p.files(pattern) {
			eachFile(top, func(name string, info fs.FileInfo) {
				name = filepath.Join(filepath.Base(top), name)
				if size+int(info.Size()) > maxProjectBytes {
					b.Warnings = append(b.Warnings, fmt.Sprintf("%s stays behind, since memory and plans may take %d MiB", name, maxProjectBytes>>20))
					return
				}
				// The agent may have deleted it just now.
				if data, err := datadir.ReadFile(filepath.Join(p.path(folder), name)); err == nil {
					size += len(data)
					b.Files = append(b.Files, api.ProjectFile{Folder: folder, Name: name, Data: data, Modified: info.ModTime().UTC()})
				}
			})
		}
	}
	if s.Companions && conversation != "" {
		eachFile(api.CompanionFolder(conversation), func(name string, _ fs.FileInfo) { b.Companions = append(b.Companions, name) })
	}
	if over := len(b.Companions) - MaxCompanions; over > 0 {
		b.Companions = b.Companions[:MaxCompanions]
		b.Warnings = append(b.Warnings, fmt.Sprintf("%d files of the conversation stay behind, since it may have %d", over, MaxCompanions))
	}
	return b
}

// eachFile visits the plain files at or below a path, by their names from there. It follows no link.
func eachFile(top string, visit func(name string, info fs.FileInfo)) {
	// What cannot be read does not travel.
	_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				visit(strings.TrimPrefix(strings.TrimPrefix(file, top), "/"), info)
			}
		}
		return nil
	})
}

// Install gives a place the project files that an agent has brought. Of two versions the newer counts, and
// one of the place's own that gives way goes to the folder kept. It returns a warning for each such file.
func Install(e *catalog.Entry, p Place, files []api.ProjectFile, kept string) (warnings []string, err error) {
	s := &e.Setup
	var r replacement
	defer r.discard()
	for _, file := range files {
		folder := p.path(file.Folder)
		isKnown := slices.ContainsFunc(s.ProjectFiles, func(pattern string) bool { return path.Dir(pattern) == file.Folder })
		if !isKnown || folder == "" || !filepath.IsLocal(file.Name) {
			warnings = append(warnings, fmt.Sprintf("%s has no place for the file %q of %s", p.Name, file.Name, e.Title))
			continue
		}
		target := filepath.Join(folder, file.Name)
		info, missing := os.Stat(target)
		old, err := datadir.ReadFile(target)
		switch {
		case missing != nil:
		case err != nil:
			return warnings, err
		case bytes.Equal(old, file.Data):
			continue
		case file.Name == s.IndexFile:
			file.Data = joinLines(old, file.Data)
		case info.ModTime().After(file.Modified):
			warnings = append(warnings, fmt.Sprintf("%s has a newer %s, which stays", p.Name, target))
			continue
		case bytes.HasPrefix(file.Data, old):
		default:
			keptAs := filepath.Join(kept, filepath.Base(folder), file.Name)
			if err := r.kept.WriteFile(keptAs, old, 0o600); err != nil {
				return warnings, err
			}
			warnings = append(warnings, fmt.Sprintf("%s had an older %s, which is kept as %s", p.Name, file.Name, keptAs))
		}
		err = r.files.Replace(through(target), modeOf(target), func(f *os.File) error {
			if _, err := f.Write(file.Data); err != nil {
				return err
			}
			return os.Chtimes(f.Name(), time.Time{}, file.Modified)
		})
		if err != nil {
			return warnings, err
		}
	}
	return warnings, r.commit()
}

// joinLines returns a text with those lines of another after it that it does not have.
func joinLines(old, text []byte) []byte {
	has := map[string]bool{"": true}
	for line := range bytes.Lines(text) {
		has[string(bytes.TrimSpace(line))] = true
	}
	text = slices.Clone(text)
	for line := range bytes.Lines(old) {
		if has[string(bytes.TrimSpace(line))] {
			continue
		}
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, '\n')
		}
		text = append(text, line...)
	}
	return text
}
