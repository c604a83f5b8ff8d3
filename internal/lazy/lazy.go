// Package lazy puts off work that would otherwise slow the start of every command.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a constant pattern at its first use.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
