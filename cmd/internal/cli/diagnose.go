package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"

	"panemesh/api"
	"panemesh/cmd/internal/release"
)

func init() {
	drive(api.AgentsExplain, explainAgent)
	show(api.AgentsExplain, showExplained)
	show(api.AgentsDoctor, func(p *page, r *api.AgentsDoctorResult) {
		for _, check := range r.Checks {
			mark := "ok"
			if !check.OK {
				mark = "FAILED"
			}
			p.line("%-6s  %s on %s, %s: %s", mark, r.Agent, r.Machine, check.Name, check.Message)
		}
		p.warn(r.Warnings...)
	})
}

// explainAgent reads a recording in a runpaned of its own, which has the emulator and the rules.
func explainAgent(ctx context.Context, s *session, req *api.AgentsExplainRequest) error {
	if !req.Offline() {
		return s.call(ctx, req)
	}
	if len(req.Capture) == 0 {
		return api.Errorf(api.CodeInvalid, "--file is empty")
	}
	program, err := release.Daemon()
	if err != nil {
		return err
	}
	input, err := json.Marshal(req)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, "explain", "--pane-dir", string(s.dir))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), s.Err
	output, err := cmd.Output()
	var res struct {
		api.AgentsExplainResult
		Error *api.Error `json:"error"`
	}
	if err = cmp.Or(err, json.Unmarshal(output, &res)); err != nil {
		return fmt.Errorf("reading the file with %s: %w", program, err)
	}
	if res.Error != nil {
		return res.Error
	}
	return s.print(&res.AgentsExplainResult)
}

func showExplained(p *page, r *api.AgentsExplainResult) {
	p.line("%s: %s", cmp.Or(r.AgentType, "no known agent"), r.Status+suffix(" ", bracketed(r.Reason)))
	if q := r.Question; q != nil {
		p.line("It asks: %s", q.Text)
	}
	if r.Composer.HasUndeliveredText {
		p.line("Its composer holds text that has not been submitted.")
	}
	var rows [][]string
	for _, e := range r.Sources {
		weight := cmp.Or(e.Discounted, "outranked")
		if e.Decides {
			weight = "decides"
		} else if e.State == api.Unknown {
			weight = "-"
		}
		rows = append(rows, []string{e.Source, e.State.Word(), p.ago(e.At), weight, e.Detail})
	}
	if p.line(""); rows == nil {
		p.line("There is no evidence.")
	} else {
		p.table([]string{"SOURCE", "STATE", "SEEN", "WEIGHT", "DETAIL"}, rows)
	}
	rows = nil
	for _, rule := range r.Rules {
		rows = append(rows, []string{rule.Rule, fmt.Sprint(rule.Matched), rule.Note})
	}
	if rows != nil {
		p.line("")
		p.table([]string{"RULE", "MATCHED", "NOTE"}, rows)
	}
}
