package cli

import (
	"time"

	"panemesh/api"
)

func init() {
	show(api.WorkspaceAudit, func(p *page, r *api.WorkspaceAuditResult) {
		if len(r.Entries) == 0 {
			p.line("Nothing has been done on %s yet.", r.Machine)
			return
		}
		var rows [][]string
		for _, e := range r.Entries {
			rows = append(rows, []string{e.At.Local().Format(time.DateTime), e.Who, e.From, e.Command, e.Result, e.Subject})
		}
		p.table([]string{"WHEN", "WHO", "FROM", "COMMAND", "RESULT", "SUBJECT"}, rows)
	})
}
