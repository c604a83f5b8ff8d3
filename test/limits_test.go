package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
)

// limitsOf returns the figures in the row of docs/limits.md that starts with some words, and the row's
// error code. The tests take every limit from there, which keeps the page true.
func limitsOf(t *testing.T, words string) (figures []int, code api.Code) {
	t.Helper()
	page, err := os.ReadFile("../docs/limits.md")
	row := regexp.MustCompile(`(?m)^\| ` + regexp.QuoteMeta(words) + "[^|]*\\|([^|]*)\\| `?([a-z-]*)").FindStringSubmatch(string(page))
	if row == nil {
		t.Fatalf("the page has no row for %q: %v", words, err)
	}
	for _, figure := range regexp.MustCompile(`(\d[\d,]*)( [KM]iB)?`).FindAllStringSubmatch(row[1], -1) {
		n, _ := strconv.Atoi(strings.ReplaceAll(figure[1], ",", ""))
		figures = append(figures, n<<map[string]int{" KiB": 10, " MiB": 20}[figure[2]])
	}
	return figures, api.Code(row[2])
}

func numbered(flag, format string, n int) (args []string) {
	for i := range n {
		if flag != "" {
			args = append(args, flag)
		}
		args = append(args, fmt.Sprintf(format, i))
	}
	return args
}

func TestAtAndPastEachLimit(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	m.OK("repos", "add", "--path", m.Repo("app"), "--yes")
	m.OK("panes", "create", "--repo", "app", "--name", "work", "--tool-command", "cat", "--yes")
	m.OK("new", "--name", "sink", "--cmd", "stty raw -echo; echo listening; exec cat >/dev/null")
	m.OK("wait", "sink", "--until", "listening")
	m.OK("sessions", "create", "--name", "plan", "--from-json", m.Write("plan.json", `{"launchCommand": "cat"}`))

	host := harness.JSON[api.DaemonStatusResult](m, "daemon", "status").Machine
	x := func(n int) string { return strings.Repeat("x", n) }
	file := func(n int) string { return m.Write("input", x(n)) }
	asJSON := func(v any) string {
		text, _ := json.Marshal(v)
		return m.Write("request.json", string(text))
	}
	words := func(words ...string) []string { return words }
	// Under the race detector, many megabytes of JSON take minutes.
	long := os.Getenv("PANEMESH_LONG") != ""
	acquire := words("lock", "acquire", "--ttl", "1m")
	for _, c := range []struct {
		row    string
		figure int
		args   func(n int) []string
	}{
		{"A file that a flag reads", 0, func(n int) []string {
			return words("panels", "submit", "--panel", "sink", "--as-file-pointer", "--input-file", file(n), "--yes")
		}},
		{"A name", 0, func(n int) []string { return words("new", "--name", strings.Repeat("é", n), "--cmd", "true") }},
		{"`--op-id`", 0, func(n int) []string { return words("note", "sink", "hello", "--op-id", x(n)) }},
		{"A regular expression", 0, func(n int) []string {
			// Joining the parts is one step.
			return words("log", "sink", "--grep", strings.Repeat("a{1000}", n/1000-1)+"b{999}"+x(n%1000))
		}},
		{"Any text", 0, func(n int) []string { return words("log", "sink", "--grep", x(n)) }},
		{"Any list", 0, func(n int) []string {
			return slices.Concat(words("watch", "--timeout-ms", "0"), slices.Repeat(words("--exclude-pane=work"), n))
		}},
		{"A prompt, a paste", 0, func(n int) []string { return words("paste", "sink", "--input-file", file(n)) }},
		{"A prompt, a paste", 0, func(n int) []string { return words("send", "sink", "--input-file", file(n)) }},
		{"A line for a program", 0, func(n int) []string { return words("panels", "submit", "--panel", "work", "--text", x(n), "--yes") }},
		{"A panel's command", 0, func(n int) []string { return words("new", "--cmd", ": "+x(n-2)) }},
		{"A panel's command", 1, func(n int) []string {
			// In JSON, each < takes six bytes, and the quotes two.
			return words("new", "--cmd", "#"+strings.Repeat("<", (n-3)/6)+x((n-3)%6))
		}},
		{"A terminal's size", 0, func(n int) []string { return words("resize", "sink", fmt.Sprint(n, "x10")) }},
		{"A terminal's size", 1, func(n int) []string { return words("resize", "sink", fmt.Sprint("80x", n)) }},
		{"A terminal's tags", 0, func(n int) []string {
			return append(words("tag", "add", "sink"), numbered("", "%d"+x(api.MaxName-2), n)...)
		}},
		{"A `note`", 0, func(n int) []string { return words("note", "sink", x(n)) }},
		{"The question of `ask`", 0, func(n int) []string { return words("ask", "--panel", "work", x(n)) }},
		{"The question of `ask`", 1, func(n int) []string {
			return append(words("ask", "--panel", "work", "Which?"), numbered("--choice", "number %d", n)...)
		}},
		{"A tab's address", 0, func(n int) []string {
			return words("panels", "open", "--pane", "work", "--url", "http://localhost/"+x(n-len("http://localhost/")), "--yes")
		}},
		{"A Session's texts", 0, func(n int) []string {
			return words("sessions", "update", "--session", "plan", "--goal", strings.Repeat("😀", n))
		}},
		{"A Session's texts", 1, func(n int) []string {
			return words("sessions", "update", "--session", "plan", "--from-json", asJSON(map[string][]string{"decisions": numbered("", "d%d", n)}))
		}},
		{"A report or", 0, func(n int) []string {
			return words("report", "--panel", "work", "--state", "done", "--summary-file", file(n))
		}},
		{"A report's question", 0, func(n int) []string {
			return words("report", "--panel", "work", "--state", "blocked", "--question", x(n))
		}},
		{"A lock's name", 0, func(n int) []string { return append(acquire, "--note", "me", "--name", x(n)) }},
		{"A lock's name", 1, func(n int) []string { return append(acquire, "--name", "db", "--note", x(n)) }},
		{"The command of `workspace exec`", 0, func(n int) []string { return words("workspace", host, "exec", "--", ":", x(n-2)) }},
	} {
		figures, code := limitsOf(t, c.row)
		n := figures[c.figure]
		if n <= 1<<20 || long {
			if r := m.Run(c.args(n)...); r.Code != 0 {
				t.Errorf("%s, at %d: %v", c.row, n, r)
			}
		}
		over := c.args(n + 1)
		r := m.Run(slices.Insert(over, 0, "--json")...)
		if r.Code == 0 || !strings.Contains(r.Stdout, string(code)) || len(r.Stdout) > 1000 {
			t.Errorf("%s, at %d, should fail briefly with %s: %v", c.row, n+1, code, r)
		}
	}

	// Each of these is within its own limit, and the sum is not.
	_, code := limitsOf(t, "A request, as JSON")
	if long {
		m.Fails(code, "panels", "submit", "--panel", "sink", "--as-file-pointer", "--input-file", m.Write("input", strings.Repeat("<", 16<<20)), "--yes")
	}
	_, code = limitsOf(t, "The attachments")
	half := file(api.MaxAttachments/2 + 1)
	m.Fails(code, "agents", "send", "work", "--text", "look", "--attach", half, "--attach", half, "--yes")
	_, code = limitsOf(t, "The [journal]")
	m.Fails(code, "sessions", "update", "--session", "plan", "--from-json", asJSON(map[string][]string{"decisions": numbered("", "%d"+x(15_000), 40)}))
	if got := harness.JSON[api.SessionResult](m, "sessions", "get", "--session", "plan").Session; len(got.Decisions) != api.MaxSessionItems {
		t.Errorf("after a refused change, the Session has %d decisions", len(got.Decisions))
	}
}

