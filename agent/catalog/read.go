package catalog

import (
	"cmp"
	"fmt"
	"strings"

	"panemesh/api"
	"panemesh/term/screen"
)

// Reading is what a screen says about its agent.
type Reading struct {
	// State is Unknown when no rule matches.
	State api.AgentState
	Rule  string
	Dialog
	Composer api.Composer
	// Queued says that a submitted prompt is waiting for the turn to end.
	Queued bool
	// LoginRefused is the agent's message if the last thing that it did was to fail for its credentials.
	// It may still be retrying. A resumed conversation can show an old failure until its next prompt.
	LoginRefused string
	// Rejected is a hook's reason, and UnknownCommand the command, if the agent has just turned a prompt down.
	Rejected, UnknownCommand string
	// Completion is the slash command that Enter would run, if a list of them is open.
	Completion string
	// Shells are those that the agent shows as running in the background.
	Shells Shells
	// Subagents says that it shows one at work, to whose end it will reply.
	Subagents bool
	// InsertMode says that the composer would keep an Escape for itself.
	InsertMode bool
	// Failed says that the last thing shown is an error.
	Failed bool
	// Loading says that the agent may still be starting, and BeforeHistory that no conversation is drawn yet.
	Loading, BeforeHistory bool
	// Trail lists the rules that were tried.
	Trail []api.RuleResult
}

// Shells is what a screen says of the commands that run in the background.
type Shells struct {
	// Shown says that the agent shows them at all.
	Shown bool
	// Count is 1 if the Words have no number.
	Count int
	Words string
	// Awaited says that the agent will reply again when one ends.
	Awaited bool
}

func (v *view) readAroundComposer(reading *Reading) {
	e := v.entry
	allAbove, above := joinRows(v.rows[:v.top]), joinRows(v.above())
	// A list of completions may be a part of the composer's own rows.
	own := joinRows(v.rows[v.top:v.end])
	around := joinRows(v.rows[max(0, v.top-aboveRows):])
	reading.Queued = e.Queued.match(around)
	reading.LoginRefused = e.LoginRefused.group(above)
	reading.Rejected = strings.Join(strings.Fields(e.Rejected.group(allAbove)), " ")
	reading.InsertMode = e.InsertMode.match(joinRows(v.footer()))
	reading.UnknownCommand = cmp.Or(e.UnknownCommand.group(above), e.UnknownCommand.group(own))
	reading.Completion = cmp.Or(e.Completion.group(allAbove), e.Completion.group(own))
	reading.Shells = e.shells(around)
	reading.Subagents = e.Subagents.match(around)
	reading.BeforeHistory = e.BeforeHistory.match(above)
	reading.Failed = e.Failed.match(above)
}

func (e *Entry) shells(shown string) Shells {
	shells := Shells{Shown: e.Background.set(), Awaited: e.RepliesToBackground, Words: e.Background.group(shown)}
	if shells.Words != "" {
		shells.Count = 1
		_, _ = fmt.Sscan(shells.Words, &shells.Count) // Without a number it stays 1.
	}
	return shells
}

// The sizes of the parts of a screen, in rows that are not blank.
const (
	lastRows   = 2
	aboveRows  = 10
	bottomRows = 12
	// Under the composer may be a status line of the user's, or a list of completions.
	footerRows = 24
)

// Read applies the agent's rules to a screen.
func (e *Entry) Read(t *screen.Terminal) Reading { return e.read(t, rowsOf(t)) }

func (e *Entry) read(t *screen.Terminal, rows []row) Reading {
	rows = e.withoutSparkles(rows)
	v := &view{entry: e, term: t, rows: rows}
	v.findComposer(t)
	reading := Reading{State: api.Unknown, Composer: v.composer, Trail: make([]api.RuleResult, 0, len(e.Rules))}
	if v.composer.IsPresent {
		v.readAroundComposer(&reading)
	}
	reading.Loading = e.Loading.set() && e.Loading.match(joinRows(rows))
	for i := range e.Rules {
		r := &e.Rules[i]
		miss := r.miss(v)
		reading.Trail = append(reading.Trail, api.RuleResult{Rule: r.Name, Matched: miss == "", Note: miss})
		if miss != "" {
			continue
		}
		reading.State, reading.Rule = r.State, r.Name
		if r.State == api.Blocked {
			reading.Dialog = v.dialog(r)
			// A selected choice and a field have the composer's mark.
			if m := v.menu(r); r.Form || len(m.choices) > 0 && v.top >= m.start {
				reading.Composer = api.Composer{}
			}
		}
		break
	}
	return reading
}

// A row is a row of the screen that is not blank.
type row struct {
	y    int
	text string
}

func rowsOf(t *screen.Terminal) []row {
	lines := t.Screen()
	rows := make([]row, 0, len(lines))
	for y, l := range lines {
		if text := strings.TrimRight(l.Text, " "); text != "" {
			rows = append(rows, row{y, text})
		}
	}
	return rows
}

func tail(rows []row, n int) []row { return rows[max(0, len(rows)-n):] }

func joinRows(rows []row) string {
	var b strings.Builder
	for i, r := range rows {
		if i > 0 {
			b.WriteByte('\n')
		}
		b.WriteString(r.text)
	}
	return b.String()
}

// A view is one screen, divided into the parts that rules look at.
type view struct {
	entry    *Entry
	term     *screen.Terminal
	rows     []row
	composer api.Composer
	// rows[top:end] is the composer with its borders.
	top, end int
	// list is the lowest list of choices, once it has been looked for.
	list *menu
}

func (v *view) above() []row { return tail(v.rows[:v.top], aboveRows) }

func (v *view) footer() []row { return v.rows[v.end:] }
