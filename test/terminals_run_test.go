package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/test/harness"
)

// term drives one terminal.
type term struct {
	*harness.Machine
	t    *testing.T
	name string
}

func newTerm(t *testing.T, m *harness.Machine, name string, flags ...string) term {
	t.Helper()
	m = m.For(t)
	opened := harness.JSON[api.TerminalResult](m, append([]string{"new", "--name", name}, flags...)...)
	return term{m, t, opened.Machine + "/" + name}
}

func (x term) do(verb string, args ...string) string {
	x.t.Helper()
	return x.OK(append([]string{verb, x.name}, args...)...)
}

func (x term) run(command string, flags ...string) (api.RunResult, int) {
	x.t.Helper()
	got := x.WithStdin(command).Run(append([]string{"run", x.name, "--json", "--input-file", "-"}, flags...)...)
	res := harness.Decode[api.RunResult](x.t, got.Stdout)
	if !res.OK {
		x.t.Fatalf("run %.80q: %v\n%s", command, got, x.do("peek"))
	}
	return res, got.Code
}

// gives demands that a command ends with an exit code and exactly an output.
func (x term) gives(command string, code int, output string) api.RunResult {
	x.t.Helper()
	res, exit := x.run(command)
	if res.Status != api.StatusDone || exit != code || res.ExitCode == nil || *res.ExitCode != code || res.Duration == nil || res.Output != output {
		x.t.Fatalf("run %.80q: %s, exit %d, output %q; want done, %d, %q\n%s", command, res.Status, exit, res.Output, code, output, x.do("peek"))
	}
	return res
}

// asks demands that a command stops at a prompt of a kind.
func (x term) asks(command, kind string) api.RunResult {
	x.t.Helper()
	res, exit := x.run(command)
	if res.Status != api.StatusAwaiting || exit != 125 || res.Prompt.Kind != kind {
		x.t.Fatalf("run %q: %s %+v, exit %d; want a %s prompt\n%s", command, res.Status, res.Prompt, exit, kind, x.do("peek"))
	}
	return res
}

func (x term) waits(status string, code int, flags ...string) api.WaitResult {
	x.t.Helper()
	got := x.Run(append([]string{"wait", x.name, "--json"}, flags...)...)
	res := harness.Decode[api.WaitResult](x.t, got.Stdout)
	if res.Status != status || got.Code != code {
		x.t.Fatalf("wait %v: %v; want %s and exit %d\n%s", flags, got, status, code, x.do("peek"))
	}
	return res
}

// hold starts a command that runs until release is called.
func (x term) hold() (release func()) {
	x.t.Helper()
	gate := "gate-" + api.NewToken()
	x.Write(gate+".sh", "until [ -e ~/"+gate+" ]; do sleep 0.05; done; echo released; exit 4")
	if res, exit := x.run("sh ~/"+gate+".sh", "--timeout", "100ms"); res.Status != api.StatusRunning || exit != 125 {
		x.t.Fatalf("a time-out gave %s and exit %d", res.Status, exit)
	}
	return func() { x.Write(gate, "") }
}

func TestRunInEachShell(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	// Each file sets a variable, and a theme that draws two lines and is set anew at every prompt.
	m.Write(".bashrc", "MINE=bash\ntheme() { PS1=\"[$?] \\w\\n❯ \"; }\nPROMPT_COMMAND=theme\n")
	m.Write(".zshenv", "ZDOTDIR=~/zsh\n")
	m.Write("zsh/.zshrc", "MINE=zsh\nprecmd() { PS1=$'[%?] %~\\n❯ ' }\nRPS1='%T'\nzle-line-init() { SEEN=yes }\nzle -N zle-line-init\n")
	m.Write(".config/fish/config.fish", "set MINE fish\nfunction fish_prompt; echo \"[$status] $PWD\"; echo -n '❯ '; end\n")
	m.Write("fake-mark", "\x1b]133;D;9\a\x1b]133;A\aafter\n")
	for _, shell := range []string{"bash", "zsh", "fish", "dash"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			x := newTerm(t, m, shell, "--cmd", harness.Need(t, shell))
			x.gives("echo hello", 0, "hello\n")
			x.gives("sh -c 'exit 42'", 42, "")
			x.gives(`printf 'a\tb  '`, 0, "a\tb  ")
			x.gives("cd /; export KEPT=yes # a comment", 0, "")
			x.gives("echo $KEPT $PWD\necho 'é!' \"x!y\"", 0, "yes /\né! x!y\n")
			x.gives("echo one\nsh -c 'exit 5'", 5, "one\n")
			x.gives("cat ~/fake-mark", 0, "after\n")
			x.gives("echo "+strings.Repeat("x", 100_000)+" | wc -c | tr -d ' '", 0, "100001\n")
			x.gives("printf %0300d 0", 0, strings.Repeat("0", 300))
			if shell != "fish" {
				x.gives("cat <<'EOF'\n\tindented $HOME\nEOF", 0, "\tindented $HOME\n")
			}
			if shell != "dash" {
				x.gives("echo $MINE", 0, shell+"\n")
				x.gives("false", 1, "")
				x.waits(api.StatusFound, 0, "--regex", `^\[1\] /$`)
			}
			if shell == "zsh" {
				x.gives("echo $SEEN ${ZDOTDIR:t}", 0, "yes zsh\n")
			}
			if res, exit := x.run(`echo "unclosed`); res.Status != api.StatusDone || exit == 0 || res.Output == "" {
				t.Errorf("a syntax error gave %+v", res)
			}
			x.gives("echo still here", 0, "still here\n")

			x.hold()
			x.Fails(api.CodeConflict, "run", x.name, "true")
			x.do("send-keys", "C-c")
			x.waits(api.StatusIdle, 0, "--idle", "10")
			x.do("send", "rm -rf ")
			x.waits(api.StatusFound, 0, "--until", "rm -rf")
			x.Fails(api.CodeConflict, "run", x.name, "true")
			x.do("send-keys", "C-u")

			if res, exit := x.run("exit 3"); res.Status != api.StatusDone || exit != 3 {
				t.Errorf("exit gave %+v and %d", res, exit)
			}
			x.waits(api.StatusExited, 0)
			x.Fails(api.CodeRefused, "run", x.name, "true")
			if got := x.do("log", "--cmd", "1"); got != "hello\n" {
				t.Errorf("the first command's log is %q", got)
			}
		})
	}
}

