// Package catalog describes coding agents as data: how each is launched, how it
// is recognised, and what its screen means. The built-in entries are in
// agents.toml, and a user's file of the same form is laid over them.
//
// A Catalog and its entries never change once loaded, so they may be shared.
package catalog

import (
	_ "embed"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"panemesh/internal/datadir"
	"panemesh/internal/lazy"
	"panemesh/internal/tomlfile"
)

// FileName is the name of the user's file in the data directory.
const FileName = "agents.toml"

//go:embed agents.toml
var builtinFile []byte

// Catalog is a set of agents.
type Catalog struct {
	entries map[string]*Entry
	names   []string
}

var builtin = sync.OnceValue(func() *Catalog {
	c, err := new(Catalog).overlay("the built-in "+FileName, builtinFile)
	if err != nil {
		panic(err)
	}
	return c
})

// Builtin returns the agents that Panemesh knows by itself.
func Builtin() *Catalog { return builtin() }

// Load returns the built-in agents with the file at path laid over them. The
// file need not exist.
func Load(path string) (*Catalog, error) {
	data, err := datadir.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Builtin(), nil
	}
	if err != nil {
		return nil, err
	}
	return Builtin().overlay(path, data)
}

// Get returns the agent of that name, or nil.
func (c *Catalog) Get(name string) *Entry { return c.entries[name] }

// Names lists the agents in alphabetical order.
func (c *Catalog) Names() []string { return slices.Clone(c.names) }

var validName = lazy.Regexp(`^[a-z0-9][a-z0-9_-]*$`)

func (c *Catalog) overlay(path string, data []byte) (*Catalog, error) {
	var values map[string]Entry
	file, err := tomlfile.Decode(path, data, &values)
	if err != nil {
		return nil, err
	}
	next := &Catalog{entries: map[string]*Entry{}}
	maps.Copy(next.entries, c.entries)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !validName().MatchString(name) {
			return nil, file.Errorf([]string{name}, "the agent name %q may hold only lower-case letters, digits, - and _", name)
		}
		e := Entry{Name: name, Title: name, Programs: []string{name}, InterruptKey: "\x1b", SubmitKey: "\r", BusySubmitKey: "\r", Pick: PickArrows}
		if old := c.entries[name]; old != nil {
			e = *old
		}
		e.merge(values[name], func(key ...string) bool { return file.Has(append([]string{name}, key...)...) })
		for i, r := range values[name].Rules {
			if err := r.check(&e); err != nil {
				return nil, file.Errorf([]string{name, "rules", strconv.Itoa(i)}, "%s: %v", name, err)
			}
		}
		if key, err := e.check(); err != nil {
			return nil, file.Errorf([]string{name, key}, "%s: %v", name, err)
		}
		next.entries[name] = &e
	}
	next.names = slices.Sorted(maps.Keys(next.entries))
	return next, nil
}

// merge takes the fields that the file sets. A rule replaces its namesake, and
// a new rule goes before the old ones, so that it can overrule them.
func (e *Entry) merge(from Entry, set func(key ...string) bool) {
	old, setup := slices.Clone(e.Rules), e.Setup
	takeFields(e, from, func(key string) bool { return set(key) })
	takeFields(&setup, from.Setup, func(key string) bool { return set("setup", key) })
	e.Setup = setup
	if len(from.Rules) == 0 {
		return
	}
	var added []Rule
	for _, r := range from.Rules {
		if i := slices.IndexFunc(old, func(o Rule) bool { return o.Name == r.Name }); i >= 0 {
			old[i] = r
		} else {
			added = append(added, r)
		}
	}
	e.Rules = append(added, old...)
}

func takeFields[T any](to *T, from T, set func(key string) bool) {
	dst, src := reflect.ValueOf(to).Elem(), reflect.ValueOf(from)
	for i := range dst.NumField() {
		if set(dst.Type().Field(i).Tag.Get("toml")) {
			dst.Field(i).Set(src.Field(i))
		}
	}
}
