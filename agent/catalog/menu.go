package catalog

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"panemesh/internal/lazy"
	"panemesh/term/screen"
)

// A menu is a dialog's choices, as they stand on the screen.
type menu struct {
	choices  []Choice
	numbered bool
	inRow    bool
	// rows[start:end] reach from its first choice to its last.
	start, end int
}

// An item is where a choice stands: its row, and the column of its label.
type item struct {
	row, column, number int
}

const selectionMarks = "❯›»>●→"

var (
	selectedRow = lazy.Regexp(`^[ │┃]*[` + selectionMarks + `] +`)
	numberedRow = lazy.Regexp(`^([ │┃]*(?:[` + selectionMarks + `↑↓] +)?)(\d{1,2})\. +`)
	tickBox     = lazy.Regexp(`^\[([ x✔✓])\] +`)
	boxRow      = lazy.Regexp(`^[ │┃` + selectionMarks + `]*(\d+\. +)?\[[ x✔✓]\] `)
	// A cell is a run of words with no more than one space between them.
	cell = lazy.Regexp(`[^ │┃]+(?: [^ │┃]+)*`)
)

const (
	// menuRows is how far above the bottom the selected choice may be.
	menuRows = 24
	// current marks the setting that is in force, before or after its label.
	current = "✔"
	// wrapMargin is the most that a dialog leaves free at the right edge.
	wrapMargin = 4
)

// menu returns the choices of the dialog that a rule describes.
func (v *view) menu(rule *Rule) menu {
	switch {
	case rule.Row.set():
		return v.rowMenu(rule.Row)
	case rule.Form:
		return menu{}
	}
	if v.list == nil {
		v.list = new(v.findList())
	}
	// A list that ends above the heading is a part of the conversation.
	if slices.ContainsFunc(v.rows[v.list.end:], func(r row) bool { return rule.Heading.match(r.text) }) {
		return menu{}
	}
	return *v.list
}

// findList reads the list around the lowest selection mark. Agents mark earlier
// prompts in the same way, but those are higher up.
func (v *view) findList() menu {
	for i := len(v.rows) - 1; i >= max(0, len(v.rows)-menuRows); i-- {
		mark := selectedRow().FindString(v.rows[i].text)
		if mark == "" && !v.selectedByColour(i) {
			continue
		}
		anchor, column := i, utf8.RuneCountInString(mark)
		// The button under a list of boxes is not in line with them.
		if box := v.boxAbove(i); box >= 0 && v.isSubmitRow(i) {
			anchor, column = box, v.indent(box)
		}
		if items := v.numberedItems(anchor); items != nil {
			m := v.readItems(v.withButton(items), i)
			m.numbered = true
			return m
		}
		if items := v.withButton(v.plainItems(anchor, column)); len(items) > 1 {
			return v.readItems(items, i)
		}
		// Inside a box the mark may also be a bullet.
		if !strings.Contains(mark, "│") {
			break
		}
	}
	return menu{}
}

// selectedByColour reports whether a row is a numbered choice whose number has the colour of the bar beside it.
func (v *view) selectedByColour(i int) bool {
	found := numberedRow().FindStringSubmatch(v.rows[i].text)
	if !v.entry.MarksByColour || found == nil {
		return false
	}
	cells := v.term.Cells(v.rows[i].y)
	bar := slices.IndexFunc(cells, func(c screen.Cell) bool { return c.Text == "┃" })
	number := utf8.RuneCountInString(found[1])
	return bar >= 0 && number < len(cells) && cells[number].Style.Fg == cells[bar].Style.Fg
}

// boxAbove returns the nearest row of the same paragraph that has a box to tick, or -1.
func (v *view) boxAbove(i int) int {
	for i--; i >= 0 && v.rows[i].y+1 == v.rows[i+1].y; i-- {
		if boxRow().MatchString(v.rows[i].text) {
			return i
		}
	}
	return -1
}

