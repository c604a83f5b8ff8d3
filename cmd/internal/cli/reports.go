package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"panemesh/api"
)

func init() {
	drive(api.Report, report)
	show(api.Report, showReported)
	drive(api.WorkerReport, func(ctx context.Context, s *session, req *api.WorkerReportRequest) error {
		if req.Stdin {
			text, err := (&reader{in: s.In}).text("-")
			if err != nil {
				return invalid("--stdin", err)
			}
			req.Body, req.Stdin = &text, false
		}
		return s.handBack(ctx, req)
	})
	show(api.WorkerReport, showReported)
}

func report(ctx context.Context, s *session, req *api.ReportRequest) (err error) {
	if path := req.SummaryFile; path != "" {
		if req.Summary, err = (&reader{in: s.In}).text(path); err == nil && path != "-" {
			req.SummaryPath, err = filepath.Abs(path)
		}
		if req.SummaryFile = ""; err != nil {
			return invalid("--summary-file", err)
		}
	}
	return s.handBack(ctx, req)
}

// handBack sends a report. An agent seldom tries twice, so a daemon's crash is ridden out here.
func (s *session) handBack(ctx context.Context, req api.Request) error {
	if err := s.command.Validate(req); err != nil {
		return err
	}
	return persist(ctx, time.Now().Add(restartPatience), func() error { return s.call(ctx, req) })
}

func showReported(p *page, r *api.ReportResult) {
	p.line("Report %d of %s is recorded: %s.", r.Report.Seq, cmp.Or(r.WorkerID, r.PanelID), r.Report.State)
	showWarnings(p, r.Warnings)
}

// reportLine says a report in a few words.
func reportLine(r *api.AgentReport) string {
	if r == nil {
		return "-"
	}
	line := r.State
	if r.PR != 0 {
		line += " pr#" + strconv.Itoa(r.PR)
	}
	if r.Head != "" {
		line += fmt.Sprintf(" %.7s", r.Head)
	}
	if r.Question != "" {
		line += fmt.Sprintf(": %.200s", strings.Join(strings.Fields(r.Question), " "))
	}
	return line
}
