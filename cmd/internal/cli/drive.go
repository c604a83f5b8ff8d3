package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"panemesh/api"
	"panemesh/internal/desktop"
	"panemesh/internal/escape"
)

func init() {
	show(api.Run, func(p *page, r *api.RunResult) {
		p.text(r.Output)
		showCut(p, r.FullOutputCommand)
		if r.Status != api.StatusDone || r.ExitCode == nil || r.Ended != nil {
			showStanding(p, r.Standing)
		}
	})
	drive(api.Run, onEach)
	failWith(api.Run, noStatus)

	show(api.Send, showTyped)
	show(api.SendKeys, showTyped)
	show(api.Paste, showTyped)
	drive(api.Send, onEach)
	drive(api.SendKeys, onEach)
	drive(api.Paste, func(ctx context.Context, s *session, req *api.PasteRequest) error {
		if req.Text == nil && !isTerminal(s.In) {
			text, err := s.readText("standard input", "-")
			if err != nil {
				return err
			}
			req.Text = &text
		}
		return onEach(ctx, s, req)
	})
	show(api.Signal, func(p *page, r *api.SignalResult) { p.line("Sent %s to %s.", r.Signal, r.PanelID) })
	drive(api.Signal, func(ctx context.Context, s *session, req *api.SignalRequest) error {
		if signalEndsSeveral(req) && !s.yes && !s.canAsk() {
			return needsYes("signal --all")
		}
		return onEach(ctx, s, req)
	})

	show(api.Snapshot, showSnapshot)
	show(api.Peek, func(p *page, r *api.SnapshotResult) {
		showSnapshot(p, r)
		for _, note := range r.Notes {
			p.remark("Note, %s: %s", p.ago(note.At), note.Text)
		}
		showStanding(p, r.Standing)
	})
	show(api.Log, func(p *page, r *api.LogResult) {
		p.text(r.Output)
		showCut(p, r.FullOutputCommand)
		showWarnings(p, r.Warnings)
	})
	drive(api.Log, printLog)
	show(api.LeaveNote, func(p *page, r *api.NoteResult) { p.line("Left a note on %s.", r.PanelID) })
	show(api.Wait, showTerminalWait)
	drive(api.Wait, waitForTerminal)
}

func showTyped(p *page, r *api.PanelsInputResult) {
	p.line("Typed %s into %s.", counted(r.InputBytes, "byte"), r.PanelID)
}

func showCut(p *page, full string) {
	if full != "" {
		p.remark("The output was cut. All of it: %s", full)
	}
}

func standingText(s api.Standing) string {
	words := []string{s.Status}
	if s.Prompt != nil {
		words = append(words, strings.TrimSpace(s.Prompt.Kind+" prompt "+s.Prompt.Text))
	}
	if s.ExitCode != nil {
		words = append(words, "exit "+strconv.Itoa(*s.ExitCode))
	} else if s.Status == api.StatusDone {
		words = append(words, "exit code unknown")
	}
	if s.Ended != nil {
		words = append(words, "the terminal's program "+s.Ended.String())
	}
	return strings.Join(words, ", ")
}

func showStanding(p *page, s api.Standing) {
	p.remark("[%s]", standingText(s))
	p.next(s.NextCommand)
}

func showSnapshot(p *page, r *api.SnapshotResult) {
	if r.Cells == nil {
		p.text(r.Text)
		return
	}
	var rows [][]string
	for _, c := range r.Cells {
		rows = append(rows, []string{
			strconv.Itoa(c.Row), strconv.Itoa(c.Col), strconv.Quote(c.Text), cmp.Or(c.Fg, "-"), cmp.Or(c.Bg, "-"), cmp.Or(strings.Join(c.Attrs, ","), "-"),
		})
	}
	p.table([]string{"ROW", "COL", "TEXT", "FG", "BG", "ATTRS"}, rows)
}

func showTerminalWait(p *page, r *api.WaitResult) {
	p.text(r.Match)
	p.text(r.Output)
	if r.Note != nil {
		p.text(r.Note.Text)
	}
	showCut(p, r.FullOutputCommand)
	showWarnings(p, r.Warnings)
	showStanding(p, r.Standing)
}

func waitForTerminal(ctx context.Context, s *session, req *api.WaitRequest) error {
	if req.Notify {
		// Nobody is called to a terminal that does not exist.
		seen, err := api.Snapshot.Call(ctx, s, &api.SnapshotRequest{Common: req.Common, OnTerminal: req.OnTerminal})
		if err != nil {
			return err
		}
		message := fmt.Sprintf("%s on %s is waiting for you: runpane attach %s", req.Terminal, seen.Machine, s.nameOf(seen.PanelID))
		if err := desktop.Notify(ctx, "A terminal needs you", message); err != nil {
			fmt.Fprintf(s.Err, "Warning: %s\n", escape.Message(err.Error()))
		}
	}
	return s.call(ctx, req)
}
