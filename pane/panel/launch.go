package panel

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"panemesh/agent/catalog"
	"panemesh/agent/tracker"
	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/exec"
	"panemesh/internal/durable"
	"panemesh/internal/settings"
	"panemesh/term/shell"
)

// Program is what a panel runs, and where.
type Program struct {
	// Tool has no initial input; see Start.Prompt.
	Tool api.Tool `json:"tool"`
	Dir  string   `json:"dir"`
	// WorkDir is where it starts, if that is not Dir, the Pane's folder.
	WorkDir string `json:"workDir,omitempty"`
	// Env is added to the login environment.
	Env []string `json:"env,omitempty"`
	// Resume is a conversation for the agent to continue.
	Resume string `json:"resume,omitempty"`
	// Permissions are arguments that give the agent a mode, in place of the one that is set here.
	Permissions []string `json:"permissions,omitzero"`
	// Rules are those that the agent has come with, and Repo is then the primary checkout.
	Rules *api.Rules `json:"rules,omitempty"`
	Repo  string     `json:"repo,omitempty"`
	// HandArgs are the rules among the arguments with which the agent was once started by hand.
	HandArgs []string `json:"handArgs,omitempty"`
}

// isAgent reports whether the terminal's own child is an agent.
func (p Program) isAgent() bool {
	return p.Tool.ACP != "" || p.Tool.Agent != "" && p.Tool.Command == ""
}

// ShellWords is the command line of a program that is only an interactive shell, else nil.
func (p Program) ShellWords(loginShell string) []string {
	switch tool := p.Tool; {
	case tool.ACP+tool.Agent+tool.AgentType != "":
		return nil
	case tool.Command == "":
		return []string{loginShell, "-i"}
	default:
		return shell.Plain(tool.Command)
	}
}

// IsShell reports whether the program is only an interactive shell.
func (p Program) IsShell() bool { return p.ShellWords("") != nil }

func (p Program) workDir() string { return cmp.Or(p.WorkDir, p.Dir) }

// acpAgent is the catalog's entry for the program behind --acp.
const acpAgent = "acp"

// Launch is a Program made ready to start.
type Launch struct {
	api.ToolInfo
	Warnings []api.Warning
	// Detection says how the agent is known, and Prompt is the first.
	Detection, Prompt string
	// Altered says that the prompt must go by a file.
	Altered bool

	argv    []string
	history string
	owed    *Owed
	env     []string
	session string
	// promptInArgv says that the prompt need not be typed.
	promptInArgv bool
}

// Plan checks that a program can be started with a first prompt, and says what it would be.
func (s *Set) Plan(ctx context.Context, program Program, prompt string) (Launch, error) {
	return s.plan(ctx, program, prompt, "")
}

func (s *Set) plan(ctx context.Context, program Program, prompt, terminal string) (Launch, error) {
	tool, login := program.Tool, s.Login.Shell()
	l := Launch{env: s.Login.Env(ctx), Prompt: prompt, Detection: tracker.Declared, session: program.Resume}
	rules, err := s.rulesFor(tool)
	if err != nil {
		return l, err
	}
	if rules == nil && tool.Command != "" {
		rules, l.Detection = s.catalog().ByProcess([]string{"sh", "-c", tool.Command}), tracker.ByCommand
	}
	if rules != nil {
		l.ToolInfo = api.ToolInfo{Agent: rules.Name, Title: rules.Title}
	}
	if len(prompt) > api.MaxInput {
		return l, api.Errorf(api.CodeTooLarge, "the prompt is %d bytes, and at most %d can be typed", len(prompt), api.MaxInput).WithNext("add --as-file-pointer")
	}
	if prompt != "" && rules != nil {
		l.Prompt, l.Warnings, err = tracker.Prepare(prompt, rules, false)
		if api.Is(err, api.CodeRefused) {
			err = api.AsError(err).WithNext("reword it or use --as-file-pointer; if you mean that, start without it and use `agents send --allow-shell`")
		}
		if err != nil {
			return l, err
		}
	}
	switch {
	case tool.ACP != "":
		l.Command, l.argv = tool.ACP, []string{s.Daemon, "acp", "--pane-dir", string(s.Dir), "--terminal", terminal, "--resume", program.Resume, "--", tool.ACP}
	case tool.Command != "":
		l.Command, l.argv = tool.Command, []string{login, "-c", tool.Command}
		l.Title = cmp.Or(l.Title, titleOf(tool.Command))
	case rules != nil:
		err = s.planAgent(ctx, &l, rules, program, terminal)
	default:
		l.Title, l.argv = filepath.Base(login), []string{login, "-i"}
	}
	l.Altered = !l.promptInArgv && tracker.Altered(l.Prompt, rules)
	if l.Altered {
		l.Warnings = append(l.Warnings, tracker.AlteredWarning)
	}
	l.Title = cmp.Or(tool.Title, l.Title)
	if warning := s.Login.Warning(); warning != "" {
		l.Warnings = append(l.Warnings, api.Warning{Code: "login-environment", Message: warning})
	}
	return l, err
}

func (s *Set) rulesFor(tool api.Tool) (*catalog.Entry, error) {
	if tool.ACP != "" {
		return s.catalog().Get(acpAgent), nil
	}
	if name := cmp.Or(tool.Agent, tool.AgentType); name != "" {
		return s.Agent(name)
	}
	return nil, nil
}

// Agent returns the catalog's entry of a name that a user gave.
func (s *Set) Agent(name string) (*catalog.Entry, error) {
	agents, err := s.Catalog()
	if err != nil {
		return nil, err
	}
	return named(agents, name, s.Dir.Join(catalog.FileName))
}

