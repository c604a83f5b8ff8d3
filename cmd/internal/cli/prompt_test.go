package cli

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/creack/pty"
)

func TestASignalEndsAConfirmation(t *testing.T) {
	master, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	defer master.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := &session{System: System{In: terminal, Out: terminal, Err: io.Discard, Getenv: func(string) string { return "" }}}
	if err := s.confirm(ctx, "kill --all"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
