package catalog

import (
	"slices"
	"strings"

	"panemesh/api"
	"panemesh/internal/lazy"
)

// Launch is what one start of an agent asks for. Every field is optional.
type Launch struct {
	Model, Effort string
	FullAccess    bool
	// Permissions are passed on as they are.
	Permissions []string
	// KeepPath asks that the agent's commands get the PATH that it is started with.
	KeepPath bool
	// SessionID is the id for a new conversation, and Resume that of one to continue.
	SessionID, Resume string
	// Dir is the directory that the program starts in.
	Dir string
	// HookCommand is a shell command that takes each event as JSON on its input.
	HookCommand string
	// HookDir is a private folder for the HookFiles.
	HookDir string
	// Prompt may reach the agent with a space added at either end.
	Prompt string
}

// MaxPromptArg is the longest Prompt of a Launch, in bytes. Linux refuses an
// argument of 128 KiB.
const MaxPromptArg = 100_000

const slot = "{}"

type template struct {
	key     string
	args    []string
	value   string
	purpose string
}

func (e *Entry) templates(l Launch) []template {
	return []template{
		{"resume_args", e.ResumeArgs, l.Resume, "resume a conversation"},
		{"session_id_args", e.SessionIDArgs, l.SessionID, "take a conversation id"},
		{"model_args", e.ModelArgs, l.Model, "take a model"},
		{"effort_args", e.EffortArgs, l.Effort, "take a reasoning effort"},
		{"dir_args", e.DirArgs, l.Dir, "take a directory"},
		{"prompt_args", e.PromptArgs, l.Prompt, "take a prompt as an argument"},
	}
}

// Args returns the arguments that follow the program's name. Resuming comes
// first, since it may be a subcommand, and the prompt last, since it may follow "--".
func (e *Entry) Args(l Launch) ([]string, error) {
	if len(e.DirArgs) == 0 {
		l.Dir = "" // its working directory is enough
	}
	if err := e.checkLaunch(l); err != nil {
		return nil, err
	}
	resume := fill(e.ResumeArgs, l.Resume)
	model := slices.Concat(fill(e.ModelArgs, l.Model), fill(e.EffortArgs, l.Effort))
	mode := slices.Clone(l.Permissions)
	if l.FullAccess {
		mode = append(mode, e.FullAccessArgs...)
	}
	if l.KeepPath {
		mode = append(mode, e.KeepPathArgs...)
	}
	// What this launch asks for wins over the entry's arguments, and those over what is passed unasked.
	always := e.without(e.Always, slices.Concat(resume, model, mode))
	id := e.without(fill(e.SessionIDArgs, l.SessionID), always)
	dir := e.without(fill(e.DirArgs, l.Dir), always)
	args := slices.Concat(resume, always, id, model, dir, mode)
	if l.HookCommand != "" {
		args = append(args, e.hookArgs(l)...)
	}
	return append(args, fill(e.PromptArgs, e.shield(l.Prompt))...), nil
}

func (e *Entry) checkLaunch(l Launch) error {
	for _, t := range e.templates(l) {
		switch {
		case t.value == "":
		case len(t.args) == 0:
			return e.unable(t.purpose, t.key)
		case strings.ContainsRune(t.value, 0):
			return api.Errorf(api.CodeInvalid, "%s cannot %s that holds a NUL byte", e.Title, t.purpose)
		case t.key != "prompt_args" && strings.HasPrefix(t.value, "-"):
			return api.Errorf(api.CodeInvalid, "%s would read %q as a flag", e.Title, t.value)
		}
	}
	switch {
	case l.FullAccess && len(e.FullAccessArgs) == 0:
		return e.unable("skip its permission prompts", "full_access_args")
	case l.HookCommand != "" && !e.TakesHooks():
		return e.unable("take hooks", "hooks")
	case l.SessionID != "" && l.Resume != "":
		return api.Errorf(api.CodeInvalid, "a resumed conversation cannot be given a new id")
	case l.Effort != "" && len(e.Efforts) > 0 && !slices.Contains(e.Efforts, l.Effort):
		return api.Errorf(api.CodeInvalid, "%s has no effort %q", e.Title, l.Effort).
			WithNext("choose one of %s", strings.Join(e.Efforts, ", "))
	case len(l.Prompt) > MaxPromptArg:
		return api.Errorf(api.CodeTooLarge, "a prompt of more than %d bytes cannot be an argument", MaxPromptArg).
			WithNext("add --as-file-pointer")
	}
	return nil
}

func (e *Entry) unable(purpose, key string) error {
	return api.Errorf(api.CodeUnsupported, "%s has no known way to %s", e.Title, purpose).
		WithNext("leave that out, or set %s under [%s] in %s in the data directory", key, e.Name, FileName)
}

var commandWord = lazy.Regexp(`^[a-z][a-z0-9_-]*$`)

// shield keeps a prompt from being read as a shell command, a flag or a
// subcommand. Claude Code looks for subcommands even after "--", and a list of
// them would go out of date.
func (e *Entry) shield(prompt string) string {
	switch {
	case e.BangRunsShell && strings.HasPrefix(prompt, "!"):
		return " " + prompt
	case !slices.Contains(e.PromptArgs, slot):
	case commandWord().MatchString(prompt):
		return prompt + " "
	case strings.HasPrefix(prompt, "-") && !slices.Contains(e.PromptArgs, "--"):
		return " " + prompt
	}
	return prompt
}

func fill(args []string, value string) []string {
	if value == "" {
		return nil
	}
	filled := make([]string, len(args))
	for i, arg := range args {
		filled[i] = strings.ReplaceAll(arg, slot, value)
	}
	return filled
}
