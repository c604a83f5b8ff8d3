package api

import (
	"math"
	"strconv"
	"strings"
)

var Snapshot = declare[SnapshotRequest, SnapshotResult](Command{
	Name:     "snapshot",
	Summary:  "Print a terminal's screen, row by row",
	Details:  "It never waits, attaches or resizes.",
	Examples: []string{"runpane snapshot editor", "runpane snapshot build --tail 200 --unwrap --json", "runpane snapshot fix-login --rendered --size 160x48"},
	Access:   Read,
})

var Peek = declare[PeekRequest, SnapshotResult](Command{
	Name:     "peek",
	Summary:  "Print a terminal's last lines, and what it is doing",
	Details:  "With no flags it is `snapshot --tail 60 --unwrap`. With any, it is `snapshot`.",
	Examples: []string{"runpane peek build", "runpane peek editor --screen"},
	Access:   Read,
})

// Viewing says which rows to read, and in what form.
type Viewing struct {
	Tail       *int `json:"tail,omitempty" flag:"tail" value:"rows" help:"The last rows that were written, reaching into the scrollback"`
	Scrollback *int `json:"scrollback,omitempty" flag:"scrollback" value:"rows" help:"The screen, and this many rows above it"`
	Unwrap     bool `json:"unwrap,omitempty" flag:"unwrap" help:"Join the rows that the terminal wrapped"`
	Cells      bool `json:"cells,omitempty" flag:"cells" help:"Give the colours and attributes of the screen's cells"`
}

func (v *Viewing) Check() error {
	switch {
	case v.Cells && v.Unwrap:
		return Errorf(CodeInvalid, "--cells and --unwrap cannot be combined: joined rows have no columns")
	case v.Tail != nil && v.Scrollback != nil:
		return Errorf(CodeInvalid, "--tail and --scrollback cannot be combined")
	}
	return nil
}

type SnapshotRequest struct {
	Common
	OnTerminal
	Viewing
	Rendered bool   `json:"-" flag:"rendered" help:"The whole layout that the terminal is in, as the workspace draws it"`
	Size     string `json:"-" flag:"size" value:"colsxrows" help:"With --rendered: the size of the window (default: one in which every terminal fits)"`
}

func (r *SnapshotRequest) Check() error {
	switch {
	case r.Rendered && r.Viewing != Viewing{}:
		return Errorf(CodeInvalid, "--rendered gives the rows of one screen, and takes none of --tail, --scrollback, --unwrap and --cells")
	case r.Size != "" && !r.Rendered:
		return Errorf(CodeInvalid, "--size needs --rendered").WithNext("to change the terminal's size, `runpane resize`")
	case r.Size != "":
		return (&ResizeRequest{Size: r.Size}).Check()
	}
	return r.Viewing.Check()
}

type PeekRequest struct {
	Common
	OnTerminal
	Screen bool `json:"screen,omitempty" flag:"screen" help:"The screen as it is painted; with --tail, its last rows"`
	Viewing
}

// Cell is a cell of the screen that is not a plain blank. Rows and columns count from 0.
type Cell struct {
	Row   int    `json:"row"`
	Col   int    `json:"col"`
	Text  string `json:"text"`
	Width int    `json:"width"`
	// Fg and Bg are a number of the palette or #rrggbb, and absent for the default.
	Fg    string   `json:"fg,omitempty"`
	Bg    string   `json:"bg,omitempty"`
	Attrs []string `json:"attrs,omitempty"`
}

// Cursor is where the cursor is on the screen, counting from 0.
type Cursor struct {
	Row     int  `json:"row"`
	Col     int  `json:"col"`
	Visible bool `json:"visible"`
}

type SnapshotResult struct {
	Outcome
	PanelRef
	Standing
	// Text is Lines joined, without the blank ones at the end.
	Text  string   `json:"text"`
	Lines []string `json:"lines"`
	// Truncated says that there are earlier rows.
	Truncated         bool   `json:"truncated"`
	Cols              int    `json:"cols"`
	Rows              int    `json:"rows"`
	Cursor            Cursor `json:"cursor"`
	IsAlternateScreen bool   `json:"isAlternateScreen"`
	Title             string `json:"title,omitempty"`
	Cells             []Cell `json:"cells,omitzero"`
	Notes             []Note `json:"notes,omitempty"`
}

var Log = declare[LogRequest, LogResult](Command{
	Name:    "log",
	Summary: "Print what a terminal or one of its commands wrote, also after it has ended",
	Details: "With no flags it prints the last 200 lines. The flags can be combined; with --cmd, lines count from the start of its output. " +
		"What full-screen programs drew is left out.",
	Examples: []string{"runpane log build --cmd 2", "runpane log build --grep 'error|warning'", "runpane log build --range 1:end"},
})

type LogRequest struct {
	Common
	OnTerminal
	Cmd   string `json:"cmd,omitempty" flag:"cmd" value:"number" help:"Only the output of this command, counting from 1, or of the \"last\""`
	Grep  string `json:"grep,omitempty" flag:"grep" value:"pattern" help:"Only the lines that match this RE2 pattern, each after its number"`
	Range string `json:"range,omitempty" flag:"range" value:"first:last" help:"Only these lines, counting from 1; the last may be \"end\""`
	// Streams lets a long output begin on the call's stream. The result's Output is then the rest of it.
	Streams bool `json:"streams,omitempty"`
}

// LastCommand is the --cmd that stands for the latest.
const LastCommand = "last"

// Lines returns the numbers of the first and the last line that are wanted.
func (r *LogRequest) Lines() (first, last int, ok bool) {
	if r.Range == "" {
		return 1, math.MaxInt, true
	}
	from, to, ok := strings.Cut(r.Range, ":")
	// What is no number is out of range too.
	first, _ = strconv.Atoi(from)
	if last, _ = strconv.Atoi(to); to == "end" || to == "" {
		last = math.MaxInt
	}
	return first, last, ok && first >= 1 && last >= first
}

func (r *LogRequest) Check() error {
	if n, _ := strconv.Atoi(r.Cmd); n < 1 && r.Cmd != "" && r.Cmd != LastCommand {
		return Errorf(CodeInvalid, "--cmd takes a number from 1, or last, not %q", r.Cmd)
	}
	if _, _, ok := r.Lines(); !ok {
		return Errorf(CodeInvalid, "--range takes lines such as 20:80 or 1:end, not %q", r.Range)
	}
	return checkPattern("--grep", r.Grep)
}

// LogResult is the result of `log`. With --cmd, its Standing is that command's.
type LogResult struct {
	Outcome
	PanelRef
	Standing
	Output string `json:"output"`
	// TotalLines counts the lines of the log or the command, wanted or not.
	TotalLines        int       `json:"totalLines"`
	Truncated         bool      `json:"truncated"`
	FullOutputCommand string    `json:"fullOutputCommand,omitempty"`
	Warnings          []Warning `json:"warnings,omitempty"`
}
