package pane

import (
	"context"

	"panemesh/api"
	"panemesh/pane/panel"
)

// Site is how a panel differs from one that simply starts at the top of its Pane's worktree.
type Site struct {
	// Dir is a path from the top. It is made if need be, since git carries no empty folder.
	Dir string
	Env []string
	// Conversation is one for the agent to continue.
	Conversation string
}

// CreateAt makes a Pane, in a Session if one is given, with its first panel at a site. Their ids are made from the seed.
func (s *Service) CreateAt(ctx context.Context, repo api.RepoRecord, spec api.PaneSpec, session string, site Site, seed string) (*panel.Panel, []api.Warning, error) {
	_, o, err := s.createPane(ctx, paneOrder{PaneSpec: spec, repo: repo, seed: seed, gitLimit: defaultGitLimit, session: session, site: site})
	if a := o.association; a != nil && !a.OK {
		o.launch.Warnings = append(o.launch.Warnings, api.Warning{Code: "not-associated", Message: a.Error})
	}
	return o.Panel, o.launch.Warnings, err
}

// OpenAt starts a panel at a site. Its id is made from the seed.
func (s *Service) OpenAt(ctx context.Context, pane api.PaneRecord, tool api.Tool, site Site, seed string) (*panel.Panel, []api.Warning, error) {
	o, err := s.openPanelIn(ctx, pane, tool, site, nil, seed)
	return o.Panel, o.launch.Warnings, err
}
