package cli

import (
	"fmt"
	"slices"
	"strings"

	"panemesh/api"
)

func init() { show(api.PanesCost, showCost) }

func showCost(p *page, r *api.PanesCostResult) {
	var rows [][]string
	var unpriced []string
	add := func(name, machine string, s api.CostSlice) {
		models := make([]string, len(s.ByModel))
		for i, m := range s.ByModel {
			models[i] = m.Model
			if len(s.ByModel) > 1 {
				models[i] += " " + dollars(m.CostTotals)
			}
			if m.CostIncomplete && !slices.Contains(unpriced, m.Model) {
				unpriced = append(unpriced, m.Model)
			}
		}
		rows = append(rows, costRow(name, machine, s.CostTotals, strings.Join(models, ", ")))
	}
	for _, pane := range r.Panes {
		add(pane.PaneName, pane.Machine, pane.CostSlice)
	}
	if r.Unattributed != nil && r.Unattributed.MessageCount > 0 {
		add("(outside Panes)", "", *r.Unattributed)
	}
	if r.Totals != nil && len(rows) > 1 {
		rows = append(rows, costRow("(total)", "", *r.Totals, ""))
	}
	if len(rows) == 0 {
		p.line("Nothing to count in the last 30 days.")
	} else {
		p.table([]string{"PANE", "MACHINE", "COST", "TOKENS", "CACHED", "REPLIES", "MODELS"}, rows)
		p.remark("The last 30 days, at the list prices of %s.", r.PricingAsOf)
	}
	if len(unpriced) > 0 {
		p.remark("+ means more than shown: a price is missing for %s. Add it to prices.toml in the data directory.", strings.Join(unpriced, ", "))
	}
	showWarnings(p, r.Warnings)
	if len(r.Unreachable) > 0 {
		p.remark("Unreachable, so not counted: %s", strings.Join(r.Unreachable, ", "))
	}
}

func costRow(name, machine string, t api.CostTotals, models string) []string {
	cached := "-"
	if input := t.InputTokens + t.CacheReadTokens; input > 0 {
		cached = fmt.Sprintf("%d%%", 100*t.CacheReadTokens/input)
	}
	return []string{name, machine, dollars(t), tokenCount(t.TotalTokens), cached, fmt.Sprint(t.MessageCount), models}
}

func dollars(t api.CostTotals) string {
	text := fmt.Sprintf("$%.2f", t.EstimatedCostUSD)
	if t.CostIncomplete {
		text += "+"
	}
	return text
}

func tokenCount(n int64) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}
