package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/test/browser"
	"panemesh/test/harness"
	"panemesh/test/standin"
)

// markup must stay text wherever the page shows it.
const markup = "<img src=x onerror=alert(1)>"

// A pageScene is a browser on the laptop's page, and Panes on the devbox. All of pageRows share one.
type pageScene struct {
	*browser.Browser
	t              *testing.T
	laptop, devbox *harness.Machine
	agent          *standin.Agent
	// address is the page's. link is the way to it, and is nil on loopback.
	address string
	link    *browser.Link
}

// pageRows run in this order, each on Panes of its own. Run one with -run TestPageOnAPhone/NAME.
var pageRows = []struct {
	name string
	run  func(*pageScene)
}{
	{"conversation", (*pageScene).conversation},
	{"composer", (*pageScene).composer},
	{"lost answer", (*pageScene).lostAnswer},
	{"prompt goes nowhere else", (*pageScene).promptGoesNowhereElse},
	{"long question", (*pageScene).longQuestion},
	{"list under a finger", (*pageScene).listUnderAFinger},
	{"diff", (*pageScene).diff},
	{"review", (*pageScene).review},
	{"tabs", (*pageScene).tabs},
	{"dev server", (*pageScene).devServer},
	{"terminal input", (*pageScene).terminalInput},
	{"terminal reports", (*pageScene).terminalReports},
	{"terminal history", (*pageScene).terminalHistory},
	{"start to restore", (*pageScene).startToRestore},
	{"start through a silence", (*pageScene).startThroughASilence},
	{"keyboard alone", (*pageScene).keyboardAlone},
	{"other origins", (*pageScene).otherOrigins},
	{"machines away", (*pageScene).machinesAway},
}

func TestPageOnAPhone(t *testing.T) {
	t.Parallel()
	w, p := newPageScene(t)
	url := harness.JSON[api.WebResult](p.laptop, "web", "--qr").URL
	p.address, _, _ = strings.Cut(url, "#")
	if out := p.laptop.OK("web", "--qr"); !strings.Contains(out, "█") || !strings.Contains(out, "\n"+p.address+"#pair=") {
		t.Errorf("web --qr printed %q", out)
	}
	p.Browser, p.link = phoneOf(t, w, "", "laptop")
	p.Open(url)
	p.AwaitText("#list", "Nothing is running yet")
	wantSame(t, p.Eval("isSecureContext"), "false")
	p.runRows()
}

func TestPageOnADesktop(t *testing.T) {
	needLong(t)
	t.Parallel()
	_, p := newPageScene(t)
	url := localPage(p.laptop)
	p.address, _, _ = strings.Cut(url, "#")
	p.Browser = browser.Start(t)
	p.Emulate(1440, 900, 1, "light")
	p.Open(p.address)
	p.AwaitText("#lost", "token is missing")
	p.Open(url)
	p.AwaitText("#list", "Nothing is running yet")
	p.runRows()
}

func newPageScene(t *testing.T) (*harness.Workspace, *pageScene) {
	harness.Need(t, "chromium")
	w := harness.Prepare(t, "laptop", "devbox")
	p := &pageScene{t: t, laptop: w.Machine("laptop"), devbox: w.Machine("devbox")}
	for _, m := range w.Machines {
		m.Env = append(m.Env, "SHELL=/bin/sh", "LANG=C.UTF-8")
		m.Write(".profile", "export PATH=$HOME/agents:$PATH\n")
		m.Write("agents/.keep", "")
		p.agent = standin.Install(t, m.Path("agents"), standin.Cursor, standin.QuickTurn)
	}
	w.Join()
	addRepo(p.devbox, "app")
	return w, p
}

func (p *pageScene) runRows() {
	for _, row := range pageRows {
		p.t.Run(row.name, func(t *testing.T) {
			scene := *p
			scene.t = t
			scene.Browser = p.For(t)
			scene.laptop = p.laptop.For(t)
			scene.devbox = p.devbox.For(t)
			scene.Open(p.address + "#")
			scene.AwaitText("#list", "")
			row.run(&scene)
			if got := scene.Eval("[document.querySelectorAll('img[src=x]').length, document.documentElement.scrollWidth > innerWidth]"); got != "[0,false]" {
				t.Errorf("markup became elements, or the page is too wide: %s", got)
			}
		})
		if p.t.Failed() {
			p.Reload()
		}
	}
}

