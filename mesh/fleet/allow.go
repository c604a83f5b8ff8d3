package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"panemesh/api"
	"panemesh/mesh"
)

func (f *Fleet) allow(_ context.Context, req *api.WorkspaceAllowRequest) (*api.AllowListResult, error) {
	if req.Who == "" {
		return f.allowList(), nil
	}
	return f.regrant(req.Who, func(others []api.Grant, _ bool) ([]api.Grant, error) {
		return append(others, api.Grant{Who: req.Who, Access: cmp.Or(req.Access, string(mesh.Read))}), nil
	})
}

func (f *Fleet) deny(_ context.Context, req *api.WorkspaceDenyRequest) (*api.AllowListResult, error) {
	return f.regrant(req.Who, func(others []api.Grant, listed bool) ([]api.Grant, error) {
		if !listed {
			return nil, api.Errorf(api.CodeNotFound, "%s is not on the allow-list of %s", req.Who, f.Name()).WithNext("runpane workspace allow")
		}
		return others, nil
	})
}

// regrant replaces the allow-list with what change makes of the entries that are not who's.
func (f *Fleet) regrant(who string, change func(others []api.Grant, listed bool) ([]api.Grant, error)) (*api.AllowListResult, error) {
	f.changing.Lock()
	defer f.changing.Unlock()
	f.mu.Lock()
	next, r, view := f.settings, f.run, f.view()
	f.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(next.Allowed), func(g api.Grant) bool { return strings.EqualFold(g.Who, who) })
	listed := len(others) < len(next.Allowed)
	if err := checkGrantee(who, view); err != nil && !listed {
		return nil, err
	}
	allowed, err := change(others, listed)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(allowed, func(a, b api.Grant) int { return cmp.Compare(a.Who, b.Who) })
	next.Allowed = allowed
	if err := f.store(next); err != nil {
		return nil, err
	}
	if r != nil {
		r.node.SetAllowed(allowed)
		f.refresh(r)
	}
	return f.allowList(), nil
}

// checkGrantee catches entries that would not do what they seem to.
func checkGrantee(who string, view mesh.View) error {
	if strings.HasPrefix(who, "tag:") {
		return nil
	}
	if strings.EqualFold(who, view.Self.Owner()) {
		return api.Errorf(api.CodeRefused, "%s is your own login, whose machines always have full access", who).
			WithNext("to shut one of them out, remove it from the tailnet")
	}
	if slices.ContainsFunc(view.Peers, func(d mesh.Device) bool { return strings.EqualFold(who, d.Owner()) }) {
		return nil
	}
	for _, d := range view.Peers {
		if isCalled(d, who) {
			return api.Errorf(api.CodeInvalid, "%s is a machine, and the allow-list holds users and tags", who).
				WithNext("name its owner instead: %s", d.Owner())
		}
	}
	return nil
}

func (f *Fleet) allowList() *api.AllowListResult {
	return &api.AllowListResult{Outcome: api.Done, Machine: f.Name(), Allowed: append([]api.Grant{}, f.current().Allowed...)}
}
