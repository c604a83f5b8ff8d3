package worktree

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"panemesh/api"
)

// upstream is the branch that a local one follows.
type upstream struct {
	// tracking is its copy here, and ref its name on the remote.
	tracking, remote, ref string
}

func (c Checkout) upstreamOf(ctx context.Context, branch string) (upstream, error) {
	out, err := c.run(ctx, c.Repo, "for-each-ref", "--format=%(refname) %(upstream) %(upstream:remotename) %(upstream:remoteref)", "refs/heads/"+branch)
	if part := strings.Fields(out); len(part) == 4 && part[0] == "refs/heads/"+branch && part[2] != "." {
		return upstream{tracking: part[1], remote: part[2], ref: part[3]}, err
	}
	return upstream{}, err
}

// remote returns the remote of a branch.
func (c Checkout) remote(ctx context.Context, up upstream) (string, error) {
	out, err := c.run(ctx, c.Repo, "remote")
	if err != nil {
		return "", err
	}
	return chooseRemote(c.Repo, fields(out, '\n'), up.remote)
}

// chooseRemote picks the remote that a branch follows, else origin, else the only one.
func chooseRemote(repo string, remotes []string, followed string) (string, error) {
	switch {
	case slices.Contains(remotes, followed):
		return followed, nil
	case len(remotes) == 1:
		return remotes[0], nil
	case slices.Contains(remotes, "origin"):
		return "origin", nil
	case len(remotes) == 0:
		return "", api.Errorf(api.CodeNotFound, "%s has no remote", repo).WithNext("add one: git remote add origin URL")
	}
	return "", api.Errorf(api.CodeAmbiguous, "%s has several remotes, and none is named origin", repo).WithNext("choose one: git push -u REMOTE HEAD")
}

// networkLimit ends a transfer with a remote that does not answer.
const networkLimit = 5 * time.Minute

func (c Checkout) fetch(ctx context.Context, remote string) error {
	ctx, cancel := context.WithTimeout(ctx, networkLimit)
	defer cancel()
	return explainRemote(c.fetchInto(ctx, c.Repo, "--prune", "--no-write-fetch-head", "--no-recurse-submodules", "--", remote))
}

// fetchInto tries again when another worktree's fetch has just moved the same refs, or one was just being added.
func (g Git) fetchInto(ctx context.Context, repo string, args ...string) (err error) {
	for range 3 {
		_, err = g.run(ctx, repo, append([]string{"fetch", "--quiet"}, args...)...)
		if err == nil || !strings.Contains(err.Error(), "cannot lock ref") && !strings.Contains(err.Error(), "bad object worktrees/") {
			break
		}
	}
	return err
}

// push returns git's output also when it fails.
func (g Git) push(ctx context.Context, dir, remote, refspec string, flags ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, networkLimit)
	defer cancel()
	var out strings.Builder
	_, err := g.with(ctx, dir, extra{stdout: &out}, slices.Concat([]string{"push"}, flags, []string{"--", remote, refspec})...)
	return out.String(), explainRemote(err)
}

// explainRemote says what to do when git would have asked for a secret.
func explainRemote(err error) error {
	for _, sign := range []string{"terminal prompts disabled", "Authentication failed", "Permission denied (", "Host key verification failed"} {
		if refused(err) && strings.Contains(err.Error(), sign) {
			return api.Errorf(api.CodeForbidden, "%v", err).
				WithNext("git cannot ask for credentials here; on the Pane's machine, set up a credential helper or add your key to ssh-agent")
		}
	}
	return err
}

// counterpart is the branch's twin on a remote. A branch that follows its base has none yet, and gets its own name.
func (c Checkout) counterpart(ctx context.Context, branch string) (up upstream, followed bool, err error) {
	if up, err = c.upstreamOf(ctx, branch); err != nil {
		return up, false, err
	}
	trunk, err := c.trunk(ctx)
	if err != nil {
		return up, false, err
	}
	if name := short(up.ref); name == branch || up.ref != "" && up.tracking != trunk && name != short(trunk) && name != "main" && name != "master" {
		return up, true, nil
	}
	remote, err := c.remote(ctx, up)
	return upstream{remote: remote, ref: "refs/heads/" + branch, tracking: "refs/remotes/" + remote + "/" + branch}, false, err
}

// RemoteBranch is the name under which the worktree's branch is pushed. It is empty when HEAD is detached.
func (c Checkout) RemoteBranch(ctx context.Context) string {
	branch := c.Branch
	if c.present() == nil {
		branch, _ = c.git(ctx, "branch", "--show-current")
	}
	if up, followed, _ := c.counterpart(ctx, branch); followed && branch != "" {
		return short(up.ref)
	}
	return branch
}

