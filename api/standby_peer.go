package api

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// The source makes every call to its standby, so a host can be one.

// Copy is what a standby holds of a Pane.
type Copy struct {
	PaneID string `json:"paneId"`
	// At is when it was made: by the source's clock on its way, and by the standby's once it is stored.
	At     time.Time     `json:"at"`
	Source HandoffSource `json:"source"`
	// RepoID is the standby's clone.
	RepoID int `json:"repoId"`
	// Task has no Panels, since Agents has them. From is the commit that `diff` compares it with.
	Task      Task          `json:"task"`
	From      string        `json:"from,omitempty"`
	SessionID string        `json:"sessionId,omitempty"`
	Agents    []CopiedAgent `json:"agents"`
}

// Files lists all that a standby stores of the agents beside their descriptions.
func (c *Copy) Files() (files []CopiedFile) {
	for _, agent := range c.Agents {
		files = slices.AppendSeq(files, maps.Values(agent.Attached))
		if agent.Saved != (CopiedFile{}) {
			files = append(files, agent.Saved)
		}
	}
	return files
}

// CopiedAgent is one agent of a Copy.
type CopiedAgent struct {
	Launch
	State       AgentState         `json:"state"`
	Screen      PanelsScreenResult `json:"screen"`
	LastMessage string             `json:"lastMessage,omitempty"`
	// Unsaved are prompts of its present turn that its conversation does not have yet.
	Unsaved []string `json:"unsaved,omitempty"`
	// Saved is absent until it has saved a conversation.
	Saved CopiedFile `json:"saved,omitzero"`
	// Attached are the files of its Belongings, by their names. Those have no Data here.
	Attached map[string]CopiedFile `json:"attached,omitempty"`
}

// CopiedFile is the beginning of a file that grows. Name is a token, which the standby stores it under.
type CopiedFile struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	CRC  uint32 `json:"crc"`
}

// checkPaneID refuses what could be taken for a path.
func checkPaneID(id string) error {
	if kind, _, ok := ParseID(id); !ok || kind != KindPane {
		return Errorf(CodeInvalid, "%q is not the id of a Pane", id)
	}
	return nil
}

func checkToken(word string) error {
	if !IsToken(word) {
		return Errorf(CodeInvalid, "%q is not a token", word)
	}
	return nil
}

var StandbyHeld = declare[StandbyHeldRequest, StandbyHeldResult](Command{
	Name: "peer standby held", Summary: "Describe this machine's copy of another's Pane", Internal: true,
})

type StandbyHeldRequest struct {
	Common
	PaneID string `json:"paneId"`
}

func (r *StandbyHeldRequest) Check() error { return checkPaneID(r.PaneID) }

type StandbyHeldResult struct {
	Outcome
	// Held is absent if there is no copy.
	Held *Copy `json:"held,omitempty"`
}

// StandbyAppend and StandbyKeep change nothing that a repeat would not, so they need no operation id. They are not
// marked as changes, which would put a line in the audit log every few seconds and wait for records that they never make.
var StandbyAppend = declare[StandbyAppendRequest, Ack](Command{
	Name: "peer standby append", Summary: "Add the input to a conversation of a copy", Shape: Duplex, Internal: true,
})

type StandbyAppendRequest struct {
	Common
	PaneID string `json:"paneId"`
	Name   string `json:"name"`
	Offset int64  `json:"offset"`
}

func (r *StandbyAppendRequest) Check() error {
	return cmp.Or(checkPaneID(r.PaneID), checkToken(r.Name))
}

var StandbyKeep = declare[StandbyKeepRequest, Ack](Command{
	Name: "peer standby keep", Summary: "Replace the copy of a Pane; the input is a git pack of what is new in it", Shape: Duplex, Internal: true,
})

type StandbyKeepRequest struct {
	Common
	Copy Copy `json:"copy"`
	// Age is how long ago it was made. The two machines' clocks need not agree.
	Age Millis `json:"ageMs"`
}

