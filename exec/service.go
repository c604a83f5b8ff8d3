package exec

import (
	"context"

	"panemesh/api"
)

// Service serves the commands of this package.
type Service struct {
	Login *Login
	// Machine returns this machine's name.
	Machine func() string
}

// Register adds the handlers.
func (s *Service) Register(h api.Handlers) {
	api.ShellReload.Serve(h, s.reload)
}

func (s *Service) reload(ctx context.Context, _ *api.Empty) (*api.ShellReloadResult, error) {
	c := s.Login.current(ctx, true)
	return &api.ShellReloadResult{
		Outcome: api.Outcome{OK: c.warning == ""}, Machine: s.Machine(), Shell: s.Login.shell,
		Path: Getenv(c.env, "PATH"), Variables: len(c.env), Warning: c.warning,
	}, ctx.Err()
}
