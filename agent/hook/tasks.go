package hook

import (
	"encoding/json"
	"strings"

	"panemesh/internal/lazy"
)

// Task is work that an agent runs in the background. When it ends, the agent is told and replies again.
type Task struct {
	ID string `json:"id"`
	// Kind is the agent's word, such as shell or subagent. Only the note of a Stop has it, and a Description.
	Kind        string `json:"type,omitempty"`
	Description string `json:"description,omitempty"`
}

// These keep the tasks a small part of a note.
const (
	maxTasks       = 32
	maxDescription = 200
)

func bounded(tasks []Task) []Task {
	tasks = tasks[:min(len(tasks), maxTasks)]
	for i, task := range tasks {
		tasks[i].Description = strings.ToValidUTF8(task.Description[:min(len(task.Description), maxDescription)], "")
	}
	return tasks
}

// startedTasks returns the task that a tool's response says it has left running, if any.
func startedTasks(response json.RawMessage) []Task {
	var r struct {
		Shell    string `json:"backgroundTaskId"`
		Subagent string `json:"agentId"`
		IsAsync  bool   `json:"isAsync"`
	}
	_ = json.Unmarshal(response, &r) // Each tool has a shape of its own.
	switch {
	case r.Shell != "":
		return []Task{{ID: r.Shell}}
	case r.IsAsync && r.Subagent != "":
		return []Task{{ID: r.Subagent}}
	}
	return nil
}

var taskNotice = lazy.Regexp(`<task-notification>\s*<task-id>([\w-]{1,64})</task-id>`)

// endedTasks returns the tasks whose end a prompt tells of. Claude Code writes such prompts itself.
func endedTasks(prompt string) (tasks []Task) {
	if !strings.HasPrefix(prompt, "<task-notification>") {
		return nil
	}
	for _, match := range taskNotice().FindAllStringSubmatch(prompt, maxTasks) {
		tasks = append(tasks, Task{ID: match[1]})
	}
	return tasks
}
