package session

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"panemesh/api"
	"panemesh/bus"
)

const maxActivity = 100

// The kinds of activity that are about the Session's own record.
const (
	created = "created"
	updated = "updated"
)

// history is the activity of every Session, read from the journal when somebody
// asks. Storing it in the record would write each event a second time, and only
// while the Session's machine is awake.
type history struct {
	mu    sync.Mutex
	epoch string
	gen   uint64
	// members and revisions are as of gen.
	members   map[string]api.MemberRecord
	revisions map[string]int
	activity  map[string][]api.SessionActivity
}

// of returns a Session's last activity, oldest first.
func (h *history) of(b *bus.Bus, sessionID string) []api.SessionActivity {
	h.mu.Lock()
	defer h.mu.Unlock()
	if x := b.Extent(); !x.Follows(h.epoch, h.gen) {
		h.epoch, h.gen = x.Epoch, x.First-1
		h.members, h.revisions, h.activity = map[string]api.MemberRecord{}, map[string]int{}, map[string][]api.SessionActivity{}
		// The entries that made these may have expired.
		for _, member := range bus.All[api.MemberRecord](b) {
			h.members[member.Value.PaneID] = member.Value
		}
	}
	for {
		// After a failure the next caller reads on, or starts again.
		entries, err := b.Read(h.epoch, h.gen)
		if err != nil || len(entries) == 0 {
			return append([]api.SessionActivity{}, h.activity[sessionID]...)
		}
		for _, e := range entries {
			h.gen = e.Gen
			if id, a := h.read(b, e); a.Kind != "" && e.Cause != bus.Restated {
				a.ID, a.At = api.TokenFrom(fmt.Sprint(e.Kind, e.ID, e.Rev, e.At.UnixNano())), cmp.Or(a.At, e.At)
				h.add(id, a)
			}
		}
	}
}

// add keeps the order of time, since a machine that was asleep tells its events late.
func (h *history) add(sessionID string, a api.SessionActivity) {
	list := h.activity[sessionID]
	i := len(list)
	for i > 0 && list[i-1].At.After(a.At) {
		i--
	}
	list = slices.Insert(list, i, a)
	h.activity[sessionID] = list[max(0, len(list)-maxActivity):]
}

// read says what an entry means to which Session. The activity has no kind if it means nothing.
func (h *history) read(b *bus.Bus, e *bus.Entry) (sessionID string, a api.SessionActivity) {
	if session, ok := bus.ValueOf[api.SessionRecord](e); ok && session.Revision != h.revisions[session.ID] {
		h.revisions[session.ID] = session.Revision
		a = api.SessionActivity{Kind: updated, Message: fmt.Sprint("The Session was changed to revision ", session.Revision), At: session.UpdatedAt, Source: session.UpdatedBy}
		if session.Revision == 1 {
			a.Kind, a.Message = created, "The Session was created"
		} else if session.ReportAcceptedAt.Equal(session.UpdatedAt) {
			a.Kind, a.Message = "report", "The Session's report was written"
		}
		return session.ID, a
	}
	if e.Event.Kind == "" {
		return "", a
	}
	member, isMember := bus.ValueOf[api.MemberRecord](e)
	panel, isPanel := bus.ValueOf[api.PanelRecord](e)
	report, isReport := bus.ValueOf[api.ReportRecord](e)
	switch {
	case isMember && e.Deleted:
		delete(h.members, member.PaneID)
		a = api.SessionActivity{Kind: "detached", Message: "left", Source: "system", PaneID: member.PaneID}
	case isMember:
		h.members[member.PaneID] = member
		a = api.SessionActivity{Kind: "associated", Message: "joined", Source: "system", PaneID: member.PaneID}
	case isReport:
		a = api.SessionActivity{Kind: "report", Message: "reported " + report.State, Source: "agent", PaneID: report.PaneID, PanelID: report.PanelID}
	case isPanel && panel.Agent != nil && panel.Ended != nil:
		a = api.SessionActivity{Kind: string(api.Unknown), Message: panel.Ended.String(), Source: "system", PaneID: panel.PaneID, PanelID: panel.ID}
	case isPanel && panel.Agent != nil:
		a = api.SessionActivity{Kind: string(panel.Agent.State), Message: "is " + panel.Agent.State.Word(), Source: "agent", PaneID: panel.PaneID, PanelID: panel.ID}
	}
	if !isMember {
		if member, isMember = h.members[a.PaneID]; !isMember || e.At.Before(member.AttachedAt) {
			return "", api.SessionActivity{}
		}
	}
	pane, _ := bus.Last[api.PaneRecord](b, e.Origin, a.PaneID)
	a.Message = cmp.Or(pane.Value.Name, a.PaneID) + " " + a.Message
	return member.SessionID, a
}