// check demands that every control on the screen has a name. With PANEMESH_SCREENSHOTS it takes a picture too.
func (p *pageScene) check(view string) {
	p.t.Helper()
	if roles := p.Unnamed(); roles != nil {
		p.t.Errorf("in the view %s, a screen reader has no words for %q", view, roles)
	}
	if dir := os.Getenv("PANEMESH_SCREENSHOTS"); dir != "" {
		p.Screenshot(filepath.Join(dir, map[bool]string{true: "phone-", false: "desktop-"}[p.IsPhone]+view+".png"))
	}
}

func (p *pageScene) show(pane api.CreatedPane) {
	p.t.Helper()
	p.Open(p.address + "#pane=" + pane.PaneID + "&panel=" + pane.PanelID)
	p.Await(fmt.Sprintf("document.querySelector('#tabs [aria-current]')?.href.includes(%q)", pane.PanelID))
}

// chat starts an agent, and shows its conversation.
func (p *pageScene) chat(name string) api.CreatedPane {
	p.t.Helper()
	pane := createPane(p.devbox, name, "--agent", "cursor", "--wait-ready")
	p.show(pane)
	p.AwaitText("#chat", "has said nothing yet")
	return pane
}

// shell starts a shell, and shows its terminal.
func (p *pageScene) shell(name string) api.CreatedPane {
	p.t.Helper()
	pane := createPane(p.devbox, name, "--tool-command", "sh")
	p.show(pane)
	p.AwaitText("#screen span", "")
	return pane
}

func (p *pageScene) write(text string) {
	p.t.Helper()
	p.Click("#prompt textarea", "")
	p.Insert(text)
}

func (p *pageScene) press(label string) {
	p.t.Helper()
	p.Click(fmt.Sprintf("[aria-label=%q]", label), "")
}

func (p *pageScene) send(text string) {
	p.t.Helper()
	p.write(text)
	p.press("Send")
}

func (p *pageScene) awaitDraft(text string) {
	p.t.Helper()
	p.Await(fmt.Sprintf("document.querySelector('#prompt textarea')?.value === %q", text))
}

// awaitRest returns when an agent is ready, and the page shows that.
func (p *pageScene) awaitRest(pane api.CreatedPane) {
	p.t.Helper()
	awaitStatus(p.t, p.devbox, pane.PanelID, "ready")
	p.AwaitText("#heading .state", "ready")
}

// outcome waits for a toast, and puts it and those before it away.
func (p *pageScene) outcome(text string) {
	p.t.Helper()
	p.Await(fmt.Sprintf("(t => (t?.querySelector('button').click(), t?.textContent.includes(%q)))(document.querySelector('.toast'))", text))
}

// timesGiven counts the prompts that hold a text, of all that the devbox's agents have taken.
func (p *pageScene) timesGiven(text string) (times int) {
	for _, prompt := range p.agent.Prompts() {
		if strings.Contains(prompt, text) {
			times++
		}
	}
	return times
}

func (p *pageScene) longQuestion() {
	pane := createPane(p.devbox, "asks "+markup, "--tool-command", "sh")
	command := "Run this?\n" + strings.Repeat("echo step "+markup+"\n", 60) + "rm -rf build"
	answer := p.devbox.Start("ask", "--panel", pane.PanelID, command, "--choice", "Yes", "--choice", "<b>No</b>", "--wait")
	p.AwaitText(".card.blocked", "Read 62 lines and answer")
	p.AwaitNo(".card button", "Yes")
	p.Await("document.title == '(1) Panemesh' && decodeURIComponent(document.querySelector('[rel=icon]').href).includes('>1</text>')")

	// This is the link of a notification.
	p.show(pane)
	p.AwaitText(".question", command)
	p.Await(`(q => q.querySelector('.asked').scrollHeight == q.querySelector('.asked').clientHeight &&
		q.querySelector('.asked').getBoundingClientRect().bottom <= q.querySelector('button').getBoundingClientRect().top &&
		q.querySelector('button').getBoundingClientRect().top > innerHeight)(document.querySelector('main .question'))`)
	p.check("long-question")

	// With No out of sight, a press on Yes only brings that into sight.
	p.Find("main .question button", "Yes")
	p.Eval("(b => (b.scrollIntoView({block: 'end'}), b.click()))(" + browser.Holding("main .question button", "Yes") + ")")
	p.Click(".question textarea", "")
	p.Insert("only the first step")
	p.Click(".question button", "Answer")
	wantSame(p.t, answer.Wait().Stdout, "only the first step\n")
	p.Await("document.title == 'Panemesh'")
}

