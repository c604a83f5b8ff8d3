// Package hook condenses what an agent passes to its hooks into the note that
// goes into its terminal's log.
package hook

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"panemesh/internal/lazy"
	"panemesh/term/keeper"
)

// The events that a Note can be about.
const (
	SessionStart = "SessionStart"
	Prompt       = "UserPromptSubmit"
	Permission   = "PermissionRequest"
	ToolStart    = "PreToolUse"
	ToolDone     = "PostToolUse"
	Stop         = "Stop"
	Failure      = "StopFailure"
	Interrupt    = "Interrupt"
	SessionEnd   = "SessionEnd"
)

// Note is one event of an agent.
type Note struct {
	Event      string `json:"event"`
	Session    string `json:"session,omitempty"`
	Transcript string `json:"transcript,omitempty"`
	// Turn is the agent's own id for the turn.
	Turn string `json:"turn,omitempty"`
	// Digest stands for the prompt, which is input and so is never logged.
	Digest  string `json:"digest,omitempty"`
	Tool    string `json:"tool,omitempty"`
	Message string `json:"message,omitempty"`
	// Tasks are those that a tool has started, that run as a turn stops, or whose end a prompt tells of.
	Tasks []Task `json:"tasks,omitempty"`
	// Command is what a shell tool was asked to run, or the plan that is to be approved.
	Command string `json:"command,omitempty"`
}

const (
	// These keep a note under the keeper's limit, even with every byte escaped. An ACP agent names a tool by its whole command.
	maxMessage = 160 << 10
	maxTool    = 4 << 10
	// A note with a command has no message.
	maxCommand = 64 << 10
)

// Condense turns a hook's input into an encoded Note. It reports false for
// input that says nothing of the main conversation.
func Condense(input []byte) ([]byte, bool) {
	var in struct {
		Event      string          `json:"hook_event_name"`
		Session    string          `json:"session_id"`
		Transcript string          `json:"transcript_path"`
		PromptID   string          `json:"prompt_id"`
		TurnID     string          `json:"turn_id"`
		Subagent   string          `json:"agent_id"`
		Prompt     string          `json:"prompt"`
		Tool       string          `json:"tool_name"`
		Message    string          `json:"last_assistant_message"`
		Error      json.RawMessage `json:"error"`
		Response   json.RawMessage `json:"tool_response"`
		Tasks      []Task          `json:"background_tasks"`
		Input      json.RawMessage `json:"tool_input"`
	}
	// The command of a subagent is asked about in the main conversation.
	if json.Unmarshal(input, &in) != nil || in.Event == "" || in.Subagent != "" && in.Event != ToolStart {
		return nil, false
	}
	note := Note{Event: in.Event, Session: in.Session, Transcript: in.Transcript, Turn: in.PromptID + in.TurnID, Tool: in.Tool, Message: in.Message}
	switch in.Event {
	case Prompt:
		note.Digest = Digest(in.Prompt)
		note.Tasks = endedTasks(in.Prompt)
	case ToolDone:
		note.Tasks = startedTasks(in.Response)
	case Stop:
		note.Tasks = bounded(in.Tasks)
	}
	var tool struct{ Command, Plan string }
	if json.Unmarshal(in.Input, &tool) == nil && len(tool.Command+tool.Plan) <= maxCommand {
		note.Command = tool.Command + tool.Plan
	}
	if note.Message == "" {
		_ = json.Unmarshal(in.Error, &note.Message) // An error that is no string has no words for us.
	}
	return note.Encode()
}

// Encode returns the note as it goes into the log, with its texts cut to fit. It reports false if it still does not.
func (note Note) Encode() ([]byte, bool) {
	if cut := len(note.Message) - maxMessage; cut > 0 {
		note.Message = Truncated + strings.ToValidUTF8(note.Message[cut:], "")
	}
	note.Tool = strings.ToValidUTF8(note.Tool[:min(len(note.Tool), maxTool)], "")
	data, err := json.Marshal(note)
	return data, err == nil && len(data) <= keeper.MaxNote
}

// Truncated opens a reply whose beginning was cut.
const Truncated = "[earlier text truncated]\n"

// pasteTags is compiled on first use: every call of the command line links this package.
var pasteTags = lazy.Regexp(`</?pasted_content[^<>]*>`)

// Digest identifies a prompt in spite of what agents do to a paste: they change
// its white space and wrap it in tags.
func Digest(prompt string) string {
	prompt = pasteTags().ReplaceAllString(prompt, "")
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(prompt), "")))
	return hex.EncodeToString(sum[:12])
}
