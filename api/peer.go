package api

import "encoding/json"

var PeerHello = declare[HelloRequest, Hello](Command{
	Name:     "peer hello",
	Summary:  "Say which daemon this is",
	Access:   Read,
	Internal: true,
})

type HelloRequest struct {
	Common
	// Run is the caller's, as in Hello.
	Run string `json:"run,omitempty"`
}

// Hello is the result of `peer hello`. Its shape is the same in every protocol,
// so that two daemons can always tell which of them is too old.
type Hello struct {
	Outcome
	MachineID      string      `json:"machineId"`
	Name           string      `json:"name"`
	Protocol       int         `json:"protocol"`
	OldestProtocol int         `json:"oldestProtocol"`
	Info           MachineInfo `json:"info"`
	// Run is new each time that the daemon comes onto the tailnet, and Uptime counts from then.
	Run    string `json:"run"`
	Uptime Millis `json:"uptimeMs"`
	// Guest says that the caller has read access only, and so need not ask for the journal.
	Guest bool `json:"guest,omitempty"`
}

var PeerBeat = declare[Empty, Ack](Command{
	Name:     "peer beat",
	Summary:  "Send nothing but keep-alives, for a few seconds",
	Shape:    Stream,
	Internal: true,
})

var PeerJournal = declare[PeerJournalRequest, Ack](Command{
	Name:     "peer journal",
	Summary:  "Stream this machine's own records, as Batch items",
	Shape:    Stream,
	Internal: true,
})

// Position is a place in one machine's journal. The hash, of the record at Seq,
// tells a journal from a restored copy that went another way.
type Position struct {
	Epoch string `json:"epoch,omitempty"`
	Seq   uint64 `json:"seq,omitempty"`
	Hash  string `json:"hash,omitempty"`
}

type PeerJournalRequest struct {
	Common
	After Position `json:"after,omitzero"`
}

// Batch is an item of `peer journal`.
type Batch struct {
	// Replace says why the position could not be resumed from. Records is then
	// the whole of the origin's state.
	Replace string `json:"replace,omitempty"`
	// Records are byte for byte as the origin stored them.
	Records []json.RawMessage `json:"records,omitempty"`
	// After is where the copy must stand for Records to follow on. A Replace has none.
	After Position `json:"after,omitzero"`
	// Position is where the copy stands after this batch.
	Position Position `json:"position,omitzero"`
	// Current says that nothing more is waiting.
	Current bool `json:"current,omitempty"`
}

// The reasons of a reset.
const (
	ResetFirstUse  = "first-use"
	ResetEpoch     = "epoch-changed"
	ResetTruncated = "cursor-truncated"
	ResetUnknown   = "unknown-consumer"
)

// Directory is what the daemon knows of machines, for the packages that must
// name them without knowing of the network.
type Directory interface {
	// Locate returns the name of a machine, and whether it is unreachable.
	Locate(machineID string) Located
	// Resolve returns the id of the machine that a name, unique prefix,
	// MagicDNS name or address stands for.
	Resolve(name string) (string, error)
	// Reach names the unreachable machines; with an id, that one at most.
	Reach(machineID string) Reach
	// Machines returns the ids of this machine and of every known peer.
	Machines() []string
}
