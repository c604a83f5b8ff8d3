package api

import "cmp"

// HandoffStart runs one handoff, on the machine that has the task.
var HandoffStart = declare[HandoffStartRequest, HandoffResult](Command{
	Name:          "peer handoff start",
	Summary:       "Hand off one of this machine's tasks",
	Shape:         Stream,
	Effect:        Resumable,
	Interruptible: true,
	Internal:      true,
})

type HandoffStartRequest struct {
	Common
	HandoffOrder
	Template bool `json:"template,omitempty"`
	Preview
}

// HandoffOrder is a `handoff` for one task, with its names resolved.
type HandoffOrder struct {
	Mode string `json:"mode"`
	// To is a machine's id.
	To string `json:"to"`
	// The task is a Pane, or else the checkout around Dir.
	PaneID     string       `json:"paneId,omitempty"`
	Dir        string       `json:"dir,omitempty"`
	Tool       Tool         `json:"tool"`
	Repo       RepoSelector `json:"repo,omitempty"`
	Note       string       `json:"note,omitempty"`
	NoteFile   string       `json:"noteFile,omitempty"`
	Push       bool         `json:"push,omitempty"`
	WhenOnline bool         `json:"whenOnline,omitempty"`
	// ReportTo is the panel that asked.
	ReportTo string `json:"reportTo,omitempty"`
}

var HandoffCheck = declare[HandoffCheckRequest, HandoffCheckResult](Command{
	Name:     "peer handoff check",
	Summary:  "Say whether this machine has the repository and the agent for a task",
	Internal: true,
})

type HandoffCheckRequest struct {
	Common
	CloneOf
	// Remote is the owner/name of a remote that the repository must have.
	Remote string `json:"remote,omitempty"`
	// Task says what would be started.
	Task Task `json:"task"`
	// Login asks whether the agents are logged in, too.
	Login bool `json:"login,omitempty"`
}

type HandoffCheckResult struct {
	Outcome
	// Repo is absent when a clone would have to be made.
	Repo        *Repo  `json:"repo,omitempty"`
	OS          string `json:"os"`
	Environment string `json:"environment"`
	// Inbox is the folder for conversations, in which each is named KEY-INDEX, after its agent's place in the list.
	Inbox string `json:"inbox"`
	// Lacks says what the agents have at the source and would do without here. What they cannot do without is an error.
	Lacks []string `json:"lacks,omitempty"`
}

// HandoffArrive starts a task whose commits and conversations have been sent.
// It sends an empty item when it has room for the next: its agents are up, or wait for the setup script.
var HandoffArrive = declare[HandoffArriveRequest, HandoffArriveResult](Command{
	Name:     "peer handoff arrive",
	Summary:  "Make the Pane of a task and start its agents, once for each key",
	Shape:    Stream,
	Effect:   OnceIfAsked,
	Internal: true,
})

// HandoffKey names one attempt of a handoff.
type HandoffKey struct {
	Key string `json:"key"`
}

func (k *HandoffKey) Check() error {
	if _, _, ok := ParseID(k.Key); !ok || k.Key != KindHandoff+k.Key[len(k.Key)-2*(idPart+1):] {
		return Errorf(CodeInvalid, "%q is not the key of a handoff", k.Key)
	}
	return nil
}

type HandoffArriveRequest struct {
	Common
	HandoffKey
	Mode   string        `json:"mode"`
	Source HandoffSource `json:"source"`
	Repo   RepoSelector  `json:"repo"`
	// Without a Snapshot, the Task's branch is fetched from the remote whose owner/name is Remote.
	Task   Task   `json:"task"`
	Remote string `json:"remote,omitempty"`
	// Notes has a text, which may be empty, for each panel of the Task to read first.
	Notes     []string `json:"notes"`
	SessionID string   `json:"sessionId,omitempty"`
	// Interrupted is set for a takeover, whose Task is a standby's copy.
	Interrupted *Interruption `json:"interrupted,omitempty"`
	// Foreign is set by the destination, for a task from a machine that has no rights there.
	Foreign bool `json:"-"`
}

func (r *HandoffArriveRequest) Check() error {
	if len(r.Task.Panels) == 0 || len(r.Notes) != len(r.Task.Panels) {
		return Errorf(CodeInvalid, "a task needs an agent, and a note for each")
	}
	if err := checkHashes(r.Task.Head, cmp.Or(r.Task.Snapshot, r.Task.Head)); err != nil {
		return err
	}
	return r.HandoffKey.Check()
}

func (r *HandoffArriveRequest) AuditSubject() string { return r.Source.Name }

// HandoffArriveResult is the result of `peer handoff arrive`. It is final: with
// an Error, no agent runs on the task there, nor will under this key.
type HandoffArriveResult struct {
	Outcome
	Arrival
	Warnings []string `json:"warnings,omitempty"`
}

// HandoffWithdraw follows a handoff that its source took back.
var HandoffWithdraw = declare[HandoffWithdrawRequest, Ack](Command{
	Name:     "peer handoff withdraw",
	Summary:  "Stop the agents that a key has started, and start none under it",
	Effect:   Resumable,
	Internal: true,
})

type HandoffWithdrawRequest struct {
	Common
	HandoffKey
}
