package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"panemesh/api"
)

func init() {
	drive(api.OverviewOf, func(ctx context.Context, s *session, req *api.OverviewRequest) error {
		res, err := api.OverviewOf.Open(ctx, s, req, api.IO{Item: func(update json.RawMessage) error {
			_, err := fmt.Fprintf(s.Out, "%s\n", update)
			return err
		}})
		if err != nil {
			return err
		}
		return s.print(res)
	})
	show(api.OverviewOf, showFleet)
	show(api.WorkspaceState, showWorkspaceState)
	show(api.PanesFocus, func(p *page, r *api.PanesFocusResult) { p.shown(r.Shown) })
	show(api.LinksOpen, func(p *page, r *api.Action[api.Followed]) { p.shown(r.Data.Shown) })
	show(api.PanelsOpen, func(p *page, r *api.PanelsOpenResult) {
		p.line("%s is the tab %s.", r.Title, r.PanelID)
		if r.Displays == 0 {
			p.shown(r.Shown)
		}
	})
	drive(api.LinksCreate, func(_ context.Context, s *session, req *api.LinksCreateRequest) error { return s.print(req.Result()) })
	show(api.LinksCreate, func(p *page, r *api.LinksCreateResult) { p.line("%s", r.URL) })
}

func (p *page) shown(s api.Shown) {
	if s.Displays > 0 {
		p.line("Shown in %s.", counted(s.Displays, "open view"))
		return
	}
	p.line("No dashboard or web page is open, so nobody was shown it.")
	p.next("runpane")
}

func showFleet(p *page, r *api.OverviewResult) {
	var rows [][]string
	for _, pane := range r.Panes {
		for _, panel := range pane.Panels {
			if panel.Type == api.PanelTerminal {
				rows = append(rows, []string{string(panel.State), Span(p.now.Sub(panel.Since)), pane.Name, panel.Title, where(pane.Located), pane.Branch})
			}
		}
	}
	if rows == nil {
		p.line("Nothing is running.")
		p.next("runpane help")
	} else {
		p.table([]string{"STATE", "FOR", "PANE", "PANEL", "MACHINE", "BRANCH"}, rows)
	}
	p.reach(r.Reach)
}

func showWorkspaceState(p *page, r *api.WorkspaceStateResult) {
	defer p.reach(r.Reach)
	defer p.line("Generation %d, epoch %s", r.Generation, r.Epoch)
	if len(r.Entries) == 0 {
		p.line("No Panes yet.")
		return
	}
	var rows [][]string
	for i, e := range r.Entries {
		switch {
		case e.PanelID != "":
			state := string(e.To)
			if e.To == api.Idle {
				state = "ready"
			}
			rows = append(rows, []string{e.PaneName, where(e.Located), state, e.AgentType, p.ago(e.At), e.PaneID, e.PanelID})
		case i+1 == len(r.Entries) || r.Entries[i+1].PanelID == "":
			rows = append(rows, []string{e.PaneName, where(e.Located), "-", "-", p.ago(e.At), e.PaneID, "-"})
		}
	}
	p.table([]string{"NAME", "MACHINE", "STATE", "AGENT", "SINCE", "PANE", "PANEL"}, rows)
}
