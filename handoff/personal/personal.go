// Package personal serves `sync`, which gives another machine the user's own set-up: what their agents
// read in every project, and their git identity. Package setup knows the files.
package personal

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"panemesh/agent/catalog"
	"panemesh/agent/setup"
	"panemesh/api"
	"panemesh/internal/datadir"
	"panemesh/internal/durable"
	"panemesh/pane/roster"
	"panemesh/pane/worktree"
)

// Agents is what the Service needs of this machine's panels.
type Agents interface {
	Catalog() (*catalog.Catalog, error)
	Place(ctx context.Context, repo, work, dir string) setup.Place
}

// Service is both ends of a sync.
type Service struct {
	Dir    datadir.Dir
	Roster *roster.Roster
	Caller api.Caller
	Agents Agents
}

// Register adds the handlers.
func (s *Service) Register(h api.Handlers) {
	api.Sync.Serve(h, s.send)
	api.PeerSyncVersions.Serve(h, s.versions)
	api.PeerSync.Serve(h, s.take)
}

func (s *Service) send(ctx context.Context, req *api.SyncRequest) (*api.SyncResult, error) {
	here := s.Agents.Place(ctx, "", "", "")
	to, err := s.Roster.Machines.Resolve(req.To)
	if err != nil {
		return nil, err
	}
	if to == here.Machine {
		return nil, api.Errorf(api.CodeInvalid, "%s is this machine, and sync copies to another", here.Name).WithNext("runpane workspace list")
	}
	agents, err := s.Agents.Catalog()
	if err != nil {
		return nil, err
	}
	found, err := setup.Collect(agents, here, req.MCP)
	if err != nil {
		return nil, err
	}
	var res *api.SyncResult
	author := worktree.Git{Env: here.Env}.Author(ctx, "/")
	if req.DryRun {
		res, err = s.preview(ctx, agents, here, to, found.Items, author)
	} else {
		res, err = api.PeerSync.Call(ctx, s.Caller, &api.PeerSyncRequest{Common: api.Common{Machine: to}, Items: found.Items, Author: author})
	}
	if err == nil && len(found.Skipped) > 0 {
		res.Warnings = append(res.Warnings, api.Warning{Code: "not-synced", Message: "links and .env files inside a folder stay here: " + worktree.Some(found.Skipped)})
	}
	return res, err
}

// preview compares here. The user has not agreed yet, and the other machine may be a host, so that gets only names.
func (s *Service) preview(ctx context.Context, agents *catalog.Catalog, here setup.Place, to string, items []api.SyncItem, author *api.Author) (*api.SyncResult, error) {
	ask := &api.PeerSyncVersionsRequest{Common: api.Common{Machine: to}}
	for _, item := range items {
		ask.Items = append(ask.Items, api.SyncItem{Agent: item.Agent, Place: item.Place, Name: item.Name})
	}
	theirs, err := api.PeerSyncVersions.Call(ctx, s.Caller, ask)
	if err != nil {
		return nil, err
	}
	if len(theirs.Versions) != len(items) {
		return nil, api.Errorf(api.CodeFailed, "%s did not say what it has; nothing was changed", theirs.Machine)
	}
	res := &api.SyncResult{Outcome: api.Done, DryRun: true, Machine: theirs.Machine, Changes: []api.SyncChange{}}
	_, err = s.describe(ctx, here, res, len(items), func(i int) (*setup.Change, error) {
		return setup.Preview(agents, here, items[i], theirs.Machine, theirs.Versions[i])
	})
	if err != nil {
		return nil, err
	}
	describeAuthor(res, theirs.Author, author)
	return res, nil
}

func (s *Service) versions(ctx context.Context, req *api.PeerSyncVersionsRequest) (*api.PeerSyncVersionsResult, error) {
	agents, err := s.Agents.Catalog()
	if err != nil {
		return nil, err
	}
	here := s.Agents.Place(ctx, "", "", "")
	res := &api.PeerSyncVersionsResult{Outcome: api.Done, Machine: here.Name, Author: worktree.Git{Env: here.Env}.Author(ctx, "/")}
	size := 0
	for _, item := range req.Items {
		version, err := setup.VersionOf(agents, here, item)
		if err != nil {
			return nil, api.Errorf(api.CodeFailed, "on %s, %v; nothing was changed", here.Name, err)
		}
		size += len(version.Data)
		if size > api.MaxSyncBytes {
			return nil, api.Errorf(api.CodeTooLarge, "with %s, the set-up on %s has more than %d MiB", version.What, here.Name, api.MaxSyncBytes>>20).
				WithNext("move what is large elsewhere, or sync without a preview by --yes")
		}
		res.Versions = append(res.Versions, version)
	}
	return res, nil
}

