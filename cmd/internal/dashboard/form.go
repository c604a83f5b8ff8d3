package dashboard

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
)

// form asks for some values in the footer, one after another.
type form struct {
	fields []field
	at     int
	// changed hears of every edit, and gets "" when the form is given up.
	changed func(string)
	done    func(values []string) tea.Cmd
	// confirm, in place of done, is run by y and by no other key.
	confirm tea.Cmd
}

type field struct {
	label, value string
	// options are what Tab goes through.
	options  []string
	required bool
}

func (f *form) set(value string) {
	if f.fields[f.at].value = value; f.changed != nil {
		f.changed(value)
	}
}

func (f *form) insert(text string) {
	f.set(f.fields[f.at].value + strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
}

// press reports whether the form is over.
func (f *form) press(key tea.KeyPressMsg) (cmd tea.Cmd, over bool) {
	if f.confirm != nil {
		if key.String() == "y" {
			return f.confirm, true
		}
		return nil, true
	}
	switch current := f.fields[f.at]; key.String() {
	case "esc", "ctrl+c":
		f.set("")
		return nil, true
	case "enter":
		return f.advance()
	case "tab":
		if len(current.options) > 0 {
			f.set(current.options[(slices.Index(current.options, current.value)+1)%len(current.options)])
		}
	case "backspace", "ctrl+h":
		runes := []rune(current.value)
		f.set(string(runes[:max(0, len(runes)-1)]))
	case "ctrl+w":
		f.set(strings.TrimRightFunc(strings.TrimSpace(current.value), func(r rune) bool { return !unicode.IsSpace(r) }))
	case "ctrl+u":
		f.set("")
	default:
		f.insert(key.Text)
	}
	return nil, false
}

func (f *form) advance() (cmd tea.Cmd, over bool) {
	if current := f.fields[f.at]; current.required && strings.TrimSpace(current.value) == "" {
		return nil, false
	}
	if f.at+1 < len(f.fields) {
		f.at++
		return nil, false
	}
	var values []string
	for _, field := range f.fields {
		values = append(values, strings.TrimSpace(field.value))
	}
	if f.done != nil {
		cmd = f.done(values)
	}
	return cmd, true
}

// line draws the form, with the end of a long value in view, and says where the cursor is.
func (f *form) line(cols int) (text string, cursor int) {
	current, hint := f.fields[f.at], "enter ok · esc cancel"
	switch {
	case f.confirm != nil:
		hint = "y yes · any other key no"
	case len(current.options) > 1:
		hint = "tab next choice · " + hint
	}
	label := " " + cut(clean(current.label), cols*2/3) + " › "
	value := tail(clean(strings.ReplaceAll(current.value, "\n", "↵")), cols-width(label)-1)
	return spread(accent.paint(label)+value, dim.paint(hint+" "), cols), width(label + value)
}
