package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"panemesh/api"
	"panemesh/test/harness"
)

func TestCostCoversTheMesh(t *testing.T) {
	t.Parallel()
	laptop, devbox := harness.Pair(t)
	devbox.OK("repos", "add", "--path", devbox.Repo("app"), "--yes")
	devbox.OK("panes", "create", "--repo", "app", "--name", "fix", "--tool-command", "true", "--yes")
	laptop.Until("fix", "panes", "list")
	worktree := harness.JSON[api.PanesListResult](laptop, "panes", "list").Panes[0].WorktreePath
	reply := func(dir, model string) string {
		return fmt.Sprintf(`{"type":"assistant","cwd":%q,"timestamp":%q,"message":{"id":%[3]q,"model":%[3]q,`+
			`"usage":{"input_tokens":1000000,"output_tokens":100000}}}`+"\n", dir, time.Now().Format(time.RFC3339Nano), model)
	}
	devbox.Write(".claude/projects/p/a.jsonl", reply(worktree, "claude-opus-5-6"))
	laptop.Write(".claude/projects/p/b.jsonl", reply("/elsewhere", "unheard-of"))

	for _, filter := range [][]string{nil, {"--pane", "fix"}, {"--repo", "app", "--machine", "devbox"}, {"--machine", "devbox"}} {
		res := harness.JSON[api.PanesCostResult](laptop, append([]string{"panes", "cost"}, filter...)...)
		if len(res.Panes) != 1 || res.Panes[0].Machine != "devbox" || res.Panes[0].EstimatedCostUSD != 6 || len(res.Unreachable) > 0 {
			t.Errorf("%v: %+v", filter, res)
		}
	}
	text := strings.Join(strings.Fields(laptop.OK("panes", "cost")), " ")
	for _, want := range []string{"fix devbox $6.00 1.1M 0% 1 claude-opus-5-6", "(outside Panes) $0.00+", "(total) $6.00+ 2.2M"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %q", want, text)
		}
	}
	laptop.Fails(api.CodeNotFound, "panes", "cost", "--pane", "nothing")

	devbox.OK("daemon", "stop")
	if res := harness.JSON[api.PanesCostResult](laptop, "panes", "cost"); !slices.Equal(res.Unreachable, []string{"devbox"}) || res.Totals.MessageCount != 1 {
		t.Errorf("without devbox: %+v", res)
	}
}
