package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
)

func TestOverviewTabsAndLinks(t *testing.T) {
	t.Parallel()
	laptop, devbox := harness.Pair(t)
	addRepo(devbox, "app")
	calm, asking := createPane(devbox, "calm", "--tool-command", "sh"), createPane(devbox, "asking", "--tool-command", "sh")
	laptop.Until("asking", "overview")

	t.Run("follows the mesh, blocked first", func(t *testing.T) {
		laptop, devbox := laptop.For(t), devbox.For(t)
		devbox.Write(filepath.Join(calm.WorktreePath, "README.md"), "one\ntwo\n")
		follow := laptop.Start("overview", "--follow")
		follow.WaitLine(`"additions":2`)
		devbox.OK("ask", "--panel", calm.PanelID, "Deploy now?", "--choice", "yes")
		view := harness.Decode[api.OverviewUpdate](t, follow.WaitLine(`"overview"`, "Deploy now?")).Overview
		if first := view.Panes[0]; first.ID != calm.PaneID || first.State != api.PhaseBlocked || first.Machine != "devbox" || first.Repo != "app" {
			t.Errorf("the first Pane is %+v", first)
		}
		if len(view.Machines) != 2 || view.Machines[0].Machine != "laptop" || view.Counts[0] != (api.PhaseCount{State: api.PhaseBlocked, Panes: 1}) {
			t.Errorf("the machines are %v and the counts %v", view.Machines, view.Counts)
		}
	})

	t.Run("tabs", func(t *testing.T) {
		laptop := laptop.For(t)
		open := func(args ...string) []string {
			return append([]string{"panels", "open", "--pane", "asking", "--yes"}, args...)
		}
		first := harness.JSON[api.PanelsOpenResult](laptop, open("--file", "README.md")...)
		if first.Type != "editor" || first.Title != "README.md" || first.Placement != "split" || !first.Active || first.Reused || first.Displays != 0 {
			t.Errorf("the first tab is %+v", first)
		}
		again := harness.JSON[api.PanelsOpenResult](laptop, open("--file", filepath.Join(asking.WorktreePath, "README.md"), "--tab")...)
		if again.PanelID != first.PanelID || !again.Reused || again.Placement != "tab" {
			t.Errorf("the same file gave %+v", again)
		}
		site := harness.JSON[api.PanelsOpenResult](laptop, open("--url", "http://localhost:3000/x", "--no-focus")...)
		panels := harness.JSON[api.PanelsListResult](laptop, "panels", "list", "--pane", "asking").Panels
		if site.Active || len(panels) != 3 || !panels[1].Active || panels[2].Type != "browser" {
			t.Errorf("after %+v the panels are %+v", site, panels)
		}
		if err := os.Symlink(devbox.Write("private", "x"), filepath.Join(asking.WorktreePath, "out")); err != nil {
			t.Fatal(err)
		}
		for _, args := range [][]string{{"--file", "out"}, {"--file", "."}, {"--file", devbox.Path("private")}, {"--url", "javascript:alert(1)"}, {}} {
			laptop.Fails(api.CodeInvalid, open(args...)...)
		}
		laptop.Fails(api.CodeNotFound, open("--file", "absent")...)
		laptop.OK("panels", "close", "--panel", first.PanelID)
		if panels := harness.JSON[api.PanelsListResult](laptop, "panels", "list", "--pane", "asking").Panels; len(panels) != 2 || !panels[0].Active {
			t.Errorf("after a close the panels are %+v", panels)
		}
	})

	t.Run("focus and links with nobody looking", func(t *testing.T) {
		laptop := laptop.For(t)
		if out := laptop.OK("panes", "focus", "--pane", "calm", "--source", "user", "--yes"); !strings.Contains(out, "No dashboard or web page is open") {
			t.Errorf("panes focus said %q", out)
		}
		laptop.Fails(api.CodeNotFound, "panes", "focus", "--pane", "calm", "--panel", asking.PanelID, "--yes")
		link := harness.JSON[api.LinksCreateResult](laptop, "links", "create", "--pane", calm.PaneID, "--panel", calm.PanelID)
		opened := harness.JSON[api.Action[api.Followed]](laptop, "links", "open", "--url", link.URL, "--yes").Data
		if link.URL != api.PaneLink(calm.PaneID, calm.PanelID) || opened.PanelID != calm.PanelID || opened.Displays != 0 {
			t.Errorf("%s opened %+v", link.URL, opened)
		}
		link = harness.JSON[api.LinksCreateResult](laptop, "links", "create", "--repo", "1", "--machine", "devbox")
		if opened := harness.JSON[api.Action[api.Followed]](laptop, "links", "open", "--url", link.URL, "--yes").Data; opened.Filter != "app" {
			t.Errorf("%s opened %+v", link.URL, opened)
		}
		laptop.Fails(api.CodeInvalid, "links", "open", "--url", "pane://open?pane=a&repo=1", "--yes")
		laptop.Fails(api.CodeNotFound, "links", "open", "--url", "pane://open?session=none", "--yes")
	})
}
