package life

import (
	"context"

	"panemesh/api"
	"panemesh/pane/worktree"
)

func (s *Service) registerGit(h api.Handlers) {
	api.PanesGitStatus.Serve(h, s.gitStatus)
	api.PanesDiff.Serve(h, s.diff)
	for op, step := range map[api.Op[api.PaneRequest, api.Action[api.GitChange]]]gitStep{
		api.PanesPull:       worktree.Checkout.Pull,
		api.PanesFetch:      worktree.Checkout.Fetch,
		api.PanesRebaseMain: worktree.Checkout.Rebase,
		api.PanesStash:      worktree.Checkout.Stash,
		api.PanesStashPop:   worktree.Checkout.Unstash,
		api.PanesSoftReset:  worktree.Checkout.Uncommit,
	} {
		op.Serve(h, func(ctx context.Context, req *api.PaneRequest) (*api.Action[api.GitChange], error) {
			return s.runGit(ctx, req.Pane, step)
		})
	}
	api.PanesCommit.Serve(h, func(ctx context.Context, req *api.PaneMessageRequest) (*api.Action[api.GitChange], error) {
		return s.runGit(ctx, req.Pane, given(worktree.Checkout.Commit, req.Message))
	})
	api.PanesSquashRebase.Serve(h, func(ctx context.Context, req *api.PaneMessageRequest) (*api.Action[api.GitChange], error) {
		return s.runGit(ctx, req.Pane, given(worktree.Checkout.Squash, req.Message))
	})
	api.PanesPush.Serve(h, func(ctx context.Context, req *api.PanesPushRequest) (*api.Action[api.GitChange], error) {
		return s.runGit(ctx, req.Pane, given(worktree.Checkout.Push, req.Lease))
	})
}

type gitStep = func(worktree.Checkout, context.Context) (api.GitChange, error)

func given[T any](step func(worktree.Checkout, context.Context, T) (api.GitChange, error), value T) gitStep {
	return func(tree worktree.Checkout, ctx context.Context) (api.GitChange, error) {
		return step(tree, ctx, value)
	}
}

func (s *Service) runGit(ctx context.Context, selector string, step gitStep) (*api.Action[api.GitChange], error) {
	pane, release, err := s.takePane(ctx, selector)
	if err != nil {
		return nil, err
	}
	defer release()
	tree, err := s.Panes.Checkout(ctx, pane)
	if err != nil {
		return nil, err
	}
	change, err := step(tree, ctx)
	if err != nil {
		return nil, err
	}
	// The change is made, so a status that cannot be read must not make it look failed.
	if status, err := s.status(ctx, tree); err == nil {
		change.GitStatus = &status
	}
	return &api.Action[api.GitChange]{Outcome: api.Done, Data: change, Link: api.PaneLink(pane.ID, "")}, nil
}

func (s *Service) status(ctx context.Context, tree worktree.Checkout) (api.GitStatus, error) {
	status, err := tree.Status(ctx)
	pr, _ := s.Panes.Roster.PullRequest(tree.ID)
	status.PRNumber, status.PRURL, status.PRTitle, status.PRState = pr.Number, pr.URL, pr.Title, pr.State
	return status, err
}

func (s *Service) checkoutOf(ctx context.Context, selector string) (worktree.Checkout, error) {
	pane, err := s.Panes.Pane(selector)
	if err != nil {
		return worktree.Checkout{}, err
	}
	return s.Panes.Checkout(ctx, pane)
}

func (s *Service) gitStatus(ctx context.Context, req *api.PaneRequest) (*api.Action[api.GitStatusData], error) {
	tree, err := s.checkoutOf(ctx, req.Pane)
	if err != nil {
		return nil, err
	}
	status, err := s.status(ctx, tree)
	return done(api.GitStatusData{GitStatus: status}, err)
}

func (s *Service) diff(ctx context.Context, req *api.PanesDiffRequest) (*api.PanesDiffResult, error) {
	tree, err := s.checkoutOf(ctx, req.Pane)
	if err != nil {
		return nil, err
	}
	diff, err := tree.Diff(ctx, req.Uncommitted, !req.Stat)
	diff.Outcome, diff.PaneID = api.Done, tree.ID
	return &diff, err
}
