package drive

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"panemesh/api"
	"panemesh/pane/panel"
	"panemesh/term/keeper"
	"panemesh/term/screen"
	"panemesh/term/shell"
)

var errEnough = errors.New("enough of the log has been read")

// wholeLog stands for all that a terminal has written.
var wholeLog = shell.Command{Cols: panel.Cols}

// transcribe is how every command reads a terminal's history. It passes on the lines
// of a command's output so far, and reports whether the log has lost any.
func transcribe(ctx context.Context, p *panel.Panel, c shell.Command, line func(string)) (gap bool, err error) {
	t := shell.Transcript{Cols: c.Cols, Line: func(text string) {
		// The end of a command without a code was only seen once the next prompt had been drawn.
		if strings.HasSuffix(text, "\n") || !c.Done() || c.Code != nil || c.Key == 0 {
			line(text)
		}
	}}
	p.With(func(s *panel.State) {
		t.AID = s.AID
		if !c.Done() {
			// The state of an ended panel may have been lost, and reading its screen finds the log's end.
			s.Screen()
			c.To = s.Offset
		}
	})
	if c.To <= c.From {
		return false, nil
	}
	err = p.ReadLog(ctx, c.Entry, func(e keeper.Entry) error {
		switch first := e.Next - int64(len(e.Data)); e.Kind {
		case keeper.Output:
			from, to := max(c.From, first), min(c.To, e.Next)
			if from < to {
				t.Write(e.Data[from-first : to-first])
			}
		case keeper.Resize:
			t.Cols = e.Cols
		case keeper.Gap:
			gap = true
			t.Reset()
			t.Write([]byte(panel.GapNotice))
		}
		if e.Next >= c.To {
			return errEnough
		}
		return nil
	})
	t.Close()
	if errors.Is(err, errEnough) {
		err = nil
	}
	return gap, err
}

// WriteHistory writes all of a terminal's history as plain text.
func WriteHistory(ctx context.Context, p *panel.Panel, w io.Writer) error {
	text := bufio.NewWriter(w)
	_, err := transcribe(ctx, p, wholeLog, func(line string) {
		_, _ = text.WriteString(strings.TrimSuffix(line, "\n") + "\n") // Flush reports it.
	})
	return errors.Join(err, text.Flush())
}

// excerpt returns a command's output and, if that had to be cut, the command that prints all of it.
func excerpt(ctx context.Context, p *panel.Panel, c shell.Command) (output, full string, err error) {
	e := shell.Excerpt{HeadLines: 100, HeadBytes: 8 << 10, TailLines: 200, TailBytes: 24 << 10}
	_, err = transcribe(ctx, p, c, e.Add)
	if e.Cut() {
		full = p.Verb("log", "--cmd "+strconv.Itoa(c.Number))
	}
	return e.Text(), full, err
}

// logChunk is how much of a log is held before it is streamed.
const logChunk = 128 << 10

// log returns the part of the terminal's history that a request selects.
func (d *Service) log(ctx context.Context, req *api.LogRequest, streams api.IO) (*api.LogResult, error) {
	p, err := d.Panel(ctx, req.Target())
	if err != nil {
		return nil, err
	}
	res, c := &api.LogResult{Outcome: api.Done, PanelRef: p.Ref(), Standing: p.Standing(ctx)}, wholeLog
	pattern, err := regexp.Compile(req.Grep)
	if err == nil && req.Cmd != "" {
		p.With(func(s *panel.State) { c, err = numbered(s, req.Cmd) })
		res.CommandNumber = c.Number
	}
	if err != nil {
		return nil, err
	}
	if c.Done() {
		res.Standing = standingOf(c, res.Ended)
	}
	first, last, _ := req.Lines()
	bounded := req.Cmd+req.Grep+req.Range == ""
	tail := shell.Excerpt{TailLines: 200, TailBytes: 32 << 10}
	var selected bytes.Buffer
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	gap, err := transcribe(ctx, p, c, func(line string) {
		res.TotalLines++
		switch {
		case bounded:
			tail.Add(line)
		case res.TotalLines < first || res.TotalLines > last:
		case req.Grep == "":
			selected.WriteString(line)
		case pattern.MatchString(strings.TrimSuffix(line, "\n")):
			fmt.Fprintf(&selected, "%d:%s", res.TotalLines, line)
		}
		if selected.Len() >= logChunk && strings.HasSuffix(line, "\n") && req.Streams && streams.Out != nil {
			if _, err := streams.Out.Write(selected.Bytes()); err != nil {
				stop(err)
			}
			selected.Reset()
		}
	})
	res.Output = tail.Text() + selected.String()
	res.Truncated = tail.Cut()
	if res.Truncated {
		res.FullOutputCommand = p.Verb("log", "--range 1:end")
	}
	if gap {
		res.Warnings = []api.Warning{{Code: "log-incomplete", Message: "a log keeps about the last 64 MiB, and some of this output is no longer in it"}}
	}
	return res, cmp.Or(context.Cause(ctx), err)
}