func (p *pageScene) listUnderAFinger() {
	upper, lower := createPane(p.devbox, "upper", "--tool-command", "sh"), createPane(p.devbox, "lower", "--tool-command", "sh")
	ask := func(pane api.CreatedPane, question string) *harness.Process {
		asking := p.devbox.Start("ask", "--panel", pane.PanelID, question, "--id", "q", "--choice", "yes", "--choice", "no", "--wait")
		p.AwaitText(".card .question", question)
		return asking
	}
	first, second := ask(upper, "Deploy?"), ask(lower, "Wipe?")
	p.Find(".card:nth-of-type(2) button", "yes")
	p.check("list")

	at := p.Find(".card .asked", "Deploy?")
	p.Press(at)
	// A finger that keeps still would ask for a menu.
	p.Move(browser.Point{X: at.X + 40, Y: at.Y})
	p.devbox.OK("agents", "answer", upper.PanelID, "--id", "q", "--choice", "2")
	wantSame(p.t, first.Wait().Stdout, "no\n")
	p.Await("document.title == '(1) Panemesh'")
	p.Await(fmt.Sprintf("document.elementFromPoint(%v, %v).textContent == 'Deploy?'", at.X, at.Y))

	// The next card takes its place once the finger has gone, and a press in that very moment does nothing.
	p.Eval(`new MutationObserver((_, observer) => {
		if (document.querySelectorAll('.card .question').length > 1) return;
		observer.disconnect();
		queueMicrotask(() => window.pressed = !document.querySelector('.card button').click());
	}).observe(document.querySelector('#list'), {childList: true, subtree: true})`)
	p.Release(at)
	p.Await("window.pressed")
	p.Click(".card button", "no")
	wantSame(p.t, second.Wait().Stdout, "no\n")
}

func (p *pageScene) tabs() {
	pane := p.shell("tabs")
	notes := filepath.Join(pane.WorktreePath, "notes.txt")
	p.devbox.Write(filepath.Join(pane.WorktreePath, ".gitignore"), "notes.txt\n")
	p.devbox.Write(notes, strings.Repeat("first\n", 300))
	p.devbox.OK("panels", "open", "--pane", pane.PaneID, "--file", "notes.txt", "--yes")
	p.AwaitText("#document", "first")
	p.AwaitText("#screen", "")
	p.check("tab")
	p.Eval("document.querySelector('.reading').scrollTop = 900")
	p.devbox.Write(notes, strings.Repeat("second\n", 300)+markup)
	p.devbox.OK("panels", "open", "--pane", pane.PaneID, "--file", "notes.txt", "--yes")
	p.AwaitText("#document", markup)
	wantSame(p.t, p.Eval("document.querySelector('.reading').scrollTop"), "900")
	p.press("Close the tab")
	p.AwaitNo("#tabs a", "notes.txt")

	other := createPane(p.devbox, "linked", "--tool-command", "sh")
	p.laptop.OK("links", "open", "--url", api.PaneLink(other.PaneID, other.PanelID), "--yes")
	p.AwaitText("#heading", "linked")
}

func (p *pageScene) startToRestore() {
	addRepo(p.devbox, "lib")
	p.press("Start a task")
	p.Click("dialog textarea", "")
	p.Insert("Tidy imports")
	p.Select("lib on laptop, from devbox")
	p.Select("Cursor")
	p.check("start")
	p.Click("dialog button", "Start")
	p.AwaitText("#heading", "tidy-imports")
	p.AwaitText("#heading .machine", "laptop")
	p.AwaitText(".reply", "ack: imports")

	p.press("More for this Pane")
	p.check("menu")
	p.Click("dialog button", "Hand off")
	p.AwaitText("dialog select", "devbox")
	p.Click("dialog [type=submit]", "Hand off")
	p.outcome("Handed tidy-imports off to devbox")
	p.AwaitText("#heading .machine", "devbox")
	// Cursor's conversation cannot move, so a note takes its place.
	p.AwaitText(".prompt", "handoff-tidy-imports")
	p.AwaitText("#heading .state", "ready")

	p.press("More for this Pane")
	p.Click("dialog button", "Archive")
	p.Click("dialog [type=submit]", "Archive")
	p.outcome("Archived tidy-imports")
	p.press("Menu")
	p.Click("dialog button", "Archived Panes")
	p.Click("dialog button", "tidy-imports")
	p.Click("dialog [type=submit]", "Restore")
	p.outcome("Restored tidy-imports")
	p.AwaitText(".prompt", "handoff-tidy-imports")
}

