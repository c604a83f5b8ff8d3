package api

// HandoffStart runs one handoff, on the machine that has the task.
var HandoffStart = declare[HandoffStartRequest, HandoffResult](Command{
	Name:          "peer handoff start",
	Summary:       "Hand off one of this machine's tasks",
	Shape:         Stream,
	Effect:        Resumable,
	Interruptible: true,
	Internal:      true,
})

// HandoffStartRequest is the request of `peer handoff start`.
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

// HandoffCheck asks whether a machine could take a task.
var HandoffCheck = declare[HandoffCheckRequest, HandoffCheckResult](Command{
	Name:     "peer handoff check",
	Summary:  "Say whether this machine has the repository and the agent for a task",
	Internal: true,
})

// HandoffCheckRequest is the request of `peer handoff check`.
type HandoffCheckRequest struct {
	Common
	CloneOf
	// Remote is the owner/name of a remote that the repository must have.
	Remote string `json:"remote,omitempty"`
	Tools  []Tool `json:"tools"`
	// Login asks whether the agents are logged in, too.
	Login bool `json:"login,omitempty"`
}

// HandoffCheckResult is the result of `peer handoff check`.
type HandoffCheckResult struct {
	Outcome
	// Repo is absent when a clone would have to be made.
	Repo        *Repo  `json:"repo,omitempty"`
	OS          string `json:"os"`
	Environment string `json:"environment"`
	// Inbox is the folder for conversations, in which each is named KEY-INDEX, after its agent's place in the list.
	Inbox string `json:"inbox"`
}

// HandoffArrive starts a task whose commits and conversations have been sent.
var HandoffArrive = declare[HandoffArriveRequest, HandoffArriveResult](Command{
	Name:     "peer handoff arrive",
	Summary:  "Make the Pane of a task and start its agents, once for each key",
	Effect:   OnceIfAsked,
	Internal: true,
})

// HandoffKey names one attempt of a handoff.
type HandoffKey struct {
	Key string `json:"key"`
}

// Check implements the rules of Validate that tags cannot state.
func (k *HandoffKey) Check() error {
	if _, _, ok := ParseID(k.Key); !ok || k.Key != KindHandoff+k.Key[len(k.Key)-2*(idPart+1):] {
		return Errorf(CodeInvalid, "%q is not the key of a handoff", k.Key)
	}
	return nil
}

// HandoffArriveRequest is the request of `peer handoff arrive`.
type HandoffArriveRequest struct {
	Common
	HandoffKey
	Mode   string        `json:"mode"`
	Source HandoffSource `json:"source"`
	Repo   RepoSelector  `json:"repo"`
	Git    HandoffGit    `json:"git"`
	// Base is the Pane's, and Upstream its branch's.
	Base     string `json:"base,omitempty"`
	Upstream string `json:"upstream,omitempty"`
	// Snapshot is the commit of the uncommitted work. Without one, the branch is fetched from the remote.
	Snapshot string `json:"snapshot,omitempty"`
	// Trail is the Panes that the task has left, the latest last.
	Trail     []Departure     `json:"trail,omitempty"`
	SessionID string          `json:"sessionId,omitempty"`
	Agents    []ArrivingAgent `json:"agents"`
}

// Check implements the rules of Validate that tags cannot state.
func (r *HandoffArriveRequest) Check() error {
	if len(r.Agents) == 0 {
		return Errorf(CodeInvalid, "a task needs an agent")
	}
	hashes := []string{r.Git.Head}
	if r.Snapshot != "" {
		hashes = append(hashes, r.Snapshot)
	}
	if err := checkHashes(hashes...); err != nil {
		return err
	}
	return r.HandoffKey.Check()
}

// AuditSubject implements Audited.
func (r *HandoffArriveRequest) AuditSubject() string { return r.Source.Name }

// Departure is a Pane as a task left it.
type Departure struct {
	PaneID   string `json:"paneId"`
	Snapshot string `json:"snapshot"`
}

// ArrivingAgent is an agent or a program to start.
type ArrivingAgent struct {
	Tool Tool `json:"tool"`
	// Permissions are the arguments that give it the mode that it had.
	Permissions []string `json:"permissions,omitempty"`
	// Name is a label that `agents set` gave it.
	Name string `json:"name,omitempty"`
	Note string `json:"note,omitempty"`
	// Conversation is the id of one to resume, and File the name under which the source kept it.
	Conversation string `json:"conversation,omitempty"`
	File         string `json:"file,omitempty"`
	// Working says that it is to go on, rather than wait for its user.
	Working bool `json:"working,omitempty"`
}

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

// HandoffWithdrawRequest is the request of `peer handoff withdraw`.
type HandoffWithdrawRequest struct {
	Common
	HandoffKey
}