func (r *StandbyKeepRequest) Check() error {
	task := r.Copy.Task
	err := cmp.Or(checkPaneID(r.Copy.PaneID), checkHashes(task.Head, task.Snapshot, cmp.Or(r.Copy.From, task.Head)))
	if len(r.Copy.Agents) == 0 {
		return Errorf(CodeInvalid, "a copy needs an agent")
	}
	for _, file := range r.Copy.Files() {
		err = cmp.Or(err, checkToken(file.Name))
	}
	return err
}

var StandbyRenew = declare[StandbyRenewRequest, StandbyRenewResult](Command{
	Name: "peer standby renew", Summary: "Renew or release the lease on a machine's working agents", Internal: true,
})

type StandbyRenewRequest struct {
	Common
	// Source is the id of the calling machine. Seq rises with each of its renewals.
	Source string `json:"source"`
	Seq    uint64 `json:"seq"`
	// Covers are the Panes to take over if no other renewal comes for Patience.
	Covers   []string `json:"covers,omitempty"`
	Patience Millis   `json:"patienceMs"`
	// Armed says that an agent pauses if this gets no answer.
	Armed bool `json:"armed,omitempty"`
	// Keep are the Panes whose copies are still wanted.
	Keep []string `json:"keep,omitempty"`
	// Settled are takeovers that the source has acted on.
	Settled []string `json:"settled,omitempty"`
}

func (r *StandbyRenewRequest) Check() error {
	if r.Patience <= 0 {
		return Errorf(CodeInvalid, "a lease needs a length")
	}
	return checkToken(r.Source)
}

type StandbyRenewResult struct {
	Outcome
	// Seq is the highest that the standby has seen. If the request's was lower, nothing was done.
	Seq     uint64   `json:"seq"`
	Covered []string `json:"covered,omitempty"`
	// Closing says that the standby is leaving the tailnet, and so covers nothing.
	Closing   bool             `json:"closing,omitempty"`
	Takeovers []TakeoverRecord `json:"takeovers,omitempty"`
	// Records is how far a copy of the standby's journal must reach to hold the Panes and agents of its takeovers.
	Records uint64 `json:"records"`
}

var StandbyTake = declare[StandbyTakeRequest, TakeoverResult](Command{
	Name: "peer standby take", Summary: "Start the agents of a copy here", Effect: OnceIfAsked, Internal: true,
})

// StandbyTakeRequest is the request of `peer standby take`. A repeat gets the outcome of the first.
type StandbyTakeRequest struct {
	Common
	PaneID string `json:"paneId"`
	Preview
}

func (r *StandbyTakeRequest) Check() error { return checkPaneID(r.PaneID) }

func (r *StandbyTakeRequest) AuditSubject() string { return r.PaneID }

var StandbyGraft = declare[StandbyGraftRequest, StandbyMergeResult](Command{
	Name: "peer standby graft", Summary: "Make in a Pane the changes between two snapshots; the input is a git pack of both",
	Shape: Duplex, Effect: OnceIfAsked, Internal: true,
})

type StandbyGraftRequest struct {
	Common
	PaneID
	Before        string `json:"before"`
	After         string `json:"after"`
	Source        string `json:"source"`
	WithConflicts bool   `json:"withConflicts,omitempty"`
}

func (r *StandbyGraftRequest) Check() error { return checkHashes(r.Before, r.After) }

func (r *StandbyGraftRequest) AuditSubject() string { return r.ID }

// Interruption is what an agent that was taken over must be told.
type Interruption struct {
	// Age is that of its files and its conversation.
	Age Millis `json:"ageMs"`
}

// Check is for the caller, who passes these names to git. The standby may be a host.
func (r *StandbyHeldResult) Check() error {
	if r.Held == nil {
		return nil
	}
	return checkHashes(r.Held.Task.Head, r.Held.Task.Snapshot, cmp.Or(r.Held.From, r.Held.Task.Head))
}

// Check is for the caller, likewise.
func (r *StandbyRenewResult) Check() error {
	for _, t := range r.Takeovers {
		if err := checkHashes(t.Snapshot); err != nil {
			return err
		}
	}
	return nil
}