func (s *Service) take(ctx context.Context, req *api.PeerSyncRequest) (*api.SyncResult, error) {
	agents, err := s.Agents.Catalog()
	if err != nil {
		return nil, err
	}
	here := s.Agents.Place(ctx, "", "", "")
	res := &api.SyncResult{Outcome: api.Done, Machine: here.Name, Changes: []api.SyncChange{}}
	changes, err := s.describe(ctx, here, res, len(req.Items), func(i int) (*setup.Change, error) {
		return setup.Compare(agents, here, req.Items[i])
	})
	if err != nil {
		return nil, err
	}
	git := worktree.Git{Env: here.Env}
	own := git.Author(ctx, "/")
	isNewAuthor := describeAuthor(res, own, req.Author)
	kept := s.Dir.Join("replaced", time.Now().UTC().Format("20060102-150405-")+api.TokenFrom(api.NewOpID()))
	if slices.ContainsFunc(res.Changes, func(c api.SyncChange) bool { return c.Replaces }) {
		res.Kept = kept
	}
	if err := setup.Apply(ctx, here, changes, kept); err != nil {
		return nil, api.Errorf(api.CodeFailed, "on %s, %v", here.Name, err).WithNext("repeat it when that is put right; what was replaced so far is kept in %s", kept)
	}
	if isNewAuthor && own != nil {
		err = durable.WriteFile(filepath.Join(kept, "git-identity"), []byte(own.String()+"\n"))
	}
	if isNewAuthor && err == nil {
		err = git.SetAuthor(ctx, *req.Author)
	}
	return res, err
}

// describeAuthor adds a change of the git identity to a result, and reports whether there is one.
func describeAuthor(res *api.SyncResult, old, now *api.Author) bool {
	if now == nil || old != nil && *old == *now {
		return false
	}
	change := api.SyncChange{What: "git identity", Replaces: old != nil, Patch: "+" + now.String() + "\n"}
	if old != nil {
		change.Patch = "-" + old.String() + "\n" + change.Patch
	}
	res.Changes = append(res.Changes, change)
	return true
}

// describe compares each of some items, and puts the changes that they would make in a result.
func (s *Service) describe(ctx context.Context, here setup.Place, res *api.SyncResult, items int, compare func(i int) (*setup.Change, error)) (changes []*setup.Change, err error) {
	for i := range items {
		change, err := compare(i)
		switch {
		case api.Is(err, api.CodeUnsupported):
			if warning := (api.Warning{Code: "not-synced", Message: err.Error()}); !slices.Contains(res.Warnings, warning) {
				res.Warnings = append(res.Warnings, warning)
			}
		case err != nil:
			return nil, api.Errorf(api.CodeFailed, "on %s, %v; nothing was changed", res.Machine, err)
		case change == nil:
		case change.Item.Data == nil:
			res.OtherMCP = append(res.OtherMCP, change.Item.Name)
		default:
			shown := api.SyncChange{What: change.What, Replaces: change.Old != nil}
			if shown.Replaces && !change.IsSecret {
				patch, err := worktree.Git{Env: here.Env}.Differences(ctx, string(s.Dir), change.Old, change.Item.Data)
				if err != nil {
					return nil, err
				}
				shown.Patch = cut(cmp.Or(patch, "(the bytes or the mode differ)\n"))
			}
			res.Changes = append(res.Changes, shown)
			changes = append(changes, change)
		}
	}
	slices.Sort(res.OtherMCP)
	res.OtherMCP = slices.Compact(res.OtherMCP)
	return changes, nil
}

func cut(patch string) string {
	const longest = 8 << 10
	if len(patch) <= longest {
		return patch
	}
	return strings.ToValidUTF8(patch[:longest], "") + "\n(and more)\n"
}
