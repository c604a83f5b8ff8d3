//go:build !linux

package netns

import (
	"errors"
	"os/exec"
)

var errNoNamespaces = errors.New("only Linux has them")

func isolated(func() *exec.Cmd) (started bool, err error) { return false, errNoNamespaces }

func raiseLoopback() error { return errNoNamespaces }
