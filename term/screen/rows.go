package screen

import "strings"

// Top numbers the first row of the primary screen. Rows count from the
// terminal's start, and keep their numbers until a resize wraps them anew.
func (t *Terminal) Top() int64 { return t.history.end() }

// Rows returns those that are left of the rows numbered from one up to another, on the primary screen and above it.
func (t *Terminal) Rows(from, to int64) (lines []Line) {
	from = max(from, t.history.dropped)
	var r row
	for packed, wrapped := range t.history.from(int(from - t.history.dropped)) {
		if from >= to {
			break
		}
		r.unpack(packed, wrapped, t.cols)
		lines, from = append(lines, r.line()), from+1
	}
	for ; from < min(to, t.Top()+int64(t.rows)); from++ {
		lines = append(lines, t.primary.rows[from-t.Top()].line())
	}
	return lines
}

// AroundCursor returns the cursor's line up to the cursor, with the rows of the screen that wrapped into it, and the rest of its row.
func (t *Terminal) AroundCursor() (before, after string) {
	cursor := t.Cursor()
	var left, right []byte
	first := cursor.Y
	for first > 0 && t.grid.rows[first-1].wrapped {
		first--
	}
	for _, r := range t.grid.rows[first:cursor.Y] {
		left = append(left, r.line().Text...)
	}
	r := t.grid.rows[cursor.Y]
	for x := range max(cursor.X, len(r.glyphs)) {
		if x < cursor.X {
			left = r.appendGlyph(left, r.glyphAt(x))
		} else {
			right = r.appendGlyph(right, r.glyphAt(x))
		}
	}
	return string(left), strings.TrimRight(string(right), " ")
}
