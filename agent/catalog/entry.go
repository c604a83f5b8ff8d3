package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Entry is one agent.
type Entry struct {
	Name  string `toml:"-"`
	Title string `toml:"title"`

	// Programs are the names that its executable may have, the likeliest first.
	Programs []string `toml:"programs"`
	// Path matches the path of its executable or script where the name says nothing.
	Path Pattern `toml:"path"`
	// Apps are the names that it gives itself in OSC 7501.
	Apps []string `toml:"apps"`
	// StatusSession matches the id of an OSC 7501 report that is also the id of its conversation.
	StatusSession Pattern `toml:"status_session"`
	// Tested is the version with which the entry was last tested.
	Tested string `toml:"tested"`
	// Sign matches a screen that no other program draws.
	Sign Pattern `toml:"sign"`

	// The arguments for each part of a Launch, with {} for its value. Where
	// there are none, the agent cannot be given that part.
	Always         []string  `toml:"args"`
	ModelArgs      []string  `toml:"model_args"`
	EffortArgs     []string  `toml:"effort_args"`
	FullAccessArgs []string  `toml:"full_access_args"`
	KeepPathArgs   []string  `toml:"keep_path_args"`
	SessionIDArgs  []string  `toml:"session_id_args"`
	ResumeArgs     []string  `toml:"resume_args"`
	DirArgs        []string  `toml:"dir_args"`
	PromptArgs     []string  `toml:"prompt_args"`
	Hooks          HookStyle `toml:"hooks"`
	// ExclusiveArgs are groups of flags that set one thing, so that a launch can have only one of each group.
	ExclusiveArgs [][]string `toml:"exclusive_args"`
	// Efforts lists the levels that it takes. With none listed, any is passed on.
	Efforts []string `toml:"efforts"`

	// SignedInArgs make it exit with 0 if it is signed in.
	SignedInArgs []string `toml:"signed_in_args"`

	InterruptKey string `toml:"interrupt_key"`
	SubmitKey    string `toml:"submit_key"`
	// BusySubmitKey submits a prompt during a turn without cutting the turn off.
	BusySubmitKey string `toml:"busy_submit_key"`
	// BangRunsShell says that a prompt with a leading ! is run as a shell command.
	BangRunsShell bool `toml:"bang_runs_shell"`
	// Transcript is the format of its saved conversations, by the name of the agent whose own it is.
	Transcript string `toml:"transcript"`

	// Composer matches the start of the composer's first row, up to the text.
	// What its groups capture counts as typed, like the ! of a shell mode.
	Composer Pattern `toml:"composer"`
	// Border matches the rows above and below the composer, and Band says that it
	// may be a block of tinted rows instead. With neither it is one row.
	Border Pattern `toml:"border"`
	Band   bool    `toml:"band"`
	// Gutter says that Composer starts each of its rows, of which the last tells the mode, and that Border is only below.
	Gutter bool `toml:"gutter"`
	// Covered matches a screen on which what looks like the composer takes no prompt.
	Covered Pattern `toml:"covered"`
	// Loading matches a screen that is drawn before the agent has finished starting.
	Loading Pattern `toml:"loading"`
	// ReportsWhenLoaded says that a composer which is drawn before its first status report is not ready yet.
	ReportsWhenLoaded bool `toml:"reports_when_loaded"`
	// BeforeHistory matches the rows over a composer that is drawn before a resumed conversation is loaded.
	BeforeHistory Pattern `toml:"before_history"`
	// Failed matches the last rows over the composer when the turn has ended in an error.
	Failed Pattern `toml:"failed"`
	// Placeholder matches text in the composer that is no draft although it is not dim.
	Placeholder Pattern `toml:"placeholder"`
	// Queued matches the rows from just above the composer down while a prompt waits its turn.
	Queued Pattern `toml:"queued"`
	// Pasted matches what the composer shows in place of a long paste.
	Pasted Pattern `toml:"pasted"`
	// LoginRefused matches the last rows over the composer when they say that the model's service
	// has turned down the agent's credentials. Its first group is the message.
	LoginRefused Pattern `toml:"login_refused"`
	// Rejected matches the rows over the composer when they say that a hook has turned the last prompt
	// down, and UnknownCommand when they say that there is no such command. Their first groups are the
	// hook's reason, and the command.
	Rejected       Pattern `toml:"rejected"`
	UnknownCommand Pattern `toml:"unknown_command"`
	// MissesInterrupts says that InterruptKey may have no effect, and does no harm if it is pressed again.
	MissesInterrupts bool `toml:"misses_interrupts"`
	// ForwardsUnknownCommands says that the model gets a slash command which the agent does not have, as any prompt.
	ForwardsUnknownCommands bool `toml:"forwards_unknown_commands"`
	// Enter runs the selected completion in place of the slash command that was typed. CommandEnd follows
	// the command to close that list. Completion matches a list that is still open, and its first group is the selected one.
	CommandEnd string  `toml:"command_end"`
	Completion Pattern `toml:"completion"`
	// Background matches the rows from just above the composer down while shells run in the background.
	// Its first group is the agent's words for them, with their number if it gives one.
	Background Pattern `toml:"background"`
	// RepliesToBackground says that the agent replies again when such a shell ends.
	RepliesToBackground bool `toml:"replies_to_background"`
	// Subagents matches the same rows while a subagent runs, to whose end the agent replies after a rest.
	Subagents Pattern `toml:"subagents"`
	// InsertMode matches the rows under the composer while the first Escape would only leave vim's insert mode.
	InsertMode Pattern `toml:"insert_mode"`
	// Alters matches a prompt that the composer would not pass on as it is.
	Alters Pattern `toml:"alters"`
	// FileMark goes before the path of a file that Panemesh has stored, if the agent reads none outside its folder otherwise.
	FileMark string `toml:"file_mark"`
	// Sparkles are the characters of an animation that plays over the composer. They count as blanks.
	Sparkles string `toml:"sparkles"`
	// FreeText matches the label of a choice that asks for text.
	FreeText Pattern `toml:"free_text"`
	// InlineText says that such a choice is itself the field, once it is selected. Otherwise picking it opens one.
	InlineText bool `toml:"inline_text"`
	// MarksByColour says that the selected choice has no mark, but its number in the colour of the dialog's bar.
	MarksByColour bool `toml:"marks_by_colour"`
	// EscapeChoice matches the label of a choice that is taken with Escape.
	EscapeChoice Pattern `toml:"escape_choice"`
	// SubmitChoice matches the row that submits a list of boxes to tick. Without one, Enter does.
	SubmitChoice Pattern `toml:"submit_choice"`
	// Progress matches what changes in the text of a dialog while it is answered, and so does not make it another.
	Progress Pattern `toml:"progress"`
	// Clipped matches the mark of a dialog that does not fit on the screen.
	Clipped Pattern `toml:"clipped"`
	Pick    Pick    `toml:"pick"`
	// Rules are tried in order, and the first that matches decides.
	Rules []Rule `toml:"rules"`

	Setup Setup `toml:"setup"`
}

