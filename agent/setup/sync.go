package setup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"panemesh/agent/catalog"
	"panemesh/api"
	"panemesh/internal/datadir"
)

// Collection is what `sync` has read of a user's set-up.
type Collection struct {
	Items []api.SyncItem
	// Skipped are paths in it that do not go.
	Skipped []string
	size    int
}

// Collect reads the personal files of all agents, the rules of those that take none for one
// launch, and the MCP servers of some names. Of any other server it takes only the name.
func Collect(agents *catalog.Catalog, p Place, servers []string) (*Collection, error) {
	c, seen := new(Collection), map[string]bool{}
	unknown := slices.Clone(servers)
	for _, agent := range agents.Names() {
		s := &agents.Get(agent).Setup
		for _, place := range s.Personal {
			if top := p.path(place); top != "" && !seen[top] {
				seen[top] = true
				if err := c.addFiles(api.SyncItem{Agent: agent, Place: place}, top); err != nil {
					return nil, err
				}
			}
		}
		for _, place := range syncedRules(s) {
			value, err := readSetting(p.setting(place, ""))
			if err != nil {
				return nil, err
			}
			if value != nil {
				c.Items = append(c.Items, api.SyncItem{Agent: agent, Place: place, Data: value})
			}
		}
		for _, name := range keysAt(p, s.MCP) {
			item := api.SyncItem{Agent: agent, Place: s.MCP, Name: name}
			if file, key := p.setting(s.MCP, ""); slices.Contains(servers, name) {
				var err error
				if item.Data, err = readSetting(file, append(key, name)); err != nil {
					return nil, err
				}
			}
			unknown = slices.DeleteFunc(unknown, func(other string) bool { return other == name })
			c.Items = append(c.Items, item)
		}
	}
	if len(unknown) > 0 {
		return nil, api.Errorf(api.CodeNotFound, "no agent on %s has an MCP server %q for all projects", p.Name, unknown[0]).
			WithNext("without --mcp, `runpane sync` names those that the other machine lacks")
	}
	return c, nil
}

// syncedRules lists the settings that must be in a machine's own file before an agent can move there.
func syncedRules(s *catalog.Setup) (places []string) {
	if s.TakesSettings() {
		return nil
	}
	for _, file := range s.Settings {
		for _, key := range slices.Concat(s.LimitKeys, s.SandboxKeys) {
			if strings.HasPrefix(file, "$") || strings.HasPrefix(file, "~") {
				places = append(places, file+"#"+key)
			}
		}
	}
	return places
}

