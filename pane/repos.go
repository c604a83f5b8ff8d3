package pane

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"panemesh/api"
	"panemesh/bus"
	"panemesh/pane/roster"
)

func (s *Service) addRepo(ctx context.Context, req *api.ReposAddRequest) (*api.ReposAddResult, error) {
	path, err := roster.LocalPath(req.From, req.Path)
	if err != nil {
		return nil, err
	}
	found, err := s.Git(ctx).Inspect(ctx, path)
	if err != nil {
		return nil, err
	}
	repo := api.RepoRecord{ID: 1, Name: strings.TrimSpace(cmp.Or(req.Name, filepath.Base(found.Root))), Path: found.Root}
	if err := api.CheckName("a repository's name", repo.Name); err != nil {
		return nil, err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	known := false
	for _, other := range bus.Own[api.RepoRecord](s.Bus) {
		if known = other.Path == found.Root; known {
			repo = other
			break
		}
		repo.ID = max(repo.ID, other.ID+1)
	}
	res := &api.ReposAddResult{Outcome: api.Done, DryRun: req.DryRun, Created: !known && !req.DryRun}
	if req.DryRun {
		res.Preview = &api.RepoPreview{Name: repo.Name, Path: repo.Path, AlreadyExists: known, WouldCreate: !known}
	} else {
		if repo.Identity = found.Identity; !known {
			repo.UsedAt = time.Now().UTC()
		}
		if err := s.Bus.Put(repo, api.Event{}); err != nil {
			return nil, err
		}
	}
	if known || res.Created {
		res.Repo = new(s.Roster.RepoRow(req.From, s.Bus.MachineID(), repo))
	}
	return res, nil
}

// Identify returns what identifies the repository around a directory, if there is one.
func (s *Service) Identify(ctx context.Context, dir string) *api.RepoIdentity {
	if repo, ok := s.Roster.Around(dir); ok {
		return &repo.Identity
	}
	if !filepath.IsAbs(dir) {
		return nil
	}
	// Finding the first commit takes seconds in a long history.
	if last := s.identified.Load(); last != nil && last.dir == dir && time.Since(last.at) < time.Minute {
		return &last.identity
	}
	found, err := s.Git(ctx).Inspect(ctx, dir)
	if err != nil {
		return nil
	}
	s.identified.Store(&identified{dir, found.Identity, time.Now()})
	return &found.Identity
}

// identified is a repository that is not registered, as it was found around a directory.
type identified struct {
	dir      string
	identity api.RepoIdentity
	at       time.Time
}

// markUsed makes a repository the one that `active` falls back on.
func (s *Service) markUsed(id int) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	repo, _ := bus.Get[api.RepoRecord](s.Bus, s.Bus.MachineID(), strconv.Itoa(id))
	for _, other := range bus.Own[api.RepoRecord](s.Bus) {
		if other.UsedAt.After(repo.Value.UsedAt) {
			repo.Value.UsedAt = time.Now().UTC()
			return s.Bus.Put(repo.Value, api.Event{})
		}
	}
	return nil
}