// TakesSessionID reports whether the caller may choose a new conversation's id.
func (e *Entry) TakesSessionID() bool { return len(e.SessionIDArgs) > 0 }

// TakesPrompt reports whether the first prompt is an argument. Every user of the machine
// can read those, so an agent whose composer is known has it typed there.
func (e *Entry) TakesPrompt() bool { return len(e.PromptArgs) > 0 && !e.Composer.set() }

// TakesHooks reports whether a launch can be made to report its events.
func (e *Entry) TakesHooks() bool { return e.Hooks != "" }

// WouldAlter reports whether the model would get something else than a prompt that is pasted.
func (e *Entry) WouldAlter(prompt string) bool { return e.Alters.match(prompt) }

// NamesSession reports whether the id of a status report is that of a conversation.
func (e *Entry) NamesSession(reportID string) bool { return e.StatusSession.match(reportID) }

// LoadsLate reports whether it seems ready before it has loaded, and would lose a prompt that it got then.
func (e *Entry) LoadsLate() bool { return e.BeforeHistory.set() }

// Resumes reports whether a conversation can be continued by its id.
func (e *Entry) Resumes() bool { return len(e.ResumeArgs) > 0 }

// check returns the first key whose value makes no sense.
func (e *Entry) check() (key string, err error) {
	for _, t := range e.templates(Launch{}) {
		if len(t.args) > 0 && !strings.Contains(strings.Join(t.args, " "), slot) {
			return t.key, fmt.Errorf("%s needs %s where the value goes", t.key, slot)
		}
	}
	switch {
	case slices.Contains(e.Programs, ""), len(e.Programs) == 0 && e.Hooks != OwnHooks:
		return "programs", errors.New("programs must name its executable")
	case !slices.Contains([]HookStyle{"", ClaudeHooks, CodexHooks, OwnHooks}, e.Hooks):
		return "hooks", fmt.Errorf(`hooks is %q; it must be "claude", "codex" or ""`, e.Hooks)
	case !slices.Contains([]string{"", "claude", "codex", "copilot", "cursor", "gemini", "opencode"}, e.Transcript):
		return "transcript", fmt.Errorf(`transcript is %q; it must be "claude", "codex", "copilot", "cursor", "gemini", "opencode" or ""`, e.Transcript)
	case e.SubmitKey == "":
		return "submit_key", errors.New("submit_key cannot be empty")
	case e.BusySubmitKey == "":
		return "busy_submit_key", errors.New("busy_submit_key cannot be empty")
	case e.InterruptKey == "":
		return "interrupt_key", errors.New("interrupt_key cannot be empty")
	}
	if err := e.Setup.check(); err != nil {
		return "setup", err
	}
	return "pick", e.Pick.check()
}

// Pattern is a regular expression in which ^ and $ match at each row. The zero
// value, which an empty string gives, matches nothing.
type Pattern struct{ re *regexp.Regexp }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	// Compiled as written first, so that an error quotes only the user's text.
	_, err := regexp.Compile(string(text))
	if err == nil {
		p.re, err = regexp.Compile("(?m)" + string(text))
	}
	return err
}

func (p Pattern) set() bool { return p.re != nil }

func (p Pattern) match(s string) bool { return p.re != nil && p.re.MatchString(s) }

// FindAll returns where each match begins and ends.
func (p Pattern) FindAll(s string) [][]int {
	if p.re == nil {
		return nil
	}
	return p.re.FindAllStringIndex(s, -1)
}

func (p Pattern) remove(s string) string {
	if p.re == nil {
		return s
	}
	return p.re.ReplaceAllString(s, "")
}

// group returns what the first group has captured, or all of the match if there is no group.
func (p Pattern) group(s string) string {
	if !p.match(s) {
		return ""
	}
	found := p.re.FindStringSubmatch(s)
	return found[min(1, len(found)-1)]
}