func (p *pageScene) startThroughASilence() {
	addRepo(p.devbox, "slow")
	p.devbox.Write("slow/pane.json", `{"scripts": {"setup": "echo setting up; until [ -e ~/go-on ]; do sleep 0.05; done"}}`)
	p.devbox.Git("slow", "add", ".")
	p.devbox.Git("slow", "commit", "--message=Set up")
	p.press("Start a task")
	p.Click("dialog textarea", "")
	p.Insert("Outlast it")
	p.Select("slow on devbox")
	p.Select("Cursor")
	p.Click("dialog button", "Start")
	p.devbox.Until("setting up", "snapshot", "outlast")
	p.devbox.Sleep()
	p.AwaitText("#list h2", "Asleep")
	p.devbox.Wake()
	p.devbox.Write("go-on", "")
	p.AwaitText(".reply", "ack: it")
	wantSame(p.t, fmt.Sprint(len(harness.JSON[api.PanesListResult](p.devbox, "panes", "list", "--repo", "slow").Panes)), "1")
}

func (p *pageScene) keyboardAlone() {
	createPane(p.devbox, "by-keys", "--agent", "cursor", "--wait-ready")
	tabTo := func(selector, text string) {
		p.t.Helper()
		p.AwaitText(selector, text)
		for range 30 {
			if p.Eval("document.activeElement == "+browser.Holding(selector, text)) == "true" {
				return
			}
			p.Key("Tab")
		}
		p.t.Fatalf("Tab does not reach %s", selector)
	}
	p.Reload()
	tabTo("#filter", "")
	p.Insert("by-keys")
	p.Await("document.querySelectorAll('.card').length == 1")
	tabTo(".card a", "by-keys")
	p.Key("Enter")
	tabTo("#prompt textarea", "")
	p.Insert("[permission:typed] go")
	p.Key("Ctrl+Enter")
	p.AwaitText("[role=status]", "The agent asks")
	p.AwaitText(".prompt:not(.sent)", "go")
	p.AwaitNo(".sent", "")
	p.Await("document.querySelector('main .choices [aria-disabled=false]')")
	tabTo("main .choices button", "Run")
	p.Key("Enter")
	p.AwaitText("[role=status]", "tool finished")

	// A terminal takes Tab, so it has a key of its own to leave by.
	tabTo("[aria-label='Show the terminal']", "")
	p.Key("Enter")
	tabTo("#keys", "")
	p.Key(`Ctrl+\`)
	p.Await("document.activeElement.id == 'fit'")
	p.Reload()
}

func (p *pageScene) machinesAway() {
	pane := p.shell("away")
	p.laptop.OK("daemon", "stop")
	p.AwaitText("#lost", "Reconnecting")
	p.write("echo again-$((6*7))")
	p.laptop.Until("away", "panes", "list")
	p.Await("document.querySelector('#lost').hidden && document.querySelector('#terminal-note').hidden")
	p.AwaitText("#heading .state", "running")
	p.press("Send")
	p.AwaitText("#screen", "again-42")

	// Toasts come one at a time.
	p.Open(p.address + "#")
	for _, summary := range []string{"first", "second", "third"} {
		p.devbox.OK("report", "--panel", pane.PanelID, "--state", "ready", "--summary", summary)
	}
	p.AwaitText(".toast", "third")
	wantSame(p.t, p.Eval("document.querySelectorAll('.toast').length"), "1")
	p.outcome("third")

	p.devbox.OK("daemon", "stop")
	p.AwaitText("#list h2", "Asleep")
	p.Click("#filter", "")
	p.Insert("Asleep away")
	p.Await("document.querySelectorAll('.card').length == 1")
	p.AwaitText(".card", "away")
}
