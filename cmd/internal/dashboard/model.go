package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"panemesh/api"
)

// model is all that the dashboard knows. Only bubbletea's loop touches it.
type model struct {
	Config
	feeds         feeds
	width, height int
	// highlight is the background of the selected row, once the terminal has told its own.
	highlight style

	overview *api.Overview
	// lost is why the overview is out of date, and fatal why there never was one.
	lost, fatal error

	filter string
	rows   []row
	// at is the selected row, and top the first that is shown.
	at, top int
	// created is a Pane to select when the overview brings it, unless a key comes first.
	created string

	watched  watched
	unwatch  func()
	screen   screen
	document document
	// scrolled is how many lines of the document are above the preview.
	scrolled int

	form    *form
	helping bool
	status  status
}

// row is a Pane, which stands for its most urgent terminal, or with nested set one of its panels.
type row struct {
	pane   *api.FleetPane
	panel  api.FleetPanel
	nested bool
}

func (r row) key() string {
	if r.nested {
		return r.panel.ID
	}
	return r.pane.ID
}

// watched is what the preview shows. The times change when a terminal is resumed or a tab opened again.
type watched struct {
	terminal, tab string
	ended         bool
	openedAt      time.Time
}

// status is the last thing that happened, for the footer.
type status struct {
	text  string
	style style
	until time.Time
}

const statusTime = 10 * time.Second

// tick moves the ages on.
type tick struct{}

func nextTick() tea.Cmd { return tea.Tick(time.Second, func(time.Time) tea.Msg { return tick{} }) }

// Init implements tea.Model.
func (m *model) Init() tea.Cmd { return tea.Batch(nextTick(), tea.RequestBackgroundColor) }

// Update implements tea.Model.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		if m.highlight = onLight; msg.IsDark() {
			m.highlight = onDark
		}
	case tick:
		cmd = nextTick()
	case api.OverviewUpdate:
		cmd = m.take(msg)
	case linkLost:
		if m.lost = msg.err; m.overview == nil {
			m.fatal, cmd = msg.err, tea.Quit
		}
	case screen:
		if msg.panelID == m.watched.terminal {
			m.screen = msg
		}
	case document:
		if msg.panelID == m.watched.tab {
			m.document = msg
		}
	case outcome:
		m.conclude(msg)
	case tea.PasteMsg:
		if m.form != nil {
			m.form.insert(msg.Content)
		}
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	}
	m.keepPreview()
	return m, cmd
}

func (m *model) say(s style, text string) { m.status = status{text, s, time.Now().Add(statusTime)} }

func (m *model) take(update api.OverviewUpdate) tea.Cmd {
	switch {
	case update.Overview != nil:
		m.overview, m.lost = update.Overview, nil
		m.arrange()
	case update.Focus != nil:
		m.focus(*update.Focus)
	case update.Notice != nil:
		text := clean(update.Notice.Title + ": " + update.Notice.Text)
		if m.say(yellow, text); m.Alerts() {
			// The prefix keeps a name that starts with a number from being read as one of OSC 9's commands.
			return tea.Raw("\x1b]9;runpane: " + text + "\x1b\\\a")
		}
	}
	return nil
}

func (m *model) selected() (row, bool) {
	if m.at < len(m.rows) {
		return m.rows[m.at], true
	}
	return row{}, false
}

// arrange makes the rows again. The selection stays on its Pane, wherever that has gone.
func (m *model) arrange() {
	was, had := m.selected()
	m.rows = nil
	for i := range m.overview.Panes {
		pane := &m.overview.Panes[i]
		if !matches(pane, m.filter) {
			continue
		}
		head := row{pane: pane}
		var nested []row
		for _, panel := range pane.Panels {
			if panel.ID == pane.Lead {
				head.panel = panel
			}
			if len(pane.Panels) > 1 || pane.Lead == "" {
				nested = append(nested, row{pane, panel, true})
			}
		}
		m.rows = append(append(m.rows, head), nested...)
	}
	if !had || !m.choose(was.key()) && !m.choose(was.pane.ID) {
		m.move(0)
	}
	if m.choose(m.created) {
		m.created = ""
	}
}

func matches(pane *api.FleetPane, filter string) bool {
	words := []string{pane.Name, pane.Machine, pane.Repo, pane.Branch, pane.Session, string(pane.State)}
	for _, panel := range pane.Panels {
		words = append(words, panel.Title, panel.Agent)
	}
	all := strings.ToLower(strings.Join(words, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(filter)), func(word string) bool { return !strings.Contains(all, word) })
}

// choose selects the row of a Pane or panel, and reports whether there is one.
func (m *model) choose(key string) bool {
	at := slices.IndexFunc(m.rows, func(r row) bool { return r.key() == key })
	if at >= 0 {
		m.at = at
	}
	return at >= 0
}

func (m *model) move(by int) { m.at = max(0, min(m.at+by, len(m.rows)-1)) }

func (m *model) narrow(filter string) {
	m.filter = filter
	m.arrange()
}

func (m *model) focus(f api.Focus) {
	if at, ok := m.selected(); f.IfShown && (!ok || at.pane.ID != f.PaneID) {
		return
	} else if !f.IfShown {
		m.helping = false
		m.narrow(f.Filter)
	}
	if !m.choose(cmp.Or(f.PanelID, f.PaneID)) {
		m.choose(f.PaneID)
	}
}

// keepPreview follows whatever the selection has come to mean.
func (m *model) keepPreview() {
	var want watched
	switch at, ok := m.selected(); {
	case !ok || at.pane.Stale:
	case at.panel.Type == api.PanelTerminal:
		want = watched{terminal: at.panel.ID, ended: at.panel.Ended}
	default:
		if at.panel.FilePath != "" {
			want.tab, want.openedAt = at.panel.ID, at.panel.Since
		}
		if at.panel.Placement == api.PlacedSplit {
			want.terminal = at.pane.Lead
		}
	}
	if want == m.watched {
		return
	}
	if m.unwatch != nil {
		m.unwatch()
	}
	if want.terminal != m.watched.terminal {
		m.screen = screen{}
	}
	m.watched, m.document, m.scrolled, m.unwatch = want, document{}, 0, m.feeds.watch(want.terminal, want.tab)
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	if f := m.form; f != nil {
		cmd, over := f.press(key)
		if over {
			m.form = nil
		}
		return cmd
	}
	name := key.String()
	if m.helping && name != "ctrl+c" {
		m.helping = false
		return nil
	}
	if name == "q" || name == "ctrl+c" {
		return tea.Quit
	}
	if m.overview == nil {
		return nil
	}
	m.status, m.created = status{}, ""
	page := max(1, m.layout().listHeight-2)
	steps := map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "pgdown": page,
		"home": -len(m.rows), "g": -len(m.rows), "end": len(m.rows), "G": len(m.rows),
	}
	switch name {
	case "?":
		m.helping = true
	case "/":
		m.form = &form{fields: []field{{label: "Filter", value: m.filter}}, changed: m.narrow}
	case "esc":
		m.narrow("")
	case "J", "K":
		m.scrolled += 5 * steps[strings.ToLower(name)]
	case "n":
		m.create()
	default:
		m.move(steps[name])
		if at, ok := m.selected(); ok && actions[name] != nil {
			return actions[name](m, at)
		}
	}
	return nil
}
