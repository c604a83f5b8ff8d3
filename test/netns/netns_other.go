//go:build !linux

package netns

import (
	"errors"
	"os/exec"
)

var errNoNamespaces = errors.New("only Linux has them")

func isolated(func() *exec.Cmd) (started bool, err error) { return false, errNoNamespaces }

func raiseLoopback() error { return errNoNamespaces }

func (h *Host) create() error { return errNoNamespaces }

// Path names the host's namespace.
func (h *Host) Path() string { return "" }

// Do runs f on the host.
func (h *Host) Do(func() error) error { return errNoNamespaces }
