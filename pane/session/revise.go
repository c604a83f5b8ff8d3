package session

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"panemesh/api"
)

// revised returns a Session as a request would leave it, and whether that differs from what it was.
func revised(old api.SessionRecord, req *api.SessionsUpdateRequest, now time.Time) (api.SessionRecord, bool) {
	next := old
	if req.Agent != nil && *req.Agent != old.Agent {
		// The command was one that starts the agent before.
		next.Agent, next.LaunchCommand = *req.Agent, ""
	}
	next.Name = strings.TrimSpace(*cmp.Or(req.Name, &old.Name))
	next.LaunchCommand = strings.TrimSpace(*cmp.Or(req.LaunchCommand, &next.LaunchCommand))
	next.Pinned, next.Archived = *cmp.Or(req.Pinned, &old.Pinned), *cmp.Or(req.Archived, &old.Archived)
	next.Goal, next.Context = *cmp.Or(req.Goal, &old.Goal), *cmp.Or(req.Context, &old.Context)
	next.Profile, next.NextAction = *cmp.Or(req.Profile, &old.Profile), *cmp.Or(req.NextAction, &old.NextAction)
	if req.Decisions != nil {
		next.Decisions = req.Decisions
	}
	if req.Blockers != nil {
		next.Blockers = req.Blockers
	}
	if req.Evidence != nil {
		next.Evidence = dated(req.Evidence, old.Evidence, now)
	}
	if req.Outputs != nil {
		next.Outputs = dated(req.Outputs, old.Outputs, now)
	}
	if req.Report.Given {
		next.Report, next.ReportAcceptedAt = nil, time.Time{}
	}
	if req.Report.To != nil {
		report := *req.Report.To
		report.ReportedAt, report.Evidence = cmp.Or(report.ReportedAt, now), dated(report.Evidence, nil, now)
		next.Report, next.ReportAcceptedAt = &report, now
	}
	if reflect.DeepEqual(old, next) {
		return old, false
	}
	next.Revision, next.UpdatedAt, next.UpdatedBy = old.Revision+1, now, cmp.Or(req.Source, "user")
	if req.Source == "" && req.From.SessionID != "" {
		next.UpdatedBy = "agent"
	}
	return next, true
}

// dated gives each link that has no time the one that it had before, or else now.
func dated(links, before []api.SessionLink, now time.Time) []api.SessionLink {
	links = append([]api.SessionLink{}, links...)
	for i, link := range links {
		added := now
		if j := slices.IndexFunc(before, func(old api.SessionLink) bool { return old.URL == link.URL }); j >= 0 {
			added = before[j].AddedAt
		}
		links[i].AddedAt = cmp.Or(link.AddedAt, added)
	}
	return links
}