func TestRunMeetsOtherPrograms(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	m.Write(".bashrc", "RC=read PS1='\\w $ '\n")
	m.Write(".bash_profile", "PROFILE=read\n")
	test := func(name string, run func(*testing.T, term)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newTerm(t, m, name))
		})
	}
	test("python", func(t *testing.T, x term) {
		x.asks(harness.Need(t, "python3")+" -q", api.PromptREPL)
		x.Fails(api.CodeConflict, "run", x.name, "ls")
		x.WithStdin("def f(n):\n    return n * 111\n\n").OK("paste", x.name)
		x.do("send-keys", "Enter", "f(7)", "Enter")
		x.waits(api.StatusFound, 0, "--regex", "^777$")
		x.waits(api.StatusAwaiting, 0, "--idle", "10")
		x.do("send-keys", "C-d")
		if res := x.waits(api.StatusDone, 0, "--done"); *res.ExitCode != 0 {
			t.Errorf("python ended with %d", *res.ExitCode)
		}
	})
	test("less", func(t *testing.T, x term) {
		harness.Need(t, "less")
		x.asks("seq 500 | less", api.PromptPager)
		x.do("send-keys", "G")
		x.waits(api.StatusFound, 0, "--until", "500")
		x.do("send-keys", "q")
		x.waits(api.StatusDone, 0, "--done")
	})
	test("rebase", func(t *testing.T, x term) {
		harness.Need(t, "vim")
		repo := x.Repo("rebased")
		for _, name := range []string{"second", "third"} {
			x.Write("rebased/"+name, name)
			x.Git(repo, "add", ".")
			x.Git(repo, "commit", "-m", name)
		}
		x.gives("cd ~/rebased; export GIT_SEQUENCE_EDITOR='vim -u NONE'", 0, "")
		if res := x.asks("git rebase -i HEAD~2", api.PromptFullScreen); !strings.Contains(res.Output, "pick ") {
			t.Errorf("the editor's screen is %q", res.Output)
		}
		x.do("send-keys", "Down", "cw", "drop", "Escape", ":wq", "Enter")
		x.waits(api.StatusDone, 0, "--done")
		x.gives("git --no-pager log -1 --format=%s", 0, "second\n")
	})
	test("confirm", func(t *testing.T, x term) {
		x.asks(`read -p 'Delete it? [y/N] ' a; echo "got $a"`, api.PromptConfirm)
		x.do("send", "y", "--enter")
		if res := x.waits(api.StatusDone, 0, "--done"); !strings.HasSuffix(res.Output, "got y\n") {
			t.Errorf("the output is %q", res.Output)
		}
	})
	// script puts a shell on another terminal, as ssh does.
	test("carried", func(t *testing.T, x term) {
		harness.Need(t, "script")
		x.asks("SHELL="+harness.Need(t, "dash")+" script -q /dev/null", api.PromptShell)
		x.gives("cd /; INNER=yes", 0, "")
		x.gives("echo $INNER\npwd; (exit 6)", 6, "yes\n/\n")
		x.hold()
		x.do("send-keys", "C-c")
		x.waits(api.StatusIdle, 0, "--idle", "10")
		x.gives("echo again", 0, "again\n")
		if res, _ := x.run("exit"); res.Status != api.StatusDone {
			t.Errorf("leaving gave %+v", res)
		}
		x.gives("echo \"[$INNER]\"", 0, "[]\n")
		shells, fish := []string{harness.Need(t, "zsh") + " -f"}, harness.Need(t, "fish")
		// Out of reach of the integration, only a fish that marks its own prompts can be driven.
		if version, _ := exec.Command(fish, "--version").Output(); !strings.Contains(string(version), "version 3.") {
			shells = append(shells, fish)
		}
		for _, shell := range shells {
			x.asks("script -q -c '"+shell+"' /dev/null", api.PromptShell)
			x.gives("echo 'é!'\nsh -c 'exit 6'", 6, "é!\n")
			x.gives("echo "+strings.Repeat("x", 3000)+" | wc -c | tr -d ' '", 0, "3001\n")
			x.run("exit")
		}
	})
	test("replaced", func(_ *testing.T, x term) {
		x.gives("PROMPT_COMMAND=true; source ~/.bashrc", 0, "")
		x.asks("exec bash", api.PromptShell)
		x.gives("echo 'it is!'; false", 1, "it is!\n")
	})
	test("options", func(_ *testing.T, x term) {
		x.gives("set -eu", 0, "")
		x.gives("false && true", 1, "")
		x.gives("set +e -x", 0, "")
		x.gives("true", 0, "+ true\n")
	})
	test("long", func(t *testing.T, x term) {
		res, _ := x.run("seq 20000")
		if !res.Truncated || !strings.HasPrefix(res.Output, "1\n2\n") || !strings.HasSuffix(res.Output, "\n20000\n") || len(res.Output) > 4000 {
			t.Fatalf("long output came as %d bytes, truncated %v", len(res.Output), res.Truncated)
		}
		var all strings.Builder
		for n := range 20000 {
			fmt.Fprintln(&all, n+1)
		}
		if got := x.OK(strings.Fields(res.FullOutputCommand)[1:]...); got != all.String() {
			t.Errorf("%s gave %d bytes of %d", res.FullOutputCommand, len(got), all.Len())
		}
		if got := x.do("log", "--cmd", "last", "--grep", "^1234.", "--range", "12348:end"); got != "12348:12348\n12349:12349\n" {
			t.Errorf("a search gave %q", got)
		}
		x.Fails(api.CodeNotFound, "log", x.name, "--cmd", "9")
	})
	t.Run("flags", func(t *testing.T) {
		t.Parallel()
		newTerm(t, m, "norc", "--cmd", "bash --norc").gives(`echo "[$RC]" $(type -t __runpane_prompt); env | grep -c PROMPT_COMMAND`, 1, "[] function\n0\n")
		newTerm(t, m, "login", "--cmd", "bash -l").gives("echo $PROFILE", 0, "read\n")
	})
}

