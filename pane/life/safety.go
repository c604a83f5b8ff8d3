package life

import (
	"context"
	"fmt"
	"strings"

	"panemesh/api"
	"panemesh/pane/pr"
	"panemesh/pane/worktree"
)

// check gathers the evidence about a worktree, and says what stands in the way.
func (s *Service) check(ctx context.Context, tree worktree.Checkout) (*api.SafetyCheck, *api.ArchiveBlock) {
	evidence, head, err := tree.Evidence(ctx)
	if err != nil {
		check := &api.SafetyCheck{Reason: "git-error"}
		return check, &api.ArchiveBlock{Code: "status-unknown", Message: "what it holds is not known: " + err.Error(), SafetyCheck: check}
	}
	if evidence.UnpushedCommits > 0 {
		evidence.MergedViaPR = s.mergedAt(ctx, tree, head)
	}
	check := &api.SafetyCheck{Performed: true, Unshared: &evidence}
	return check, verdict(check)
}

// mergedAt finds the commits that a squash or a rebase has merged, of which git alone knows nothing.
func (s *Service) mergedAt(ctx context.Context, tree worktree.Checkout, head string) *api.MergedPR {
	if last, _ := s.Panes.Roster.PullRequest(tree.ID); last.State == api.PRMerged && last.HeadOID == head {
		return &api.MergedPR{Number: last.Number, HeadOID: head}
	}
	branch := tree.RemoteBranch(ctx)
	if branch == "" {
		return nil
	}
	return pr.GH{Env: tree.Env, Dir: tree.Repo}.MergedAt(ctx, branch, head)
}

func verdict(check *api.SafetyCheck) *api.ArchiveBlock {
	var uncommitted, unpushed []string
	if check.Operation != "" {
		uncommitted = append(uncommitted, "git "+check.Operation+" is in progress")
	}
	if len(check.Files) > 0 {
		uncommitted = append(uncommitted, "it has uncommitted files: "+worktree.Some(check.Files))
	}
	if check.UnpushedCommits > 0 && check.MergedViaPR == nil {
		newest := check.UnpushedCommitDetails[0]
		unpushed = append(unpushed, fmt.Sprintf("it has commits that are neither pushed nor merged (%d, the newest %.7s %q)", check.UnpushedCommits, newest.SHA, newest.Subject))
	}
	if len(check.UnpushedRepositories) > 0 {
		unpushed = append(unpushed, "repositories inside it have unpushed commits: "+worktree.Some(check.UnpushedRepositories))
	}
	block := &api.ArchiveBlock{Code: "uncommitted-and-unpushed", Message: strings.Join(append(uncommitted, unpushed...), "; "), SafetyCheck: check}
	switch {
	case block.Message == "":
		return nil
	case unpushed == nil:
		block.Code = "uncommitted-changes"
	case uncommitted == nil:
		block.Code = "unpushed-commits"
	}
	return block
}