// withButton adds the row that submits a list of boxes, if there is one.
func (v *view) withButton(items []item) []item {
	last := items[len(items)-1]
	for i := last.row + 1; i < len(v.rows); i++ {
		if v.isSubmitRow(i) && v.boxAbove(i) == last.row {
			return append(items, item{row: i, column: last.column, number: last.number + 1})
		}
	}
	return items
}

func (v *view) isSubmitRow(i int) bool {
	return v.entry.SubmitChoice.match(strings.Trim(v.rows[i].text, frame+selectionMarks))
}

// numberedItems finds the rows whose numbers count on from the anchor's, and line up with it.
func (v *view) numberedItems(anchor int) []item {
	parse := func(i int) (it item, numberColumn int) {
		m := numberedRow().FindStringSubmatch(v.rows[i].text)
		if m == nil {
			return item{}, -1
		}
		number, _ := strconv.Atoi(m[2])
		return item{row: i, column: utf8.RuneCountInString(m[0]), number: number}, utf8.RuneCountInString(m[1])
	}
	first, column := parse(anchor)
	if column < 0 {
		return nil
	}
	items := []item{first}
	// Numbers of two digits may be aligned at either end.
	inLine := func(c int) bool { return c >= 0 && c >= column-1 && c <= column+1 }
	for i := anchor - 1; i >= 0 && items[0].number > 1; i-- {
		if it, c := parse(i); inLine(c) && it.number == items[0].number-1 {
			items = slices.Insert(items, 0, it)
		}
	}
	for i := anchor + 1; i < len(v.rows); i++ {
		if it, c := parse(i); inLine(c) && it.number == items[len(items)-1].number+1 {
			items = append(items, it)
		}
	}
	return items
}

// plainItems finds the unbroken run of rows that are indented like the selected one's label.
func (v *view) plainItems(selected, column int) (items []item) {
	sibling := func(i, next int) bool {
		if i < 0 || i >= len(v.rows) || v.rows[i].y-v.rows[next].y != i-next || v.textFrom(i, 0) == "" {
			return false
		}
		return v.indent(i) == column || v.indent(i) == column+utf8.RuneCountInString(current+" ")
	}
	first, last := selected, selected
	for sibling(first-1, first) {
		first--
	}
	for sibling(last+1, last) {
		last++
	}
	for i := first; i <= last; i++ {
		if i == first || i == selected || !v.wraps(i, column) {
			items = append(items, item{row: i, column: column, number: len(items) + 1})
		}
	}
	return items
}

// readItems reads each item's row, and the indented rows under it: the rest of its label, and its description.
func (v *view) readItems(items []item, selectedRow int) menu {
	m := menu{start: items[0].row, end: items[len(items)-1].row + 1}
	beside := v.descriptionColumn(items)
	for n, it := range items {
		c := Choice{Number: it.number, Label: v.textFrom(it.row, it.column), Selected: it.row == selectedRow}
		if box := tickBox().FindStringSubmatch(c.Label); box != nil {
			c.HasBox = true
			c.Ticked = box[1] != " "
			c.Label = c.Label[len(box[0]):]
			it.column += utf8.RuneCountInString(box[0])
		}
		if slices.Contains(v.cellColumns(it), beside) {
			c.Description = v.textFrom(it.row, beside)
			c.Label = strings.TrimSpace(strings.TrimSuffix(c.Label, c.Description))
		}
		end := len(v.rows)
		if n+1 < len(items) {
			end = items[n+1].row
		}
		for i := it.row + 1; i < end && v.rows[i].y == v.rows[i-1].y+1 && v.indent(i) >= it.column; i++ {
			if c.Description == "" && v.indent(i) == it.column && v.wraps(i, it.column) {
				c.Label = v.unwrap(c.Label, i)
			} else {
				c.Description = v.unwrap(c.Description, i)
			}
		}
		c.Label = strings.TrimSuffix(strings.TrimPrefix(c.Label, current+" "), " "+current)
		c.FreeText = v.entry.FreeText.match(c.Label)
		c.Submits = n > 0 && m.choices[0].HasBox && v.isSubmitRow(it.row)
		m.choices = append(m.choices, c)
	}
	return m
}