// The limit on callers follows the daemon's limit on open files, so a low one makes a crowd of a few dozen.
func TestADaemonFullOfWaiters(t *testing.T) {
	t.Parallel()
	const openFiles, waiters = 128, 128 / 2 * 3 / 4
	m := harness.Solo(t)
	if r := inShell(t, m, "sh", "-c", fmt.Sprintf("ulimit -n %d && runpane new --name t --cmd cat", openFiles)); r.Code != 0 {
		t.Fatal(r)
	}
	_, code := limitsOf(t, "Of those, the ones that can wait")
	fill := func(text string) (waiting []*harness.Process) {
		for range waiters + 1 {
			waiting = append(waiting, m.Start("wait", "t", "--until", text, "--json"))
		}
		refused := -1
		harness.Eventually(t, "one waiter is refused", func() bool {
			refused = slices.IndexFunc(waiting, func(p *harness.Process) bool { return !p.Running() })
			return refused >= 0
		})
		if e := harness.Decode[api.Failure](t, waiting[refused].Stdout()).Error; e.Code != code || !strings.Contains(e.Message, strconv.Itoa(waiters)) {
			t.Fatalf("the last waiter got %+v", e)
		}
		return slices.Delete(waiting, refused, refused+1)
	}

	waiting := fill("first")
	m.OK("daemon", "status")
	m.OK("send", "t", "first", "--enter")
	for _, p := range waiting {
		if r := p.Wait(); r.Code != 0 {
			t.Fatal(r)
		}
	}
	fill("second")
	if stopped := harness.JSON[api.DaemonStopResult](m, "daemon", "stop"); !stopped.Stopped || stopped.TerminalsLeft != 1 {
		t.Errorf("daemon stop gave %+v", stopped)
	}
}
