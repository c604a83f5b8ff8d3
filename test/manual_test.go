package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
	"panemesh/test/standin"
)

// inShell runs a script as the machine's user.
func inShell(t *testing.T, m *harness.Machine, shell string, args ...string) harness.Result {
	t.Helper()
	return startInShell(t, m, shell, args...).Wait()
}

func startInShell(t *testing.T, m *harness.Machine, shell string, args ...string) *harness.Process {
	t.Helper()
	cmd := m.Cmd()
	cmd.Path = harness.Need(t, shell)
	cmd.Args = append([]string{cmd.Path}, args...)
	return harness.Start(t, cmd)
}

func TestSkillExamplesAndCompletion(t *testing.T) {
	t.Parallel()
	w := harness.Prepare(t, "laptop", "devbox")
	laptop := w.Machine("laptop")
	standin.Install(t, laptop.Path("bin"), standin.PF)
	laptop.Write(".profile", `PATH="$HOME/bin:$PATH"`+"\n")
	w.Join()
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(laptop.OK("skill"), -1) {
		script += strings.ReplaceAll(block[1], "--agent claude", "--agent "+standin.PF)
	}
	if r := inShell(t, laptop.In(laptop.Repo("app")), "sh", "-exc", script); r.Code != 0 || !strings.Contains(r.Stdout, "hello") {
		t.Fatal(r)
	}
	if got := harness.JSON[api.AgentContextResult](laptop, "agent-context").Workspaces; !slices.Equal(got.OtherMachines, []string{"devbox"}) {
		t.Errorf("the machines in reach are %+v", got)
	}

	far := harness.JSON[api.TerminalResult](laptop, "new", "--name", "far-away", "--machine", "devbox")
	for line, want := range map[string]string{
		"pan":                                   "panels panes",
		"help panes cr":                         "create",
		"workspace dev":                         "devbox",
		"workspace devbox repos li":             "list",
		"panes list --machine=d":                "--machine=devbox",
		"panes create --re":                     "--ready-timeout-ms --repo",
		"panes create --repo ap":                "app",
		"kill far":                              "far-away",
		"kill far-away far":                     "",
		"panels screen --panel " + far.PanelID:  far.PanelID,
		"watch --kinds agent.ready,pane.g":      "agent.ready,pane.gone",
		"workspace devbox exec -- runpane kill": "",
	} {
		r := inShell(t, laptop.WithEnv("COMP_LINE=runpane "+line), "bash", "-c",
			`source <(runpane completion bash); COMP_POINT=${#COMP_LINE}; _runpane runpane; printf '%s\n' "${COMPREPLY[@]}"`)
		got := slices.Sorted(strings.FieldsSeq(r.Stdout))
		if strings.Join(got, " ") != strings.TrimPrefix(want, "--machine=") {
			t.Errorf("%q completes to %q, want %q: %s", line, got, want, r.Stderr)
		}
	}
}

func TestManualNeedsNoDaemon(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	hits := harness.JSON[api.DocsSearchResult](m, "docs", "search", "--query", "archive a pane").Results
	if len(hits) != 5 || hits[0].Path != "command/panes archive" {
		t.Errorf("the search found %+v", hits)
	}
	for path, want := range map[string]string{
		hits[0].Path: "--pane", "mcp": "# MCP", "help/panes": "panes create", "reference": "`POST /v1/panes/create`", "skills/runpane/SKILL.md": "name: runpane",
	} {
		if !strings.Contains(m.OK("docs", "read", "--doc", path), want) {
			t.Errorf("%s lacks %q", path, want)
		}
	}
	m.Fails(api.CodeNotFound, "docs", "read", "--doc", "../go.mod")
	if got := harness.JSON[api.AgentContextResult](m, "agent-context", "--command", "Panes_Create").Command; got.Name != "panes create" || !got.Mutates {
		t.Errorf("the definition is %+v", got)
	}
	if got, code := outcome[api.AgentContextResult](t, m, "agent-context", "--command", "panes craete"); code != 2 || got.Candidates[0] != "panes create" {
		t.Errorf("a slip of the fingers exits with %d and gives %+v", code, got.NoSuchCommand)
	}
	m.OK("agent-context")

	const installed = ".claude/skills/runpane/SKILL.md"
	m.Write(installed, "mine")
	m.OK("skill", "install", "--dry-run")
	if m.Read(installed) != "mine" {
		t.Error("a dry run wrote the skill")
	}
	m.OK("skill", "install", "--target", "all")
	if _, err := os.Stat(m.Path(".codex")); err == nil || m.Read(installed) != m.OK("skill") || m.Read(installed+".previous") != "mine" {
		t.Error("the skill should go to Claude Code alone, and spare the user's file")
	}
	if m.DaemonPID() != 0 {
		t.Error("the daemon was started")
	}
}