func TestRunSurvivesItsDaemon(t *testing.T) {
	t.Parallel()
	m := harness.Solo(t)
	x := newTerm(t, m, "work")
	x.gives("echo first", 0, "first\n")
	run := m.Start("run", "work", "--json", "echo before; until [ -e gate ]; do sleep 0.05; done; echo after; echo x >> count; (exit 7)")
	x.waits(api.StatusFound, 0, "--until", "before", "--output-only")
	m.Fails(api.CodeConflict, "run", "work", "true")
	m.Kill()
	m.Write("gate", "")
	got := run.Wait()
	if res := harness.Decode[api.RunResult](t, got.Stdout); got.Code != 7 || res.Output != "before\nafter\n" || res.CommandNumber != 2 || m.Read("count") != "x\n" {
		t.Fatalf("after a crash: %v", got)
	}
	x.gives(`printf '\a\033]2;private-title\a'`, 0, "")

	watch := []string{"watch", "--json", "--since", "0", "--timeout-ms", "0", "--panel", "work", "--kinds", "command.started,command.finished,terminal.bell,terminal.title"}
	m.Until(`"terminal.title"`, watch...)
	events := func() (all []api.WatchEntry) {
		for line := range strings.Lines(m.OK(watch...)) {
			if strings.Contains(line, "private-title") {
				t.Errorf("a title is in the journal: %s", line)
			}
			all = append(all, harness.Decode[api.WatchEntry](t, line))
		}
		return all
	}
	harness.Eventually(t, "each event once", func() bool {
		var told []string
		for _, e := range events() {
			if e.Kind == api.EventCommandFinished {
				told = append(told, fmt.Sprint(e.CommandNumber, "=", *e.ExitCode))
			} else if e.Kind != api.EventTitle {
				told = append(told, e.Kind)
			}
		}
		return strings.Join(told, " ") == "command.started 1=0 command.started 2=7 command.started 3=0 terminal.bell"
	})

	// A flood is counted, and takes few records.
	x.do("send", strings.Repeat("printf '\\a\\033]2;%s\\a' $RANDOM\r", 100))
	var all []api.WatchEntry
	harness.Eventually(t, "the count of all commands", func() bool {
		finished := 0
		all = events()
		for _, e := range all {
			if e.Kind == api.EventCommandFinished {
				finished += e.Count
			}
		}
		return finished == 103
	})
	if len(all) > 100 {
		t.Errorf("400 events took %d records", len(all))
	}
}
