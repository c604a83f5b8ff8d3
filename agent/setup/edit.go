package setup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"panemesh/internal/durable"
	"panemesh/internal/pause"
)

// through is where a file of the user's is replaced. If that is a link, as into a repository of dotfiles, it stays one.
func through(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// replacement writes files of the user's, and the copies of what they take the place of.
type replacement struct{ kept, files durable.Batch }

// commit has the copies on disk before anything is replaced.
func (r *replacement) commit() error {
	if err := r.kept.Commit(); err != nil {
		return err
	}
	return r.files.Commit()
}

func (r *replacement) discard() {
	r.kept.Discard()
	r.files.Discard()
}

func modeOf(path string) fs.FileMode {
	if info, err := os.Stat(path); err == nil {
		return info.Mode().Perm()
	}
	return 0o600
}

// staleLock is the age at which a lock's holder is taken for dead.
const staleLock = 10 * time.Second

// lock takes the folder with which Claude Code keeps its own processes from writing a file at once.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	for folder := path + ".lock"; ; {
		err := os.Mkdir(folder, 0o700)
		if !errors.Is(err, fs.ErrExist) {
			return func() { os.Remove(folder) }, err
		}
		if info, err := os.Stat(folder); err == nil && (!info.IsDir() || time.Since(info.ModTime()).Abs() > staleLock) {
			return func() {}, nil
		}
		if err := pause.For(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// editSetting gives one key of a file a value, which is JSON, and leaves the rest of the text as it is.
func editSetting(ctx context.Context, path string, key []string, value []byte) error {
	unlock, err := lock(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	text, err := readText(path)
	if err == nil {
		text, err = withSetting(text, isTOML(path), key, value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var edited durable.Batch
	if err := edited.WriteFile(through(path), text, modeOf(path)); err != nil {
		return err
	}
	return edited.Commit()
}

func withSetting(text []byte, asTOML bool, key []string, value []byte) ([]byte, error) {
	wanted, err := parse(text, asTOML)
	if err != nil {
		return nil, err
	}
	var decoded any
	if err := decode(value, &decoded); err != nil {
		return nil, err
	}
	if asTOML {
		text, err = withTable(text, key, decoded)
	} else {
		text, err = withMember(text, wanted, key, value)
	}
	if err != nil {
		return nil, err
	}
	set(wanted, key, decoded)
	if got, err := parse(text, asTOML); err != nil || !reflect.DeepEqual(got, wanted) {
		return nil, fmt.Errorf("%s is written in a way that cannot be changed safely; remove it there first", strings.Join(key, "."))
	}
	return text, nil
}

var pointerQuoter = strings.NewReplacer("~", "~0", "/", "~1")

func pointer(key []string) (path string) {
	for _, part := range key {
		path += "/" + pointerQuoter.Replace(part)
	}
	return path
}

func withMember(text []byte, doc document, key []string, value []byte) ([]byte, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	tree, err := hujson.Parse(text)
	if err != nil {
		return nil, err
	}
	// The tables above the key may be missing too.
	for len(key) > 1 && get(doc, key[:len(key)-1]) == nil {
		value = fmt.Appendf(nil, "{%s: %s}", encode(key[len(key)-1]), value)
		key = key[:len(key)-1]
	}
	err = tree.Patch(fmt.Appendf(nil, `[{"op": "add", "path": %s, "value": %s}]`, encode(pointer(key)), value))
	return tree.Pack(), err
}

// withTable takes the sections of a table out of a TOML text, and writes the table at its end.
func withTable(text []byte, key []string, table any) ([]byte, error) {
	var out bytes.Buffer
	dropping := false
	for line := range bytes.Lines(text) {
		if header, err := parse(line, true); err == nil && bytes.HasPrefix(bytes.TrimSpace(line), []byte("[")) {
			dropping = get(header, key) != nil
		}
		if !dropping {
			out.Write(line)
		}
	}
	doc := document{}
	set(doc, key, table)
	var sections bytes.Buffer
	if err := toml.NewEncoder(&sections).SetMarshalJSONNumbers(true).Encode(doc); err != nil {
		return nil, err
	}
	// The text may have the headers of the tables above it already, and a second would be an error.
	lines := bytes.SplitAfterN(sections.Bytes(), []byte("\n"), len(key))
	return fmt.Appendf(out.Bytes(), "\n%s", lines[len(lines)-1]), nil
}

// readSetting returns a key's value as JSON, or nothing. From a JSON file it keeps the order of a table's keys, which OpenCode heeds.
func readSetting(path string, key []string) ([]byte, error) {
	doc, err := readDocument(path)
	value := get(doc, key)
	if err != nil || value == nil {
		return nil, err
	}
	if isTOML(path) {
		return encode(value), nil
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	tree, err := hujson.Parse(append(text, '\n'))
	if err != nil {
		return nil, err
	}
	tree.Minimize()
	if found := tree.Find(pointer(key)); found != nil {
		return found.Pack(), nil
	}
	return nil, nil
}
