// Package plugin reads the manifests in a data directory. Nothing else is ever
// looked at, so a repository cannot bring a plugin along.
package plugin

import (
	"cmp"
	"embed"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/lazy"
	"panemesh/internal/settings"
	"panemesh/internal/tomlfile"
)

const (
	// MaxSize is the most bytes in a manifest. A script must fit into one argument of a program.
	MaxSize = 32 << 10
	// MaxPlugins is the most that one machine uses.
	MaxPlugins = 64

	defaultTimeout = 10 * time.Minute
)

//go:embed examples/*.toml
var examples embed.FS

// Example returns the manifest of that name which comes with Panemesh, or nil.
func Example(name string) []byte {
	text, _ := examples.ReadFile("examples/" + name + ".toml")
	return text
}

// Folder holds the manifests.
func Folder(dir datadir.Dir) string { return dir.Join("plugins") }

// NameOf returns the name of the plugin in a file, if that is named as a manifest is.
func NameOf(path string) (name string, isManifest bool) {
	name, isManifest = strings.CutSuffix(strings.ToLower(filepath.Base(path)), ".toml")
	// Editors and macOS leave hidden files beside the real ones.
	return name, isManifest && !strings.HasPrefix(name, ".")
}

// ReadFile reads no more of a file than Parse needs to refuse it.
func ReadFile(path string) ([]byte, error) {
	file, err := datadir.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

// Load returns all plugins, by name. One that cannot be used has only its Error.
func Load(dir datadir.Dir) []api.Plugin {
	plugins := []api.Plugin{}
	files, _ := os.ReadDir(Folder(dir)) // Most machines have no such folder.
	for _, file := range files {
		name, isManifest := NameOf(file.Name())
		if !isManifest {
			continue
		}
		path := filepath.Join(Folder(dir), file.Name())
		var p api.Plugin
		text, err := ReadFile(path)
		if err == nil {
			p, err = Parse(path, text, plugins)
		}
		if err != nil {
			p = api.Plugin{Name: name, Path: path, Commands: []api.PluginProgram{}, Hooks: []api.PluginProgram{}, Error: err.Error()}
		}
		plugins = append(plugins, p)
	}
	return plugins
}

// Command finds the plugin that has a command.
func Command(plugins []api.Plugin, name string) (api.Plugin, api.PluginProgram, bool) {
	for _, p := range plugins {
		for _, c := range p.Commands {
			if strings.EqualFold(c.Name, name) {
				return p, c, true
			}
		}
	}
	return api.Plugin{}, api.PluginProgram{}, false
}

type manifest struct {
	Description string `toml:"description"`
	Commands    map[string]struct {
		script
		Summary string `toml:"summary"`
		Key     string `toml:"key"`
	} `toml:"commands"`
	On []struct {
		script
		Events []string `toml:"events"`
	} `toml:"on"`
}

type script struct {
	Run     string        `toml:"run"`
	Timeout settings.Span `toml:"timeout"`
}

func (s script) program(file *tomlfile.File, key ...string) (api.PluginProgram, error) {
	if strings.TrimSpace(s.Run) == "" || strings.ContainsRune(s.Run, 0) {
		return api.PluginProgram{}, file.Errorf(append(key, "run"), "run must be a script for sh")
	}
	return api.PluginProgram{Run: s.Run, Timeout: api.MillisOf(cmp.Or(s.Timeout.Duration, defaultTimeout))}, nil
}

var plainName = lazy.Regexp(`^[a-z0-9][a-z0-9_-]{0,63}$`)

const nameRule = "takes 1 to 64 letters, digits, underscores or hyphens"

// Parse reads the manifest that is or will be at a path, beside some other plugins.
func Parse(path string, text []byte, others []api.Plugin) (api.Plugin, error) {
	name, _ := NameOf(path)
	p := api.Plugin{Name: name, Path: path, Commands: []api.PluginProgram{}, Hooks: []api.PluginProgram{}}
	switch {
	case !plainName().MatchString(name):
		return p, api.Errorf(api.CodeInvalid, "%s: a plugin's name %s", path, nameRule)
	case slices.ContainsFunc(others, func(other api.Plugin) bool { return other.Name == name }):
		return p, api.Errorf(api.CodeConflict, "%s: another file has this name, in other letter case", path)
	case len(text) > MaxSize:
		return p, api.Errorf(api.CodeTooLarge, "%s: a manifest can have at most %d KiB", path, MaxSize>>10).WithNext("move its scripts into files of their own")
	case len(others) >= MaxPlugins:
		return p, api.Errorf(api.CodeTooLarge, "%s: a machine can have at most %d plugins", path, MaxPlugins).WithNext("runpane plugin list")
	}
	var m manifest
	file, err := tomlfile.Decode(path, text, &m)
	if err != nil {
		return p, err
	}
	p.Description = m.Description
	for _, word := range slices.Sorted(maps.Keys(m.Commands)) {
		written := m.Commands[word]
		c, err := written.program(file, "commands", word)
		if err != nil {
			return p, err
		}
		c.Name = strings.ToLower(word)
		c.Summary = written.Summary
		c.Key = written.Key
		if fault := nameFault(c.Name, append(slices.Clip(others), p)); fault != "" {
			return p, file.Errorf([]string{"commands", word}, "the command %q %s", word, fault)
		}
		p.Commands = append(p.Commands, c)
	}
	for i, written := range m.On {
		hook, err := written.program(file, "on", strconv.Itoa(i))
		if err != nil {
			return p, err
		}
		key := []string{"on", strconv.Itoa(i), "events"}
		for _, event := range written.Events {
			if !slices.Contains(Events(), strings.ToLower(event)) {
				return p, file.Errorf(key, "%q is none of the events %s", event, strings.Join(Events(), ", "))
			}
			hook.Events = append(hook.Events, strings.ToLower(event))
		}
		if hook.Events == nil {
			return p, file.Errorf(key, "events must name at least one, such as \"agent.ready\"")
		}
		p.Hooks = append(p.Hooks, hook)
	}
	if len(p.Commands)+len(p.Hooks) == 0 {
		return p, file.Errorf(nil, "it has neither [commands.NAME] nor [[on]]")
	}
	return p, nil
}

func nameFault(name string, plugins []api.Plugin) string {
	builtin := slices.ContainsFunc(api.Commands(), func(c *api.Command) bool { return strings.Fields(c.Name)[0] == name })
	switch other, _, taken := Command(plugins, name); {
	case !plainName().MatchString(name):
		return nameRule
	case builtin:
		return "is one of runpane's own"
	case taken:
		return "is in the plugin " + other.Name + " already"
	}
	return ""
}

// Events are the kinds of `watch` that a hook can have: all but those that are worked out for each watcher.
func Events() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(api.WatchKinds)), func(kind string) bool {
		return kind == api.EventAgentIdle || kind == api.EventTerminalIdle
	})
}