// addFiles follows a link that stands for a whole skill or command. One deeper down could lead to anything, such as a login.
func (c *Collection) addFiles(item api.SyncItem, top string) error {
	names := []string{""}
	if isFolder(item.Place) {
		names = visibleIn(top)
	}
	for _, name := range names {
		start, err := filepath.EvalSymlinks(filepath.Join(top, name))
		if err != nil {
			continue
		}
		err = filepath.WalkDir(start, func(file string, entry fs.DirEntry, err error) error {
			item.Name = name + strings.TrimPrefix(file, start)
			base := path.Base(item.Name)
			switch {
			case err != nil:
				return err
			case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "__pycache__", ".venv"}, base):
				return filepath.SkipDir
			case entry.IsDir() && strings.HasPrefix(base, ".env"):
				c.Skipped = append(c.Skipped, filepath.Join(top, item.Name))
				return filepath.SkipDir
			case entry.IsDir(), base == ".DS_Store", base == ".git":
				return nil
			case !entry.Type().IsRegular(), isEnvFile(base):
				c.Skipped = append(c.Skipped, filepath.Join(top, item.Name))
				return nil
			}
			return c.addFile(item, file)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func isEnvFile(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env")
}

func (c *Collection) addFile(item api.SyncItem, file string) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	c.size += int(info.Size())
	if c.size > api.MaxSyncBytes || len(c.Items) >= api.MaxSyncFiles {
		return api.Errorf(api.CodeTooLarge, "with %s, the set-up has more than %d MiB or %d files", file, api.MaxSyncBytes>>20, api.MaxSyncFiles).
			WithNext("move what is large elsewhere, and copy it with `runpane workspace cp`")
	}
	data, err := datadir.ReadFile(file)
	item.Data = append([]byte{}, data...)
	item.Executable = info.Mode()&0o100 != 0
	c.Items = append(c.Items, item)
	return err
}

// Change is an item that differs from what a place has.
type Change struct {
	Item api.SyncItem
	// What names it to a person. Old is what the place has, and nil if it has nothing.
	What string
	Old  []byte
	// IsSecret says that neither version may be shown.
	IsSecret bool

	file string
	key  []string
	// isLimit says that the item is added to what the place has, so that the machine loses no limit of its own.
	isLimit       bool
	wasExecutable bool
}

// Compare returns the change that an item would make, or nil. The item must be for a place that this machine's catalog names too.
func Compare(agents *catalog.Catalog, p Place, item api.SyncItem) (*Change, error) {
	c := locate(agents, p, item)
	if c.file == "" {
		return nil, noPlace(p.Name, item)
	}
	if err := c.readOld(); err != nil {
		return nil, err
	}
	return c.unlessSame()
}

// VersionOf returns what a place has of an item, for the Preview of another machine.
func VersionOf(agents *catalog.Catalog, p Place, item api.SyncItem) (api.SyncVersion, error) {
	c := locate(agents, p, item)
	if c.file == "" {
		return api.SyncVersion{}, nil
	}
	err := c.readOld()
	if c.IsSecret {
		c.Old = digest(c.Old)
	}
	return api.SyncVersion{What: c.What, Data: c.Old, Executable: c.wasExecutable}, err
}

// Preview is Compare for another machine, given its version of one of this place's items. The change can only be shown.
func Preview(agents *catalog.Catalog, p Place, item api.SyncItem, machine string, theirs api.SyncVersion) (*Change, error) {
	if theirs.What == "" {
		return nil, noPlace(machine, item)
	}
	c := locate(agents, p, item)
	c.What = theirs.What
	c.Old = theirs.Data
	c.wasExecutable = theirs.Executable
	if c.IsSecret {
		c.Item.Data = digest(item.Data)
	}
	return c.unlessSame()
}

// digest returns a JSON text that stands for a setting's value, however that is laid out. It returns nil for none.
func digest(setting []byte) []byte {
	var value any
	if decode(setting, &value) != nil {
		return nil
	}
	return fmt.Appendf(nil, `"%x"`, sha256.Sum256(encode(value)))
}

func noPlace(machine string, item api.SyncItem) error {
	return api.Errorf(api.CodeUnsupported, "the catalog of %s has no place %s for %s", machine, item.Place, item.Agent)
}

// locate finds where an item belongs. The change has no file if the catalog names no such place.
func locate(agents *catalog.Catalog, p Place, item api.SyncItem) *Change {
	s := new(catalog.Setup)
	if e := agents.Get(item.Agent); e != nil {
		s = &e.Setup
	}
	c := &Change{Item: item}
	switch {
	case item.Place == "":
	case slices.Contains(s.Personal, item.Place) && (item.Name == "" || filepath.IsLocal(item.Name)) && isFolder(item.Place) == (item.Name != ""):
		if top := p.path(item.Place); top != "" {
			c.file = filepath.Join(top, item.Name)
		}
	case slices.Contains(syncedRules(s), item.Place):
		c.file, c.key = p.setting(item.Place, "")
	case item.Place == s.MCP:
		c.file, c.key = p.setting(item.Place, "")
		c.key = append(c.key, item.Name)
		c.IsSecret = true
	}
	c.What = short(c.file, p.folders().Home)
	if c.key != nil {
		c.What += ": " + strings.Join(c.key, ".")
		c.isLimit = slices.Contains(s.LimitKeys, strings.Join(c.key, "."))
	}
	return c
}

func (c *Change) readOld() (err error) {
	if c.key != nil {
		c.Old, err = readSetting(c.file, c.key)
		return err
	}
	old, err := datadir.ReadFile(c.file)
	if os.IsNotExist(err) {
		return nil
	}
	c.Old = append([]byte{}, old...)
	c.wasExecutable = modeOf(c.file)&0o100 != 0
	return err
}

// unlessSame returns the change, or nil if the place has the item already.
func (c *Change) unlessSame() (*Change, error) {
	var isSame bool
	switch {
	case c.Old == nil:
	case c.key == nil:
		isSame = bytes.Equal(c.Old, c.Item.Data) && c.wasExecutable == c.Item.Executable
	case c.Item.Data == nil:
		isSame = true
	default:
		var old, now any
		if err := errors.Join(decode(c.Old, &old), decode(c.Item.Data, &now)); err != nil {
			return nil, err
		}
		if own, isList := old.([]any); isList && c.isLimit {
			more, _ := now.([]any)
			now = union(own, more)
			c.Item.Data = encode(now)
		}
		isSame = reflect.DeepEqual(old, now)
	}
	if isSame {
		return nil, nil
	}
	return c, nil
}

// Apply makes the changes, once what they replace is in the folder kept.
func Apply(ctx context.Context, p Place, changes []*Change, kept string) error {
	var r replacement
	defer r.discard()
	for _, c := range changes {
		if err := c.prepare(&r, p, kept); err != nil {
			return err
		}
	}
	if err := r.commit(); err != nil {
		return err
	}
	for _, c := range changes {
		if c.key == nil {
			continue
		}
		if err := editSetting(ctx, c.file, c.key, c.Item.Data); err != nil {
			return err
		}
	}
	return nil
}

// prepare keeps what is there, and writes a whole file. A setting is left to be edited under its file's lock.
func (c *Change) prepare(r *replacement, p Place, kept string) error {
	if c.Old != nil {
		name := strings.TrimPrefix(short(c.file, p.folders().Home), "~")
		if c.key != nil {
			// The rest of the file may hold a login, which is better not copied.
			name += "#" + strings.ReplaceAll(strings.Join(c.key, "."), "/", "_")
		}
		if err := r.kept.WriteFile(filepath.Join(kept, name), c.Old, 0o600); err != nil {
			return fmt.Errorf("keeping %s: %w", c.What, err)
		}
	}
	if c.key != nil {
		return nil
	}
	mode := modeOf(c.file) &^ 0o111
	if c.Item.Executable {
		mode |= 0o100
	}
	return r.files.WriteFile(through(c.file), c.Item.Data, mode)
}
