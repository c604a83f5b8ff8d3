// Package tomlfile decodes the data files in which users describe agents and
// prices, and words every fault with the line that it is on.
package tomlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"panemesh/api"
	"panemesh/internal/lazy"
	"panemesh/internal/textfile"
)

// File knows which keys a decoded file sets, and where. The elements of an
// array of tables count as keys "0", "1" and so on.
type File struct {
	path  string
	lines map[string]int
	// elements counts those of each array of tables.
	elements map[string]int
}

// Decode fills v from data, the content of the file at path. A key that v has
// no field for is an error.
func Decode(path string, data []byte, v any) (*File, error) {
	f := &File{path: path, lines: map[string]int{}, elements: map[string]int{}}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, f.fault(0, err.Error())
	}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(v)
	var unknown *toml.StrictMissingError
	var bad *toml.DecodeError
	switch {
	case errors.As(err, &unknown):
		line, _ := unknown.Errors[0].Position()
		return nil, f.fault(line, fmt.Sprintf("unknown key %q", strings.Join(unknown.Errors[0].Key(), ".")))
	case errors.As(err, &bad):
		line, _ := bad.Position()
		return nil, f.fault(line, plainly(bad.Error()))
	case err != nil:
		return nil, f.fault(0, plainly(err.Error()))
	}
	f.index(text)
	return f, nil
}

var wrongType = lazy.Regexp(`^cannot decode TOML (.*) into .* of type (\S+)$`)

// plainly rewords the decoder's message without the names of Go's types.
func plainly(message string) string {
	message = strings.TrimPrefix(message, "toml: ")
	m := wrongType().FindStringSubmatch(message)
	if m == nil {
		return message
	}
	wanted := map[string]string{
		"float64": "a number", "int64": "a whole number", "bool": "true or false",
		"string": "text in quotes", "[]string": `a list such as ["a", "b"]`,
	}
	return fmt.Sprintf("%s is needed here, not this %s", cmp.Or(wanted[m[2]], "another kind of value"), m[1])
}

// Has reports whether the file sets the key, or anything under it.
func (f *File) Has(key ...string) bool { return f.lines[join("", key...)] > 0 }

// Errorf words a fault in a key's value. For a key that the file leaves out, it
// names the line of the nearest table around it.
func (f *File) Errorf(key []string, format string, args ...any) error {
	for len(key) > 0 && !f.Has(key...) {
		key = key[:len(key)-1]
	}
	return f.fault(f.lines[join("", key...)], fmt.Sprintf(format, args...))
}

func (f *File) fault(line int, message string) error {
	place := f.path
	if line > 0 {
		place += fmt.Sprintf(", line %d", line)
	}
	return api.Errorf(api.CodeInvalid, "%s: %s", place, message).WithNext("correct %s", f.path)
}

func join(parent string, key ...string) string {
	for _, part := range key {
		// The decoder matches field names in any case.
		parent += "\x00" + strings.ToLower(part)
	}
	return parent
}

func (f *File) index(text []byte) {
	var p unstable.Parser
	p.Reset(text)
	table := ""
	for p.NextExpression() {
		switch e := p.Expression(); e.Kind {
		case unstable.Table:
			table, _ = f.note(&p, "", e)
		case unstable.ArrayTable:
			array, line := f.note(&p, "", e)
			table = join(array, strconv.Itoa(f.elements[array]))
			f.elements[array]++
			f.lines[table] = line
		case unstable.KeyValue:
			f.noteValue(&p, table, e)
		}
	}
}

// note records each prefix of a dotted key, and returns the whole key.
func (f *File) note(p *unstable.Parser, parent string, n *unstable.Node) (key string, line int) {
	key = parent
	for parts := n.Key(); parts.Next(); {
		// A table under an array of tables belongs to the last of those.
		if n := f.elements[key]; n > 0 {
			key = join(key, strconv.Itoa(n-1))
		}
		key, line = join(key, string(parts.Node().Data)), p.Shape(parts.Node().Raw).Start.Line
		if f.lines[key] == 0 {
			f.lines[key] = line
		}
	}
	return key, line
}

func (f *File) noteValue(p *unstable.Parser, parent string, n *unstable.Node) {
	key, _ := f.note(p, parent, n)
	if n.Value().Kind != unstable.InlineTable {
		return
	}
	for members := n.Value().Children(); members.Next(); {
		f.noteValue(p, key, members.Node())
	}
}
