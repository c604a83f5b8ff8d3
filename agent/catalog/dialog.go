package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"panemesh/api"
	"panemesh/term/screen"
)

// Dialog is what a blocked agent shows.
type Dialog struct {
	Kind     string
	Question string
	Choices  []Choice
	// Identity tells it from other dialogs. It stays the same while the selection moves or a field is filled in.
	Identity string
	// Drawn is all its rows as they are now.
	Drawn string
	// Form says that Question holds fields or controls, which only keys can work.
	Form bool
	// Clipped says that a part of it is off the screen.
	Clipped bool

	pick  Pick
	inRow bool
	// escape is the number of the choice that Escape takes, if any.
	escape int
}

// Choice is one answer that a dialog offers.
type Choice struct {
	// Number is the one on screen, or the choice's place in a list that shows none.
	Number             int
	Label, Description string
	Selected           bool
	// FreeText says that it stands for an answer of the user's own.
	FreeText bool
	// HasBox says that it is one of several that may be Ticked.
	HasBox, Ticked bool
	// Submits says that it is no answer, but the button under a list of boxes.
	Submits bool
}

// Pick is the way in which a dialog takes a choice.
type Pick string

const (
	// PickArrows moves the selection and presses Enter.
	PickArrows Pick = "arrows"
	// PickDigit presses the choice's number, where one is shown.
	PickDigit Pick = "digit"
)

func (p Pick) check() error {
	if p != PickArrows && p != PickDigit {
		return fmt.Errorf(`pick is %q; it must be "arrows" or "digit"`, p)
	}
	return nil
}

// Choice returns the choice with this number, or the zero value if none is shown.
func (d Dialog) Choice(number int) Choice {
	return d.Find(func(c Choice) bool { return c.Number == number })
}

// Selected returns the selected choice, or the zero value if the focus is on a field.
func (d Dialog) Selected() Choice { return d.Find(func(c Choice) bool { return c.Selected }) }

// Find returns the first choice that is wanted, or the zero value.
func (d Dialog) Find(wanted func(Choice) bool) Choice {
	if i := slices.IndexFunc(d.Choices, wanted); i >= 0 {
		return d.Choices[i]
	}
	return Choice{}
}

// NextKey names the next key on the way to a choice, and says whether that key takes the choice.
// Any other moves the selection, and its effect must be seen before the next is asked for.
func (d Dialog) NextKey(to Choice) (key string, takes bool) {
	from := d.Selected()
	back, forward := "up", "down"
	if d.inRow {
		back, forward = "left", "right"
	}
	switch {
	case to.Number == d.escape && d.escape != 0:
		return "escape", true
	// A field would take the digit for text.
	case d.pick == PickDigit && to.Number <= 9 && !from.FreeText && !d.Choices[0].HasBox:
		return strconv.Itoa(to.Number), true
	case !from.Selected:
		// A form has its buttons under its fields.
		return "down", false
	case from.Number > to.Number:
		return back, false
	case from.Number < to.Number:
		return forward, false
	case to.HasBox:
		return "space", true
	}
	return "enter", true
}

// ReadAsShown reads a screen that no rule describes, and that is known to wait for keys.
func (e *Entry) ReadAsShown(t *screen.Terminal) Reading {
	reading := e.Read(t)
	if v := (&view{entry: e, term: t, rows: e.withoutSparkles(rowsOf(t))}); len(v.rows) > 0 {
		reading.State = api.Blocked
		reading.Dialog = v.dialog(&Rule{Form: true})
	}
	return reading
}

func (v *view) dialog(rule *Rule) Dialog {
	m := v.menu(rule)
	start, end := v.dialogStart(rule), len(v.rows)
	if len(m.choices) > 0 {
		end = m.start
	}
	d := Dialog{
		Kind: cmp.Or(rule.Kind, "question"), Choices: m.choices, Drawn: joinRows(v.rows[start:]), Form: rule.Form, pick: PickArrows, inRow: m.inRow,
	}
	d.escape = d.Find(func(c Choice) bool { return v.entry.EscapeChoice.match(c.Label) }).Number
	d.Clipped = v.entry.Clipped.match(d.Drawn)
	if m.numbered {
		d.pick = cmp.Or(rule.Pick, v.entry.Pick)
	}
	var lines []string
	opening := 0 // the number of lines in the first paragraph
	for i := start; i < end; i++ {
		if strings.Trim(v.rows[i].text, frame+"─╌━▔╭╮╰╯┌┐└┘") == "" {
			continue
		}
		if len(lines) == 0 || opening == len(lines) && v.rows[i].y == v.rows[i-1].y+1 && !selectedRow().MatchString(v.rows[i].text) {
			opening++
		}
		lines = append(lines, v.textFrom(i, 0))
	}
	d.Question = strings.Join(lines, "\n")
	// The fields of a form change as it is filled in.
	if rule.Form {
		d.Form = len(m.choices) == 0 || opening < len(lines)
		lines = lines[:opening]
	}
	d.Identity = Squeeze(v.entry.Progress.remove(strings.Join(lines, "\n")))
	return d
}

// Squeeze drops all white space, which leaves a text the same however it was wrapped.
func Squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

// hintRows is the most rows that the hints under a dialog take.
const hintRows = 3

// dialogStart returns the index of a dialog's first row. A heading that has
// scrolled off leaves the whole screen to the dialog.
func (v *view) dialogStart(rule *Rule) int {
	m := v.menu(rule)
	i := max(0, len(v.rows)-2)
	if len(m.choices) > 0 {
		i = max(0, m.start-1)
	}
	isStart := func() bool { return v.rows[i].y-v.rows[i-1].y > 1 }
	switch {
	case rule.Heading.set():
		isStart = func() bool { return rule.Heading.match(v.rows[i].text) }
	case rule.Form:
		// A form has paragraphs of its own, so only a rule or a wider gap sets it off.
		isStart = func() bool {
			setOff := v.rows[i].y-v.rows[i-1].y > 2 || v.entry.Border.match(v.rows[i].text)
			return setOff && len(v.rows)-i > hintRows && !boxRow().MatchString(v.rows[i].text)
		}
	}
	for i > 0 && !isStart() {
		i--
	}
	return i
}
