package setup

import (
	"slices"
	"strings"
	"testing"

	"panemesh/agent/catalog"
)

// FuzzRuleArgs demands that what is stored of an agent's arguments keeps no token, whatever stands around that.
func FuzzRuleArgs(f *testing.F) {
	f.Add(`{"permissions":{"deny":["Bash(rm:*)"]}}`, `sandbox_mode="read-only"`)
	f.Add(`{"permissions":1} // x`, `sandbox_workspace_write={network_access=true}`)
	f.Fuzz(func(t *testing.T, settings, line string) {
		const token = "sk-made-up"
		if strings.Contains(settings+line, token) {
			return
		}
		for agent, args := range map[string][]string{
			"claude": {"--settings", `{"env":{"KEY":"` + token + `"}}`, "--settings", settings},
			"codex":  {"-c", `model_providers.own.experimental_bearer_token="` + token + `"`, "-c", line},
		} {
			kept := RuleArgs(&catalog.Builtin().Get(agent).Setup, args)
			if slices.ContainsFunc(kept, func(arg string) bool { return strings.Contains(arg, token) }) {
				t.Errorf("%s keeps %q", agent, kept)
			}
		}
	})
}

// FuzzRules demands that any text in an agent's settings, which may come from another machine, gives a launch or a clear refusal.
func FuzzRules(f *testing.F) {
	f.Add(`{"permissions":{"allow":["Read($HOME/x)"],"deny":[1,{"a":null}],"additionalDirectories":["~/b"]},"hooks":[]}`)
	f.Add("approval_policy = 'never'\n[sandbox_workspace_write]\nwritable_roots = ['$HOME/a', 2]\n[profiles.p]\nsandbox_mode = 1979-05-27")
	f.Add(`{"permission":{"bash":{"*":"ask"}},"tools":{"exclude":["a"]}} // x`)
	f.Fuzz(func(t *testing.T, text string) {
		from, to := newMachine(t, "laptop"), newMachine(t, "devbox")
		for agent, file := range map[string]string{
			"claude": ".claude/settings.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json", "opencode": ".config/opencode/opencode.json",
		} {
			from.write(file, text)
			rules := from.rules(agent, nil)
			if rules == nil {
				continue
			}
			launch, err := Plan(catalog.Builtin().Get(agent), to.Place, *rules)
			if err == nil {
				_, err = launch.Args(to.home+"/launch", nil)
			}
			if err != nil && !strings.Contains(err.Error(), "devbox") && !strings.Contains(err.Error(), "laptop") {
				t.Errorf("the refusal of %s names no machine: %v", agent, err)
			}
		}
	})
}
