package dashboard

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"panemesh/api"
	"panemesh/cmd/internal/cli"
)

// marks tell the states apart without colour too.
var marks = map[api.Phase]struct {
	glyph string
	style style
}{
	api.PhaseBlocked: {"◆", alarm}, api.PhaseFailed: {"✗", red}, api.PhaseWorking: {"●", yellow}, api.PhaseUnknown: {"?", magenta},
	api.PhaseReady: {"✓", green}, api.PhaseRunning: {"›", blue}, api.PhaseExited: {"○", dim},
}

func badge(state api.Phase, text string) string {
	return marks[state].style.paint(marks[state].glyph + " " + clean(text))
}

var headings = [...]string{"STATE", "FOR", "PANE", "MACHINE", "BRANCH", "CHANGES", "PR", "COST"}

// The columns that give way when there is too little room.
const paneColumn, machineColumn, branchColumn = 2, 3, 4

type cells [len(headings)]string

func (r row) cells(now time.Time) cells {
	pane, panel := r.pane, r.panel
	if r.nested && panel.Type != api.PanelTerminal {
		return cells{dim.paint("  " + panel.Type), "", dim.paint("└ ") + clean(panel.Title)}
	} else if r.nested {
		return cells{marks[panel.State].style.paint("  " + clean(string(panel.State))), dim.paint(cli.Span(now.Sub(panel.Since))), dim.paint("└ ") + clean(panel.Title)}
	}
	c := cells{
		badge(pane.State, string(pane.State)), dim.paint(cli.Span(now.Sub(pane.Since))), bold.paint(clean(pane.Name)),
		clean(pane.Machine), dim.paint(clean(pane.Branch)), changes(pane.Changes), pullRequest(pane.PR),
	}
	if pane.Repo == "" && len(pane.Panels) == 1 {
		c[paneColumn] = bold.paint(clean(cmp.Or(pane.Session, panel.Title)))
	}
	if pane.CostUSD > 0 {
		c[len(c)-1] = fmt.Sprintf("$%.2f", pane.CostUSD)
	}
	if pane.Stale {
		c[0] = "· stale"
	}
	return c
}

func changes(c *api.FleetChanges) string {
	if c == nil {
		return ""
	}
	var parts []string
	for i, n := range []int{c.Additions, c.Deletions, c.Untracked, c.Ahead} {
		if n > 0 {
			parts = append(parts, []style{green, red, dim, blue}[i].paint(fmt.Sprint([]string{"+", "-", "?", "↑"}[i], n)))
		}
	}
	return strings.Join(parts, " ")
}

func pullRequest(pr *api.PullRequest) string {
	if pr == nil {
		return ""
	}
	number := fmt.Sprint("#", pr.Number)
	switch {
	case pr.State == api.PRMerged:
		return magenta.paint(number + " merged")
	case pr.State != api.PROpen:
		return dim.paint(number + " closed")
	case pr.Conflicted || len(pr.FailingChecks) > 0:
		return red.paint(number + " ✗")
	case pr.Checks == api.ChecksPassed:
		return green.paint(number + " ✓")
	}
	return number
}

// gap is the room between two columns, and margin that before the first.
const gap, margin = 2, 1

// columns returns the width of each column; one that is empty, or has no room, gets 0.
func columns(all []cells, cols int) (widths [len(headings)]int) {
	const widest, narrowest = 36, 8
	total := margin
	for i := range widths {
		for _, c := range all {
			widths[i] = max(widths[i], min(width(c[i]), widest))
		}
		if widths[i] > 0 {
			widths[i] = max(widths[i], len(headings[i]))
			total += widths[i] + gap
		}
	}
	for _, step := range [][2]int{{branchColumn, 2 * narrowest}, {paneColumn, 3 * narrowest}, {machineColumn, narrowest}, {branchColumn, narrowest}, {paneColumn, 2 * narrowest}, {branchColumn, 0}, {paneColumn, narrowest}} {
		if column, least := step[0], step[1]; total-gap > cols && widths[column] > least {
			to := max(least, widths[column]-(total-gap-cols))
			if least == 0 {
				to, total = 0, total-gap
			}
			total, widths[column] = total-widths[column]+to, to
		}
	}
	return widths
}

func (m *model) list(cols, rows int) []string {
	if len(m.rows) == 0 {
		return []string{"", dim.paint(" No Pane matches " + clean(m.filter) + ". Esc shows all.")}
	}
	now, all := time.Now(), make([]cells, len(m.rows))
	for i, r := range m.rows {
		all[i] = r.cells(now)
	}
	widths := columns(all, cols)
	join := func(c cells) string {
		var parts []string
		for i, w := range widths {
			if w > 0 {
				parts = append(parts, fit(c[i], w))
			}
		}
		return fit(strings.TrimRight(strings.Join(parts, strings.Repeat(" ", gap)), " "), cols-margin)
	}
	room := max(rows-1, 1)
	m.top = max(0, min(m.top, m.at, len(m.rows)-room), m.at-room+1)
	lines := []string{" " + dim.paint(join(headings))}
	for i := m.top; i < min(len(m.rows), m.top+room); i++ {
		line := join(all[i])
		if m.rows[i].pane.Stale {
			line = dim.paint(ansi.Strip(line))
		}
		if i == m.at {
			lines = append(lines, m.highlight.paint(accent.paint("▌")+line))
		} else {
			lines = append(lines, " "+line)
		}
	}
	return lines
}
