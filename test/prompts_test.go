package e2e

import (
	"os"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
)

// reporter is an agent that only reports its state, and records what it reads.
const reporter = `#!/bin/sh
status() { printf '\033]7501;state=%s\033\\' "$1"; }
read_line() { read -r line; echo "$line" >>"$HOME/read.$1"; }
status idle
while printf '> '; read_line "$1"; do
	status working
	case $line in
	quit) status done; exit ;;
	ask)
		for question in First Second; do
			printf '%s?\n1. yes\n2. no\n' $question; status blocked
			read_line "$1"; status working
		done ;;
	esac
	status done
done
`

func TestPromptsGoNowhereElse(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	m.Env = append(m.Env, "SHELL=/bin/bash")
	addRepo(m, "app")
	program := m.Write("reporter", reporter)
	keys := func(panel string, flags ...string) {
		m.OK(append([]string{"panels", "input", "--panel", panel, "--yes"}, flags...)...)
	}
	refuse := func(panel string) {
		m.Fails(api.CodeRefused, "agents", "send", panel, "--text", "touch "+m.Path("ran"), "--yes")
	}

	shell := createPane(m, "shell", "--wait-ready").PanelID
	m.OK("panels", "submit", "--panel", shell, "--text", program+" shell", "--yes")
	awaitStatus(t, m, shell, "ready")
	keys(shell, "--text", "do not dep")
	awaitText(m, shell, "do not dep")
	refuse(shell)
	keys(shell, "--keys", "ctrl-u")
	send(m, shell, "hello", "--wait")

	keys(shell, "--keys", "ctrl-z")
	awaitText(m, shell, "Stopped")
	refuse(shell)
	m.OK("panels", "submit", "--panel", shell, "--text", "fg; echo back-$?", "--yes")
	keys(shell, "--text", "quit\r")
	awaitText(m, shell, "back-0")
	refuse(shell)
	if _, err := os.Stat(m.Path("ran")); err == nil || m.Read("read.shell") != "hello\nquit\n" {
		t.Errorf("the shell ran the prompt: %v; the agent read %q", err == nil, m.Read("read.shell"))
	}

	asker := createPane(m, "asker", "--tool-command", program+" asker").PanelID
	awaitStatus(t, m, asker, "ready")
	asked := send(m, asker, "ask", "--wait")
	m.OK("agents", "set", asker, "--state", "working")
	refuse(asker)
	m.OK("agents", "clear", asker)
	for range 2 {
		if res := send(m, asker, "1", "--wait", "--op-id", "answer"); res.Turn != asked.Turn || res.Question.Text != "Second?" {
			t.Fatalf("the answer gave %+v", res)
		}
		// As if the daemon had died before it stored the outcome.
		if err := os.RemoveAll(m.Path(".panemesh/ops")); err != nil {
			t.Fatal(err)
		}
	}
	if res := send(m, asker, "2", "--wait"); res.TurnOutcome != api.ReasonDone || m.Read("read.asker") != "ask\n1\n2\n" {
		t.Errorf("the turn is %+v, and the agent read %q", res.TurnResult, m.Read("read.asker"))
	}
}

func TestFirstPromptOfAProgramThatIsNeverSeenReady(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	addRepo(m, "app")
	m.Write(".panemesh/agents.toml", "[plain]\nprograms = ['"+m.Write("plain", "#!/bin/sh\nread -r line; echo \"got $line\"; cat\n")+"']\n")
	createPane(m, "plain", "--agent", "plain", "--prompt", "the task")
	createPane(m, "restless", "--prompt", "the task", "--tool-command",
		`sh -c 'while :; do printf "\033[m"; sleep 0.05; done & read -r line; echo "got $line"; cat'`)
	awaitText(m, "plain", "got the task")
	awaitText(m, "restless", "got the task")
}

func TestDialogBetweenPasteAndEnter(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	addRepo(m, "app")
	program := m.Write("hasty", `#!/bin/sh
stty -icanon -echo
printf '\033]7501;state=working\033\\> '
head -c 5 >/dev/null
printf '\033]7501;state=blocked\033\\'
cat >"$HOME/rest"
`)
	m.Write(".panemesh/agents.toml", "[hasty]\ncomposer = '^>'\nprograms = ['"+program+"']\n")
	createPane(m, "hasty", "--agent", "hasty")
	awaitStatus(t, m, "hasty", "working")
	res, code := outcome[api.AgentsSendResult](t, m, "agents", "send", "hasty", "--text", "hello", "--yes")
	if code != 1 || res.Delivery == nil || res.Delivery.State != api.DeliveryInComposer {
		t.Errorf("exit %d with %+v", code, res)
	}
	if rest, _ := os.ReadFile(m.Path("rest")); len(rest) > 0 {
		t.Errorf("the dialog read %q", rest)
	}
}
