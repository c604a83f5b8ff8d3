package api

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"sync"
)

// IsGuest reports whether a request is that of a peer with read access. A guest gets
// screens and states, and nothing that has left the screen or was never on it.
func IsGuest(ctx context.Context) bool {
	visitor, isPeer := VisitorOf(ctx)
	return isPeer && visitor.Access == Read
}

// Private is a result that a guest gets only a part of.
type Private interface {
	// Redact removes command lines, which often hold a secret, and agents' replies.
	Redact()
}

var plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN._:-]+( |$)`) })

// guestTitle is a title's first word. One that nobody chose is the start of a command
// line, and stays so when the panel has long been running something else.
func guestTitle(title string) string {
	switch word := plainWord().FindString(title); word {
	case title:
		return title
	case "":
		return "command"
	default:
		return word + "…"
	}
}

// Redact implements Private.
func (r *LsResult) Redact() {
	for i := range r.Terminals {
		r.Terminals[i].Command = ""
		r.Terminals[i].Name = guestTitle(r.Terminals[i].Name)
	}
}

// Redact implements Private.
func (r *PanelsListResult) Redact() {
	for i := range r.Panels {
		r.Panels[i].LaunchCommand = ""
		r.Panels[i].Title = guestTitle(r.Panels[i].Title)
	}
}

// Redact implements Private.
func (r *WatchResult) Redact() { redactEntries(r.Entries) }

// Redact implements Private.
func (r *WorkspaceStateResult) Redact() { redactEntries(r.Entries) }

func redactEntries(entries []WatchEntry) {
	for i := range entries {
		e := &entries[i]
		e.PanelTitle = guestTitle(e.PanelTitle)
		// A cursor may hold the same list.
		e.Panels = slices.Clone(e.Panels)
		for j := range e.Panels {
			e.Panels[j].Title = guestTitle(e.Panels[j].Title)
		}
	}
}

// Redact implements Private. Of a tab's address it leaves the host, since the rest may be a key to it.
func (o *Overview) Redact() {
	for _, pane := range o.Panes {
		for i := range pane.Panels {
			panel := &pane.Panels[i]
			panel.Title = guestTitle(panel.Title)
			address, err := url.Parse(panel.URL)
			panel.URL = ""
			if err == nil {
				panel.URL = (&url.URL{Scheme: address.Scheme, Host: address.Host}).String()
			}
		}
	}
}

// Redact implements Private.
func (r *HandoffListResult) Redact() {
	for i := range r.Handoffs {
		r.Handoffs[i].Destination.Command = ""
	}
}

// Redact implements Private.
func (r *HandoffStatusResult) Redact() { r.Destination.Command = "" }

// Redact implements Private.
func (r *AgentsWaitResult) Redact() { r.LastMessage = "" }

// Redact implements Private. Many shells put the running command line in the window's title.
func (r *SnapshotResult) Redact() {
	r.Notes = nil
	r.Title = ""
}
