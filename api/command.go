// Package api declares every operation of Panemesh once: the command table,
// with its requests, results, records and errors. The command line, the HTTP
// routes and the reference manual are derived from it.
//
// A command's Summary is its documentation, and its declaration names its request
// and result, so these have a comment only where there is more to say. The same
// goes for a request's Check (see Command.Validate), and for the methods of
// Targeted, Aimed, InRepo, Sending, Patient, Postponable, Audited and Thing.
package api

import (
	"reflect"
	"slices"
	"strings"
)

// Protocol is the version of what daemons say to each other. It rises when a
// change needs both sides to know of it.
const Protocol = 2

// OldestProtocol is the lowest Protocol of a peer that this release works with.
const OldestProtocol = 2

// Version names this release. The build sets it from a tag, if there is one. It must rise after
// each release, or `update` takes that release for up to date.
var Version = "0.2.0-dev"

// Place says where a command runs.
type Place int

const (
	// AtOwner runs on the machine that owns the request's target, else on the
	// one that the request names, else here.
	AtOwner Place = iota
	// AtLocal runs in the caller's daemon, from its view of the mesh. A named
	// machine narrows the answer.
	AtLocal
	// AtSelf runs in the caller's daemon, concerns that daemon alone and is
	// never served to a peer.
	AtSelf
	// AtEvery runs in the caller's daemon, which asks every machine.
	AtEvery
	// AtClient runs in the command-line program and has no route.
	AtClient
)

// Shape says what travels besides the request and the result.
type Shape int

const (
	// Unary has one request and one result.
	Unary Shape = iota
	// Stream sends items or bytes before the result.
	Stream
	// Duplex also takes bytes from the caller.
	Duplex
)

// Access is what a peer must have been granted to call a command.
type Access int

const (
	// Full is needed for every change and every file.
	Full Access = iota
	// Read is enough for lists, screens and events.
	Read
)

// Effect says whether a command changes anything, and so what a second request
// under the same operation id does.
type Effect int

const (
	// NoEffect commands only read.
	NoEffect Effect = iota
	// Resumable commands keep their outcome. When a crash cut one short, a
	// retry runs the handler again, which finishes the first attempt's work.
	Resumable
	// Once commands keep their outcome. When a crash cut one short, a retry
	// reports the outcome as unknown.
	Once
	// OnceIfAsked is Once under an operation id that the caller chose. Without
	// one nothing is stored, which keeps keystrokes free of disk writes.
	OnceIfAsked
)

// Command is one row of the table.
type Command struct {
	Name     string
	Summary  string
	Details  string
	Examples []string

	Place  Place
	Shape  Shape
	Access Access
	Effect Effect

	// Risk limits when the command means the caller's own Pane or panel without being told so.
	Risk Risk
	// Confirm makes the command line demand --yes or --dry-run where there is no person to ask. It is for
	// the commands that scripts know to need it, and for those that delete. A person is asked only before a loss.
	Confirm bool
	// ShowsFirst says that something is lost: a person is shown a dry run, and asked. The request must embed Preview.
	ShowsFirst bool
	// Interruptible stops a change when its caller goes away. Other changes run
	// to their end, so that a retry finds an outcome.
	Interruptible bool
	// FreesSpace lets a Resumable command use the room that the daemon keeps in reserve for a full disk.
	FreesSpace bool
	// Internal commands are for daemons and hooks, and are left out of help.
	Internal bool

	request, result reflect.Type
}

// Op is a Command with the types of its request and result. Embedding the Command
// would have each of its methods compiled again for every Op, in every package that uses one.
// For the same reason Req and Res are pointers: the compiler makes one copy of generic code
// for all pointer types, but one for each struct type. Inlining its methods would undo that.
type Op[Req Request, Res Result] struct{ Command *Command }

type (
	requestPointer[T any] interface {
		*T
		Request
	}
	resultPointer[T any] interface {
		*T
		Result
	}
)

var table []*Command

func declare[Req, Res any, PReq requestPointer[Req], PRes resultPointer[Res]](c Command) Op[PReq, PRes] {
	return Op[PReq, PRes]{addRow(c, PReq(nil), PRes(nil))}
}

//go:noinline
func addRow(c Command, req Request, res Result) *Command {
	c.request, c.result = reflect.TypeOf(req).Elem(), reflect.TypeOf(res).Elem()
	table = append(table, &c)
	return &c
}

// Commands returns the table, sorted by name.
func Commands() []*Command {
	return slices.SortedFunc(slices.Values(table), func(a, b *Command) int { return strings.Compare(a.Name, b.Name) })
}

// Mutates reports whether the command changes anything.
func (c *Command) Mutates() bool { return c.Effect != NoEffect }

// AmongDaemons reports whether daemons send the command to each other, which they do also when nobody looks.
func (c *Command) AmongDaemons() bool { return strings.HasPrefix(c.Name, "peer ") }

// Route is the command's HTTP path.
func (c *Command) Route() string { return "/v1/" + strings.ReplaceAll(c.Name, " ", "/") }

// NewRequest returns a pointer to an empty request of the command's type.
func (c *Command) NewRequest() Request { return reflect.New(c.request).Interface().(Request) }

// NewResult returns a pointer to an empty result of the command's type.
func (c *Command) NewResult() Result { return reflect.New(c.result).Interface().(Result) }

// Groups describes each first word that several commands share.
var Groups = map[string]string{
	"agents":    "Start coding agents, prompt them and learn their state",
	"config":    "Find, write, show and check the settings",
	"daemon":    "Start, stop, repair and inspect this machine's daemon",
	"folders":   "Group the Panes of a repository",
	"layout":    "Arrange terminals and diffs in the workspace's splits",
	"links":     "Make and follow pane:// links",
	"docs":      "Search and read the manual",
	"lock":      "Take turns on a shared resource",
	"panels":    "Open, drive and read the terminals of a Pane",
	"panes":     "Create, commit in and archive Panes: a git worktree each",
	"plugin":    "Add commands, keys, and programs that run on events",
	"repos":     "Register and list git repositories",
	"sessions":  "Group Panes of any machines under an orchestrating agent",
	"shell":     "Manage the login environment that programs start in",
	"tag":       "Tag terminals, to address several at once",
	"worker":    "Delegate a task to an agent, and get its report back",
	"workspace": "Join machines; read, write and run things on them",
}