func named(agents *catalog.Catalog, name, file string) (*catalog.Entry, error) {
	if rules := agents.Get(name); rules != nil {
		return rules, nil
	}
	return nil, api.Errorf(api.CodeInvalid, "there is no agent %q; there are %s", name, strings.Join(agents.Names(), ", ")).
		WithNext("choose one of them, or describe yours in %s", file)
}

// Find returns the path of an agent's program in an environment.
func (s *Set) Find(rules *catalog.Entry, env []string) (string, error) {
	if len(rules.Programs) == 0 {
		return "", api.Errorf(api.CodeInvalid, "the agent %q has no program of its own", rules.Name).WithNext("start it with --acp or --tool-command")
	}
	for _, name := range rules.Programs {
		if path, err := exec.LookPath(env, name); err == nil {
			return path, nil
		}
	}
	message := fmt.Sprintf("%s is not installed on %s: %s is not on the PATH of the login shell", rules.Title, s.Machine(), rules.Programs[0])
	if warning := s.Login.Warning(); warning != "" {
		message += " (" + warning + ")"
	}
	return "", api.Errorf(api.CodeNotFound, "%s", message).WithNext("install it there, or add it to PATH in a profile and run `runpane shell reload`")
}

func (s *Set) planAgent(ctx context.Context, l *Launch, rules *catalog.Entry, program Program, terminal string) error {
	chosen, err := settings.Load(s.Dir)
	if err != nil {
		return err
	}
	options, own := program.Tool.AgentOptions, slices.Concat(program.Tool.Args.List(), program.HandArgs)
	rules = rules.With(own)
	wanted := catalog.Launch{
		Model: options.Model, Effort: options.Effort,
		FullAccess:  options.FullAccess || chosen.Agents.FullAccess && rules.FullAccessArgs != nil && program.Permissions == nil && !rules.SetsMode(own),
		Permissions: program.Permissions,
	}
	// The command goes into the journal, which other machines read. Arguments that were typed may hold a token, and stay out of it.
	public := *rules
	public.Always = rules.Always[:len(rules.Always)-len(own)]
	shown, err := public.Args(wanted)
	if err != nil {
		return err
	}
	path, err := s.Find(rules, l.env)
	if err != nil {
		return err
	}
	l.Command = exec.Quote(append([]string{filepath.Base(path)}, shown...)...)

	if rules, err = s.underRules(ctx, rules, program, terminal); err != nil {
		return err
	}
	wanted.Dir, wanted.Resume, wanted.KeepPath = program.workDir(), program.Resume, exec.Getenv(program.Env, "PATH") != ""
	if rules.TakesSessionID() && program.Resume == "" {
		l.session = transcript.IDFrom(rand.Text())
		wanted.SessionID = l.session
	}
	if cli := s.cli(); rules.TakesHooks() && cli != "" {
		wanted.HookCommand = exec.Quote(cli, "hook", string(s.Dir), terminal)
	}
	if terminal != "" {
		wanted.HookDir = s.Dir.Join("panels", panelOf(terminal), "plugin")
		for path, text := range rules.HookFiles(wanted) {
			// Each start writes them anew, and no program outlives a power cut.
			if err := durable.WriteUnsynced(path, []byte(text)); err != nil {
				return err
			}
		}
	}
	l.promptInArgv = l.Prompt != "" && rules.TakesPrompt() && len(l.Prompt) <= catalog.MaxPromptArg && !tracker.IsCommand(l.Prompt)
	if l.promptInArgv {
		wanted.Prompt = l.Prompt
	}
	args, err := rules.Args(wanted)
	l.argv = append([]string{path}, args...)
	return err
}

// integrate makes the shell of a launch mark its prompts and commands.
func (s *Set) integrate(p *Panel, l *Launch) error {
	words := p.state.Launched.ShellWords(s.Login.Shell())
	if words == nil {
		return nil
	}
	path, err := exec.LookPath(l.env, words[0])
	if err != nil {
		return nil // The user's shell may know it, and otherwise says so.
	}
	words[0] = path
	in := shell.Integrate(words, l.env, p.Path(""), p.state.AID)
	if in.File == "" {
		return nil
	}
	l.argv = in.Argv
	l.env = append(l.env, in.Env...)
	return durable.WriteUnsynced(in.File, []byte(in.Script))
}

// cli is the path by which programs in a panel reach runpane, if the daemon found it.
func (s *Set) cli() string {
	path := s.Dir.Join("bin", "runpane")
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// environment is the login environment with what tells a program where it is.
func (s *Set) environment(l Launch, program Program, record api.PanelRecord) []string {
	env := append(l.env,
		"TERM=xterm-256color", "COLORTERM=truecolor", "PWD="+program.workDir(),
		"PANE_DIR="+string(s.Dir), "PANE_SESSION_ID="+record.PaneID, "PANE_PANEL_ID="+record.ID,
		"WORKTREE_PATH="+program.Dir, "PANE_WORKSPACE_PATH="+program.Dir,
	)
	if cli := s.cli(); cli != "" {
		env = append(env, "PANE_RUNPANE_BIN="+cli, "PATH="+filepath.Dir(cli)+":"+exec.Getenv(l.env, "PATH"))
	}
	return append(env, program.Env...)
}

// titleOf shortens a command to a title.
func titleOf(command string) string {
	const longest = 40
	title := []rune(strings.Join(strings.Fields(command), " "))
	if len(title) > longest {
		title = append(title[:longest-1], '…')
	}
	if api.CheckName("", string(title)) != nil {
		return "command"
	}
	return string(title)
}