func numbered(s *panel.State, word string) (shell.Command, error) {
	number, err := strconv.Atoi(word)
	if err != nil {
		number = s.Shell.Started
	}
	c, ok := s.Shell.Command(number)
	switch {
	case ok:
		return c, nil
	case number > s.Shell.Started || number == 0:
		return c, api.Errorf(api.CodeNotFound, "%s has no command %s: its shell has marked %d", s.Published.Title, word, s.Shell.Started).WithNext("%s", s.Verb("log", ""))
	}
	return c, api.Errorf(api.CodeNotFound, "command %d of %s is too old: only the last %d are sure to be found by number", number, s.Published.Title, shell.Remembered).
		WithNext("%s", s.Verb("log", "--grep PATTERN"))
}

// maxOutputLines bounds the memory of `panels output`.
const maxOutputLines = 2_000_000

// output returns the last lines that the program wrote, and then the alternate screen if that is
// showing. They come from the scrollback, or from the history if that is too short.
func output(ctx context.Context, p *panel.Panel, req *api.PanelsOutputRequest) (*api.PanelsOutputResult, error) {
	res := &api.PanelsOutputResult{Outcome: api.Done, PanelRef: p.Ref(), Limit: cmp.Or(req.Limit, 200), Outputs: []api.Output{}}
	limit, written := min(res.Limit, maxOutputLines), api.Output{Type: "stdout"}
	var lines, alternate []string
	p.With(func(s *panel.State) {
		lines, res.HasMore = scrollback(s.Screen(), limit)
		written.Timestamp = s.OutputAt.UTC()
		if s.Screen().Modes().AltScreen {
			rows, _ := s.LastRows(maxOutputLines)
			alternate = screen.Unwrap(rows)
		}
	})
	if res.HasMore && len(lines) < limit {
		var logged []string
		_, err := transcribe(ctx, p, wholeLog, func(line string) {
			logged = append(logged[max(0, len(logged)-limit):], strings.TrimRight(line, " \n"))
		})
		// The log may be missing, or have less, after a full disk.
		if err == nil && len(logged) >= len(lines) {
			lines = logged
			res.HasMore = false
		}
	}
	lines = slices.Concat(lines, alternate)
	res.HasMore = res.HasMore || len(lines) > limit
	res.Text = joinRows(lines[max(0, len(lines)-limit):])
	if len(lines) > 0 {
		written.Data = res.Text
		res.Outputs = append(res.Outputs, written)
		res.ReturnedCount = 1
	}
	return res, ctx.Err()
}

// scrollback returns more than limit lines of the primary screen, or all that it has.
// The first may have begun in an earlier row, so it is whole only if there is none.
func scrollback(t *screen.Terminal, limit int) (lines []string, earlier bool) {
	for want := limit + 1; ; want *= 2 {
		rows, earlier := t.Tail(want)
		lines = screen.Unwrap(rows)
		if len(lines) > limit || len(rows) < want {
			return lines, earlier
		}
	}
}