// descriptionColumn is where the descriptions start in a list that has them beside the labels, or else -1.
func (v *view) descriptionColumn(items []item) int {
	var seen []int
	for _, it := range items {
		for _, column := range v.cellColumns(it) {
			if slices.Contains(seen, column) {
				return column
			}
			seen = append(seen, column)
		}
	}
	return -1
}

// cellColumns lists where the text of an item's row goes on after a gap.
func (v *view) cellColumns(it item) (columns []int) {
	text := v.rows[it.row].text
	for _, span := range cell().FindAllStringIndex(text, -1) {
		if column := utf8.RuneCountInString(text[:span[0]]); column > it.column+utf8.RuneCountInString(current+" ") {
			columns = append(columns, column)
		}
	}
	return columns
}

// wraps reports whether a row goes on with the text above it: its first word did not fit there,
// and it has the same colour. A description is set off by its colour.
func (v *view) wraps(i, column int) bool {
	above, below := v.term.Cells(v.rows[i-1].y), v.term.Cells(v.rows[i].y)
	end := len(above)
	for end > 0 && strings.Trim(above[end-1].Text, frame) == "" {
		end--
	}
	word, _, _ := strings.Cut(v.textFrom(i, 0), " ")
	if column >= end || end+1+utf8.RuneCountInString(word) <= len(above)-wrapMargin {
		return false
	}
	alike := func(a, b screen.Style) bool { return a.Fg == b.Fg && a.Attrs&screen.Dim == b.Attrs&screen.Dim }
	return alike(below[column].Style, above[column].Style) || alike(below[column].Style, above[end-1].Style)
}

var brokenAtHyphen = lazy.Regexp(`\pL-$`)

// unwrap adds a row to the text that came before it, with a space unless a word was broken.
func (v *view) unwrap(text string, i int) string {
	more := v.textFrom(i, 0)
	word, _, _ := strings.Cut(more, " ")
	joined := text[strings.LastIndexByte(text, ' ')+1:] + word
	room := len(v.term.Cells(v.rows[i].y)) - v.indent(i)
	if text == "" || brokenAtHyphen().MatchString(text) || utf8.RuneCountInString(joined) > room {
		return text + more
	}
	return text + " " + more
}

// rowMenu reads choices that stand side by side, in the lowest row that the pattern matches. The selected
// one has a mark, or else a background that the row does not start with.
func (v *view) rowMenu(pattern Pattern) menu {
	for i, r := range slices.Backward(v.rows) {
		if !pattern.match(r.text) {
			continue
		}
		m := menu{inRow: true, start: i, end: i + 1}
		part := pattern.group(r.text)
		offset := strings.Index(r.text, part)
		cells := v.term.Cells(r.y)
		for n, span := range cell().FindAllStringIndex(part, -1) {
			label := part[span[0]:span[1]]
			mark := selectedRow().FindString(label)
			style := cells[min(len(cells)-1, utf8.RuneCountInString(r.text[:offset+span[0]]))].Style
			tinted := style.Bg != cells[min(len(cells)-1, max(0, v.indent(i)-2))].Style.Bg || style.Attrs&screen.Inverse != 0
			m.choices = append(m.choices, Choice{Number: n + 1, Label: label[len(mark):], Selected: mark != "" || tinted})
		}
		return m
	}
	return menu{}
}

func (v *view) indent(i int) int {
	text := v.rows[i].text
	return utf8.RuneCountInString(text) - utf8.RuneCountInString(strings.TrimLeft(text, frame))
}

// textFrom is a row's text from a column on, without its frame.
func (v *view) textFrom(i, column int) string {
	text := []rune(v.rows[i].text)
	return strings.Trim(string(text[min(column, len(text)):]), frame)
}
