package transcript

import (
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"
)

// HasOwnProvider reports whether the agent of a format may be set to use a provider that needs
// no login. Codex then says that it is signed out, and works all the same.
func (d Dirs) HasOwnProvider(format string) bool {
	if format != Codex {
		return false
	}
	var config struct {
		Provider string `toml:"model_provider"`
		Profile  string `toml:"profile"`
	}
	text, _ := os.ReadFile(filepath.Join(d.Codex, "config.toml")) // Without one it uses OpenAI.
	return toml.Unmarshal(text, &config) != nil || config.Profile != "" || config.Provider != "" && config.Provider != "openai"
}
