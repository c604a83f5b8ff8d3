// Package destination reads the words that say where a handoff goes, such as "codex high on devbox".
package destination

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"panemesh/api"
)

// Words is what the words of a handoff say. Each part may be empty.
type Words struct {
	machine, agent, model, effort string
	local                         bool
	// twofold is a word that was read as something else, though it may be meant as the machine of that name.
	twofold string
	// hasWSL says that a machine is called wsl.
	hasWSL bool
}

var (
	agentWords = map[string]string{
		"claude": "claude", "claude-code": "claude", "codex": "codex", "codex-cli": "codex", "cursor": "cursor", "cursor-agent": "cursor",
		"copilot": "copilot", "copilot-cli": "copilot", "gemini": "gemini", "gemini-cli": "gemini", "opencode": "opencode",
	}
	efforts     = []string{"minimal", "low", "medium", "high", "xhigh", "max"}
	localWords  = []string{"here", "locally", "local", "localhost"}
	fillerWords = strings.Fields("on to with using via at in a an the and effort reasoning model machine")

	modelStart = regexp.MustCompile(`^(gpt-|o\d|claude-|opus|sonnet|haiku|fable|composer|gemini|grok)`)
	modelName  = regexp.MustCompile(`^[A-Za-z0-9._:/-]+$`)
)

// Parse sorts words into their classes. isMachine keeps a machine
// called opus-box from being taken for a model. self is this machine's name.
func Parse(text, self string, isMachine func(string) bool) (d Words, err error) {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	var machines, agents, models, levels []string
	var surelyHere bool
	// Beside another agent, gemini is a model or a machine.
	otherAgent := slices.ContainsFunc(words, func(word string) bool {
		agent := agentWords[strings.ToLower(word)]
		return agent != "" && agent != "gemini"
	})
	for i := 0; i < len(words); i++ {
		word := strings.ToLower(words[i])
		key, _, assigned := strings.Cut(word, "=")
		_, value, _ := strings.Cut(words[i], "=")
		elsewhere := isMachine(word) && !strings.EqualFold(word, self)
		if elsewhere {
			d.twofold = max(d.twofold, word)
		}
		switch {
		case word == "this" && i+1 < len(words) && slices.Contains([]string{"machine", "computer"}, strings.ToLower(words[i+1])):
			d.local, surelyHere = true, true
			i++
		case slices.Contains(localWords, word):
			d.local, surelyHere = true, surelyHere || !elsewhere
		case slices.Contains(fillerWords, word):
		case agentWords[word] != "" && (word != "gemini" || !otherAgent):
			agents = append(agents, agentWords[word])
		case slices.Contains(efforts, word):
			levels = append(levels, word)
		case assigned && value != "" && (key == "effort" || key == "reasoning"):
			levels = append(levels, strings.ToLower(value))
		case assigned && value != "" && key == "model":
			models = append(models, value)
		case assigned:
			return d, api.Errorf(api.CodeInvalid, "%q in the destination means nothing", words[i]).WithNext("write model=NAME or effort=LEVEL")
		case modelStart.MatchString(word) && !isMachine(word):
			models = append(models, word)
		default:
			machines = append(machines, word)
		}
	}
	if d.hasWSL = isMachine("wsl"); surelyHere {
		d.twofold = ""
	}
	if d.local && machines != nil {
		machines = append(machines, "this machine")
	}
	one := func(what string, found []string) string {
		if found = slices.Compact(found); len(found) > 1 && err == nil {
			err = api.Errorf(api.CodeAmbiguous, "the destination names several %ss: %s", what, strings.Join(found, ", ")).
				WithNext("name one; --machine, --agent, --model and --effort take any name")
		}
		return cmp.Or(found...)
	}
	d.agent, d.model, d.effort, d.machine = one("agent", agents), one("model", models), one("effort", levels), one("machine", machines)
	return d, err
}

// Machine returns the machine that the words name, if any. self is this machine's name.
func (d Words) Machine(self string) string {
	if d.local && d.twofold == "" {
		return self
	}
	return d.machine
}

// Overlay lets the flags override the words, and checks the result.
func (d Words) Overlay(req *api.HandoffRequest) (machine string, tool api.Tool, err error) {
	agent := cmp.Or(req.Agent, d.agent)
	tool = api.Tool{Agent: cmp.Or(agentWords[strings.ToLower(agent)], agent), Command: req.ToolCommand, AgentOptions: api.AgentOptions{
		Model: cmp.Or(req.Model, d.model), Effort: strings.ToLower(cmp.Or(req.Effort, d.effort)), FullAccess: req.FullAccess,
	}}
	machine = cmp.Or(req.Machine, d.machine)
	switch {
	case machine == "" && d.twofold != "":
		err = api.Errorf(api.CodeAmbiguous, "%q is a machine's name, and has another meaning in a destination", d.twofold).
			WithNext("write --machine %s in its place, or add `this machine`", d.twofold)
	case strings.EqualFold(machine, "wsl") && !d.hasWSL:
		err = api.Errorf(api.CodeInvalid, "wsl is not a machine").WithNext("name the machine whose daemon runs in WSL, from `runpane workspace list`")
	case tool.Agent+tool.Command == "" && !req.Live:
		err = api.Errorf(api.CodeInvalid, "the destination names no agent").
			WithNext("add one to it, as in `runpane handoff 'claude on %s'`, or use --tool-command", cmp.Or(machine, "this machine"))
	case req.Live && machine == "" && !d.local && tool.Agent+tool.Command == "":
		err = api.Errorf(api.CodeInvalid, "--live needs a destination").WithNext("name a machine from `runpane workspace list`, or write `here`")
	case tool.Command != "" && tool.AgentOptions != api.AgentOptions{}:
		err = api.Errorf(api.CodeInvalid, "--tool-command takes no model or effort; give the command its flags yourself")
	case tool.Model != "" && !modelName.MatchString(tool.Model):
		err = api.Errorf(api.CodeInvalid, "%q is not a model's name, which has only letters, digits and . _ : / -", tool.Model)
	case tool.Effort != "" && !slices.Contains(efforts, tool.Effort):
		err = api.Errorf(api.CodeInvalid, "there is no effort %q", tool.Effort).WithNext("choose one of %s", strings.Join(efforts, ", "))
	case tool.Effort != "" && tool.Agent == "cursor":
		err = api.Errorf(api.CodeInvalid, "Cursor takes no effort").WithNext("leave it out")
	}
	return machine, tool, err
}
