package catalog

import (
	"slices"
	"strings"

	"panemesh/pane/screen"
)

// Without borders, only its place near the bottom tells a composer from an
// earlier prompt in the conversation.
const bareFooterRows = 5

// findComposer looks for the lowest composer on the screen.
func (v *view) findComposer(t *screen.Terminal) {
	e := v.entry
	if !e.Composer.set() {
		return
	}
	if !e.Border.set() {
		for i := len(v.rows) - 1; i >= max(0, len(v.rows)-1-bareFooterRows); i-- {
			if e.Composer.match(v.rows[i].text) {
				v.top, v.end = i, i+1
				v.readComposer(t, v.rows[i], v.rows[i].y+1)
				return
			}
		}
		return
	}
	closing := -1
	for i := len(v.rows) - 1; i >= 0; i-- {
		if closing < 0 && len(v.rows)-1-i > footerRows {
			return
		}
		if !e.Border.match(v.rows[i].text) {
			continue
		}
		if closing > i+1 && len(v.rows)-1-closing <= footerRows && e.Composer.match(v.rows[i+1].text) {
			v.top, v.end = i, closing+1
			v.readComposer(t, v.rows[i+1], v.rows[closing].y)
			return
		}
		closing = i
	}
}

// readComposer tells a draft from a placeholder in the rows from first to endY.
func (v *view) readComposer(t *screen.Terminal, first row, endY int) {
	match := v.entry.Composer.re.FindStringSubmatchIndex(first.text)
	var typed, ghost strings.Builder
	for group := match[2:]; len(group) > 0; group = group[2:] {
		if group[0] >= 0 {
			typed.WriteString(first.text[group[0]:group[1]])
		}
	}
	cells, margin := t.Cells(first.y), 0
	for n := 0; n < match[1] && margin < len(cells); margin++ {
		n += len(cells[margin].Text)
	}
	for y := first.y; y < endY; y++ {
		if y > first.y {
			cells = t.Cells(y)
			typed.WriteByte('\n')
		}
		text, dim := splitDim(cells[margin:])
		typed.WriteString(text)
		ghost.WriteString(dim)
	}
	draft := strings.TrimSpace(typed.String())
	v.composer.IsPresent = true
	switch {
	case draft == "":
		v.composer.GhostText = ghost.String()
	case v.entry.Placeholder.match(draft):
		v.composer.GhostText = draft
	default:
		v.composer.HasUndeliveredText, v.composer.Text = true, draft
	}
}

// splitDim separates a row's normal text from its dim text. A cursor that is
// drawn as an inverse cell hides the dimness of the character under it.
func splitDim(cells []screen.Cell) (normal, dim string) {
	var n, d strings.Builder
	for x, c := range cells {
		isDim := c.Style.Attrs&screen.Dim != 0
		if !isDim && c.Style.Attrs&screen.Inverse != 0 {
			next := slices.IndexFunc(cells[x+1:], func(c screen.Cell) bool { return strings.TrimSpace(c.Text) != "" })
			isDim = next >= 0 && next <= 1 && cells[x+1+next].Style.Attrs&screen.Dim != 0
		}
		if isDim || c.Text == " " {
			d.WriteString(c.Text)
		}
		if !isDim {
			n.WriteString(c.Text)
		}
	}
	return strings.TrimRight(n.String(), frame), strings.Trim(d.String(), frame)
}

// frame is what may surround the text of a row: padding and the sides of a box.
const frame = " \u00a0│┃"