// Fetch updates the copies of the remote's branches.
func (c Checkout) Fetch(ctx context.Context) (change api.GitChange, err error) {
	branch, _ := c.git(ctx, "branch", "--show-current") // Without one, the repository's remote is meant.
	up, err := c.upstreamOf(ctx, branch)
	if err != nil {
		return change, err
	}
	remote, err := c.remote(ctx, up)
	if err != nil {
		return change, err
	}
	copies := func() string { out, _ := c.run(ctx, c.Repo, "for-each-ref", "refs/remotes/"+remote); return out }
	before := copies()
	err = c.fetch(ctx, remote)
	return api.GitChange{Message: "Fetched " + remote + ".", Changed: copies() != before}, err
}

// Push sends the branch to its remote, and has it follow its twin there.
func (c Checkout) Push(ctx context.Context, lease bool) (change api.GitChange, err error) {
	s, err := c.settled(ctx)
	if err != nil {
		return change, err
	}
	up, followed, err := c.counterpart(ctx, s.branch)
	if err != nil {
		return change, err
	}
	trunk, err := c.trunk(ctx)
	if err != nil {
		return change, err
	}
	if up.tracking == trunk || up.ref == trunk {
		return change, api.Errorf(api.CodeRefused, "%s is the base of this Pane, so nothing was pushed", short(trunk)).
			WithNext("put the work on a branch of its own: git switch -c NAME; or, if you mean it, git push in %s", c.Path)
	}
	flags := []string{"--porcelain"}
	if lease {
		// A lease alone is void after any fetch, and other Panes fetch all the time.
		flags = append(flags, "--force-with-lease", "--force-if-includes")
	}
	out, err := c.push(ctx, c.Path, up.remote, "refs/heads/"+s.branch+":"+up.ref, flags...)
	switch {
	case err != nil && strings.Contains(out, "\t[rejected]"):
		return change, api.Errorf(api.CodeConflict, "%s has commits that %s lacks, so nothing was pushed", short(up.tracking), s.branch).
			WithNext("runpane panes pull --pane %s --yes; or, after a rebase, push with --force-with-lease", c.ID)
	case err != nil:
		return change, err
	case !followed:
		// Two writers of git's configuration would fail each other.
		err = c.locked(ctx, c.Repo, func(string) error {
			if _, err := c.git(ctx, "config", "branch."+s.branch+".remote", up.remote); err != nil {
				return err
			}
			_, err := c.git(ctx, "config", "branch."+s.branch+".merge", up.ref)
			return err
		})
	}
	if strings.Contains(out, "\t[up to date]") {
		return unchanged("%s is up to date.", short(up.tracking)), err
	}
	return changed("Pushed %s to %s.", s.branch, short(up.tracking)), err
}

// Pull merges the branch's twin, or rebases onto it if the user's settings say so.
func (c Checkout) Pull(ctx context.Context) (change api.GitChange, err error) {
	s, err := c.settled(ctx)
	if err != nil {
		return change, err
	}
	up, err := c.upstreamOf(ctx, s.branch)
	if err == nil && up.ref == "" {
		up, _, err = c.counterpart(ctx, s.branch)
	}
	if err != nil {
		return change, err
	}
	args := []string{"pull", "--quiet", "--no-edit"}
	if _, unset := c.git(ctx, "config", "--get-regexp", `^(pull\.rebase|pull\.ff|branch\.`+regexp.QuoteMeta(s.branch)+`\.rebase)$`); unset != nil {
		args = append(args, "--no-rebase")
	}
	c.Env = configured(configured(c.environment(), "merge.autoStash", "false"), "rebase.autoStash", "false")
	limited, cancel := context.WithTimeout(ctx, networkLimit)
	defer cancel()
	switch _, err = c.git(limited, append(args, "--", up.remote, up.ref)...); {
	case err != nil && strings.Contains(err.Error(), "couldn't find remote ref"):
		return change, api.Errorf(api.CodeNotFound, "%s has no branch %s to pull", up.remote, short(up.ref)).
			WithNext("for the commits of its base: runpane panes rebase-main --pane %s --yes", c.ID)
	case err != nil:
		return change, c.abort(ctx, "the pull of "+short(up.tracking), explainRemote(err))
	case c.commitOf(ctx, c.Path, "HEAD") == s.head:
		return unchanged("%s already has all of %s.", s.branch, short(up.tracking)), nil
	}
	change = changed("Pulled %s.", short(up.tracking))
	change.PreviousHead = s.head
	return change, nil
}
