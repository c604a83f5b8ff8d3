package api

import (
	"reflect"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

// The limits of every field of a request, at any depth. Prompts, commands and
// the like are tagged `bulk` or `file`, and have limits of their own.
const (
	// MaxText is the longest text in bytes: four times the longest path of Linux.
	MaxText = 16 << 10
	// MaxItems is the longest list.
	MaxItems = 10_000
)

// checkSizes runs before any other rule, so that no error quotes a huge value.
func (c *Command) checkSizes(req Request) error {
	whole := reflect.ValueOf(req).Elem()
	if c.Internal {
		// What daemons tell each other derives from a request that was checked.
		whole = reflect.ValueOf(req.Head()).Elem()
	}
	over := firstOversized(whole)
	if over == nil {
		return nil
	}
	return Errorf(CodeTooLarge, "%s has %d %s, and the limit is %d", over.label(), over.size, over.unit, over.limit).
		WithNext("runpane docs read --doc limits")
}

// oversized is a text or list that is past its limit, with the fields that lead to it.
type oversized struct {
	path        []reflect.StructField
	size, limit int
	unit        string
}

func firstOversized(v reflect.Value) *oversized {
	switch v.Kind() {
	case reflect.Pointer:
		return firstOversized(v.Elem())
	case reflect.String:
		if v.Len() > MaxText {
			return &oversized{size: v.Len(), limit: MaxText, unit: "bytes"}
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return nil
		}
		if v.Len() > MaxItems {
			return &oversized{size: v.Len(), limit: MaxItems, unit: "items"}
		}
		for i := range v.Len() {
			if over := firstOversized(v.Index(i)); over != nil {
				return over
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			// Tags are slow to read, so a request within the limits has none read.
			over := firstOversized(v.Field(i))
			if over == nil {
				continue
			}
			if f := v.Type().Field(i); f.Tag.Get("bulk") == "" && f.Tag.Get("file") == "" {
				over.path = slices.Insert(over.path, 0, f)
				return over
			}
		}
	}
	return nil
}

// label names the field as its caller wrote it: as a flag or argument, else as in JSON.
func (o *oversized) label() string {
	var named []Field
	var names []string
	for _, f := range o.path {
		if field := fieldOf(f); field.JSON != "" {
			named, names = append(named, field), append(names, field.JSON)
		}
	}
	if len(named) == 1 && named[0].offered() {
		return named[0].Label()
	}
	return strconv.Quote(strings.Join(names, "."))
}

// MaxPatternSteps is the most characters and operators that a regular expression
// has once its counted repeats are written out. Each byte searched may cost that many steps.
const MaxPatternSteps = 20_000

func checkPattern(flag, pattern string) error {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return Errorf(CodeInvalid, "%s: %v", flag, err)
	}
	if n := patternSteps(parsed); n > MaxPatternSteps {
		return Errorf(CodeTooLarge, "%s takes %d steps with its repeats written out, and the limit is %d", flag, n, MaxPatternSteps).
			WithNext("use + or * in place of large counts")
	}
	return nil
}

func patternSteps(re *syntax.Regexp) int {
	if re.Op == syntax.OpLiteral {
		return len(re.Rune)
	}
	n := 0
	for _, sub := range re.Sub {
		n += patternSteps(sub)
	}
	if re.Op == syntax.OpRepeat {
		return n * max(re.Min, re.Max, 1)
	}
	return n + 1
}
