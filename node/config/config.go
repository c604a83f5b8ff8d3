// Package config checks the files that a user writes in the data directory.
package config

import (
	"context"
	"os"

	"panemesh/api"
	"panemesh/api/datadir"
	"panemesh/api/settings"
	"panemesh/pane/agent/catalog"
	"panemesh/pane/agent/transcript"
)

// Service serves `config check` and `config reload`.
type Service struct {
	dir     datadir.Dir
	machine func() string
	caller  api.Caller
	atStart settings.Settings
}

// New returns the Service of a daemon that is starting.
func New(dir datadir.Dir, machine func() string, caller api.Caller) *Service {
	atStart, _ := settings.Load(dir) // The daemon too starts with the defaults then.
	return &Service{dir, machine, caller, atStart}
}

// Register adds the handlers.
func (s *Service) Register(h api.Handlers) {
	api.ConfigCheck.Serve(h, func(context.Context, *api.Empty) (*api.ConfigCheckResult, error) { return s.check(), nil })
	api.ConfigReload.Serve(h, s.reload)
}

func (s *Service) check() *api.ConfigCheckResult {
	res := &api.ConfigCheckResult{Outcome: api.Done, Machine: s.machine(), NeedRestart: []string{}}
	note := func(path string, err error) {
		_, absent := os.Stat(path)
		file := api.CheckedFile{Path: path, Exists: absent == nil}
		if err != nil {
			res.OK, file.Error = false, err.Error()
		}
		res.Files = append(res.Files, file)
	}
	now, err := settings.Load(s.dir)
	if note(settings.Path(s.dir), err); err == nil && now.Journal != s.atStart.Journal {
		res.NeedRestart = append(res.NeedRestart, "journal.retention")
	}
	agents, prices := s.dir.Join(catalog.FileName), s.dir.Join(transcript.PricesFile)
	_, err = catalog.Load(agents)
	note(agents, err)
	_, err = transcript.LoadPrices(prices)
	note(prices, err)
	return res
}

func (s *Service) reload(ctx context.Context, _ *api.Empty) (*api.ConfigCheckResult, error) {
	shell, err := api.ShellReload.Call(ctx, s.caller, &api.Empty{})
	if err != nil {
		return nil, err
	}
	res := s.check()
	if shell.Warning != "" {
		res.Warnings = []string{shell.Warning}
	}
	return res, nil
}
