package cli

import (
	"cmp"
	"io"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/api/wire"
)

func TestAnUnansweredItemCanBeRepeatedSafely(t *testing.T) {
	for _, c := range []struct {
		command    *api.Command
		base, next string
		code       int
	}{
		{api.Kill.Command, "mine", "Next: repeat the command with --op-id mine;", exitFailure},
		{api.Kill.Command, "", "Next: repeat the command for P alone, without --all and with --op-id made-up;", exitFailure},
		{api.Run.Command, "mine", "Next: repeat the command with --op-id mine;", exitNoStatus},
	} {
		var said strings.Builder
		s := &session{System: System{Out: io.Discard, Err: &said, Getenv: func(string) string { return "" }}, command: c.command}
		req := c.command.NewRequest().(several)
		req.Head().OpID = c.base
		err := forListed(t.Context(), s, req, &api.LsResult{Terminals: []api.Terminal{{PanelID: "P"}}}, func() (api.Result, int, error) {
			req.Head().OpID = cmp.Or(req.Head().OpID, "made-up")
			return nil, 0, wire.Explain(&wire.LinkError{Sent: true, Err: io.EOF}, "devbox", api.CodeUnreachable, c.command, req)
		})
		if code := s.finish(err); code != c.code || !strings.Contains(said.String(), c.next) {
			t.Errorf("%s --all with the id %q exits %d, and says %q", c.command.Name, c.base, code, said.String())
		}
	}
}
