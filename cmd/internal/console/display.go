package console

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"

	"panemesh/api"
)

// display turns frames into output for the user's terminal. It draws on that
// terminal's primary screen while the program uses its own, and scrolls rows off
// its top, so that the wheel, search and selection work on the scrollback as ever.
type display struct {
	out        bytes.Buffer
	cols, rows int
	// watching leaves the keyboard and the mouse to the user's terminal.
	watching bool
	// history is the most scrollback that a frame carries.
	history int
	// name is the title while the program has none. status covers the last row.
	name, status string

	state  api.FrameState
	screen []api.StyledRow
	// x and y are the column and row of the screen in the terminal's top left corner.
	x, y int
	// pushed numbers the first row that is not in the terminal's scrollback, as
	// api.FrameState.Top does at the size numbered. That is zero at first.
	pushed   int64
	numbered [2]int

	// entered says that the terminal has been changed, to what the rest says.
	entered bool
	painted []line
	modes   api.FrameModes
	shape   int
	title   string
}

func (d *display) printf(format string, args ...any) { fmt.Fprintf(&d.out, format, args...) }

func (d *display) show(f *api.Frame) {
	d.state, d.screen = f.FrameState, f.Apply(d.screen)
	d.follow()
	var above []line
	if !f.Modes.AltScreen {
		above = d.scrolledOff(f)
	}
	d.draw(above)
	if f.Bell {
		d.out.WriteByte('\a')
	}
	if c := f.Copy; c != nil {
		d.printf("\x1b]52;%s;%s\a", plain(c.Selection), base64.StdEncoding.EncodeToString(c.Data))
	}
}

func (d *display) resize(cols, rows int) {
	d.cols, d.rows = cols, rows
	d.forget()
	if d.screen != nil {
		// The terminal has moved rows to or from its scrollback by itself.
		before := d.y
		if d.follow(); !d.state.Modes.AltScreen {
			d.pushed += int64(d.y - before)
		}
		d.draw(nil)
	}
}

func (d *display) setStatus(text string) {
	if d.status = text; d.screen != nil {
		d.draw(nil)
	}
}

// forget has every row painted again.
func (d *display) forget() { d.painted = slices.Repeat([]line{{text: "\x00"}}, d.rows) }

// used is the number of rows down to the last that shows anything.
func (d *display) used() int {
	n := len(d.screen)
	for n > 0 && len(d.screen[n-1].Runs) == 0 {
		n--
	}
	return n
}

// follow moves the window of a terminal that is too small, so that it holds the cursor.
func (d *display) follow() {
	cursor := d.state.Cursor
	if !d.state.Modes.AltScreen {
		d.y = d.used() - d.rows
	}
	d.y = max(min(max(d.y, cursor.Y+1-d.rows), cursor.Y, d.state.Rows-d.rows), 0)
	if cursor.X < d.cols {
		d.x = 0
	} else if cursor.X < d.x || cursor.X >= d.x+d.cols {
		d.x = cursor.X - d.cols/2
	}
	d.x = max(min(d.x, d.state.Cols-d.cols), 0)
}

// scrolledOff returns what has passed the top of the window since the last frame.
func (d *display) scrolledOff(f *api.Frame) (lines []line) {
	rows := slices.Concat(f.History, d.screen[:d.y])
	first, size := f.Top-int64(len(f.History)), [2]int{f.Cols, f.Rows}
	switch {
	case d.numbered == [2]int{}:
		d.pushed = first
	case d.numbered != size && f.Panel != nil:
		d.pushed = f.Top + int64(d.y)
	case d.numbered != size:
		d.pushed = first + int64(d.y)
	case d.pushed < first && d.history > 0 && len(f.History) == d.history:
		lines = fold(banner(fmt.Sprintf("[%d rows skipped; `runpane panels output` has them]", first-d.pushed)), d.cols)
	}
	for _, row := range rows[min(max(d.pushed-first, 0), int64(len(rows))):] {
		lines = append(lines, fold(row, d.cols)...)
	}
	d.pushed, d.numbered = f.Top+int64(d.y), size
	return lines
}

// banner is a row of our own words.
func banner(text string) (row api.StyledRow) {
	for _, r := range plain(text) {
		row.Runs = append(row.Runs, api.StyledRun{
			Text: string(r), Width: max(displaywidth.Rune(r), 1), Cluster: r > '~', RunStyle: api.RunStyle{Inverse: true},
		})
	}
	return row
}

// window is what the terminal should show.
func (d *display) window() []line {
	lines := make([]line, d.rows)
	for i, row := range d.screen[d.y:min(d.y+d.rows, len(d.screen))] {
		lines[i].text, _ = crop(row, d.x, d.cols)
		lines[i].joined = row.Wrapped && d.x == 0 && widthOf(row) == d.cols
	}
	if d.status != "" {
		text, _ := crop(banner(d.status), 0, d.cols)
		lines[d.rows-1] = line{text: text}
	}
	return lines
}

// draw scrolls lines into the terminal's scrollback, and brings all else up to date.
func (d *display) draw(above []line) {
	// One synchronised update, with no cursor and no wrapping but where it is meant.
	d.out.WriteString("\x1b[?2026h\x1b[?25l")
	d.enter()
	d.out.WriteString("\x1b[?7l")
	modes := d.state.Modes
	if d.watching {
		modes = api.FrameModes{AltScreen: modes.AltScreen}
	}
	d.setModes(modes)

	lines := append(above, d.window()...)
	for d.paint(lines[:d.rows]); len(lines) > d.rows; d.paint(lines[:d.rows]) {
		// The last row stays, since it cannot yet have been joined to the next.
		n := min(len(lines)-d.rows, max(d.rows-1, 1))
		d.printf("\x1b[%dH%s", d.rows, strings.Repeat("\n", n))
		lines, d.painted = lines[n:], append(d.painted[n:], make([]line, n)...)
	}

	cursor := d.state.Cursor
	d.setShape(cursor.Shape)
	if title := plain(cmp.Or(d.state.Title, d.name)); title != d.title {
		d.title = title
		d.printf("\x1b]2;%s\a", title)
	}
	d.printf("\x1b[?7h\x1b[%d;%dH", cursor.Y-d.y+1, cursor.X-d.x+1)
	if cursor.Visible {
		d.out.WriteString("\x1b[?25h")
	}
	d.out.WriteString("\x1b[?2026l")
}

// paint writes the rows that differ. Erasing a row parts it from the one above, so joined rows are written together.
func (d *display) paint(lines []line) {
	lines = slices.Clone(lines)
	lines[len(lines)-1].joined = false
	for top, end := 0, 1; top < len(lines); top, end = end, end+1 {
		for lines[end-1].joined {
			end++
		}
		if slices.Equal(lines[top:end], d.painted[top:end]) {
			continue
		}
		for y := top; y < end; y++ {
			d.printf("\x1b[%dH\x1b[2K", y+1)
		}
		for y := top; y < end; y++ {
			if lines[y].joined {
				d.printf("\x1b[%dH\x1b[?7h%s \x1b[?7l", y+1, lines[y].text)
			} else if lines[y].text != "" {
				d.printf("\x1b[%dH%s", y+1, lines[y].text)
			}
		}
	}
	d.painted = lines
}
