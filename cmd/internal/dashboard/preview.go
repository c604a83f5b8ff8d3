package dashboard

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"panemesh/api"
	"panemesh/cmd/internal/console"
)

func rule(title string, cols int) string {
	title = cut(title, cols-4)
	return dim.paint("─ ") + title + dim.paint(" "+strings.Repeat("─", max(0, cols-width(title)-3)))
}

// preview draws the selected row: its question or note, and below that its screen or file.
func (m *model) preview(cols, rows int) []string {
	r, ok := m.selected()
	if !ok {
		return nil
	}
	lines := []string{rule(bold.paint(clean(r.pane.Name))+dim.paint(clean(" · "+r.panel.Title+" on "+r.pane.Machine)), cols)}
	switch {
	case r.pane.Stale:
		return append(lines, "", dim.paint(" "+clean(r.pane.Machine)+" is unreachable. It was last seen "+clean(string(r.pane.State))+"."))
	case r.panel.ID == "":
		return append(lines, "", dim.paint(" This Pane has no terminal."))
	case r.panel.Type != api.PanelTerminal && m.watched.terminal != "":
		lines = append(lines, block(m.terminal(cols, rows/2-1), cols, rows/2-1)...)
		lines = append(lines, rule(clean(r.panel.Title), cols))
		fallthrough
	case r.panel.Type != api.PanelTerminal:
		return append(lines, m.tab(r.panel, rows-len(lines))...)
	}
	var said []string
	if r.panel.Question != nil {
		said = question(r.panel.Question, cols-3, rows*2/3)
	} else if r.panel.Note != "" {
		said = wrap(r.panel.Note, cols-3, 2)
	}
	for _, line := range said {
		lines = append(lines, marks[r.panel.State].style.paint(" ┃ ")+line)
	}
	if said != nil && rows > 2*len(lines) {
		lines = append(lines, "")
	}
	return append(lines, m.terminal(cols, rows-len(lines))...)
}

func question(q *api.Question, cols, rows int) (lines []string) {
	var choices []string
	for _, choice := range q.Choices {
		choices = append(choices, accent.paint(fmt.Sprint(choice.Number))+" "+clean(choice.Label))
	}
	if together := strings.Join(choices, "   "); together != "" && width(together) <= cols {
		choices = []string{together}
	}
	for _, line := range wrap(q.Text, cols, rows-len(choices)) {
		lines = append(lines, bold.paint(line))
	}
	return append(lines, choices...)
}

// terminal shows the end of what the screen holds. The program is never resized for it.
func (m *model) terminal(cols, rows int) (lines []string) {
	if m.screen.err != nil {
		return []string{dim.paint(" " + clean(m.screen.err.Error()))}
	}
	shown := m.screen.rows
	for len(shown) > m.screen.cursorY+1 && len(shown) > 0 && len(shown[len(shown)-1].Runs) == 0 {
		shown = shown[:len(shown)-1]
	}
	for _, row := range shown[max(0, len(shown)-max(rows, 0)):] {
		lines = append(lines, " "+ansi.Truncate(console.Styled(row), max(cols-1, 0), ""))
	}
	return lines
}

func (m *model) tab(panel api.FleetPanel, rows int) (lines []string) {
	switch d := m.document; {
	case panel.FilePath == "":
		return []string{"", " " + clean(panel.URL)}
	case d.err != nil:
		return []string{dim.paint(" " + clean(d.err.Error()))}
	case d.PreviewResult == nil:
		return nil
	case !strings.HasPrefix(d.MediaType, "text/"):
		return []string{"", dim.paint(fmt.Sprintf(" %s, %d bytes. `runpane web` shows images.", clean(d.MediaType), d.Bytes))}
	}
	all := strings.Split(strings.TrimSuffix(string(m.document.Data), "\n"), "\n")
	m.scrolled = max(0, min(m.scrolled, len(all)-rows))
	for i, line := range all[min(m.scrolled, len(all)):min(len(all), m.scrolled+max(rows, 0))] {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    ")
		lines = append(lines, dim.paint(fmt.Sprintf("%4d ", m.scrolled+i+1))+clean(line))
	}
	return lines
}
