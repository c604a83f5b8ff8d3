package server

import (
	"context"
	"sync"
	"syscall"

	"panemesh/api"
)

// MaxRequests is the most requests that a daemon serves at once for its socket,
// and for each peer. Three quarters of them may be ones that wait or stream.
const MaxRequests = 4096

// vitalReserve is the room beyond that for the commands which show and end a
// crowd, and for those which keep a peer linked.
const vitalReserve = 32

// crowd counts the requests that are being served, for each caller apart, so that
// no peer can take the places of another or of the machine's own user.
type crowd struct {
	most int

	mu      sync.Mutex
	callers map[string]tally
}

type tally struct{ requests, waiters int }

func newCrowd() *crowd { return &crowd{most: mostRequests(), callers: map[string]tally{}} }

// mostRequests leaves descriptors for terminals, files and git.
func mostRequests() int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return MaxRequests
	}
	return int(min(MaxRequests, files.Cur/2))
}

// Limited holds the calls that reach c by another way than Handler to limits like Handler's.
func Limited(c api.Caller) api.Caller { return limited{c, newCrowd()} }

type limited struct {
	next    api.Caller
	present *crowd
}

func (l limited) Call(ctx context.Context, cmd *api.Command, req api.Request, res api.Result, s api.IO) error {
	leave, err := l.present.enter(ctx, cmd)
	if err != nil {
		return err
	}
	defer leave()
	return l.next.Call(ctx, cmd, req, res, s)
}

func isVital(cmd *api.Command) bool {
	switch cmd {
	case api.DaemonStatus.Command, api.DaemonStop.Command, api.PeerHello.Command, api.PeerJournal.Command, api.PeerBeat.Command:
		return true
	}
	return false
}

// mayWait reports whether a command can last for as long as its caller likes.
func mayWait(cmd *api.Command) bool {
	switch cmd {
	case api.Wait.Command, api.PanelsWait.Command, api.AgentsWait.Command, api.AgentsAwait.Command, api.Watch.Command,
		api.WorkerWait.Command, api.LockAcquire.Command, api.Ask.Command, api.AgentsSend.Command:
		return true
	}
	return cmd.Shape != api.Unary
}

// enter takes a place for a request. Waiters are refused first, which leaves
// room for the short commands that end their waits.
func (c *crowd) enter(ctx context.Context, cmd *api.Command) (leave func(), err error) {
	caller, whose := "", "the daemon"
	if visitor, ok := api.VisitorOf(ctx); ok {
		caller, whose = visitor.Who+"\x00"+visitor.From, "for "+visitor.From+", the other machine"
	}
	most, waiters := c.most, 0
	if isVital(cmd) {
		most += vitalReserve
	} else if mayWait(cmd) {
		waiters = 1
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch now := c.callers[caller]; {
	case now.requests >= most:
		return nil, api.Errorf(api.CodeRefused, "%s is serving %d requests, which is the limit; nothing was done", whose, most).
			WithNext("try again when some have ended; `runpane daemon stop` ends them all, and spares the terminals")
	case now.waiters+waiters > c.most*3/4:
		return nil, api.Errorf(api.CodeRefused, "%s has %d requests that wait or stream, which is the limit; nothing was done", whose, now.waiters).
			WithNext("end some of the waits, watches and attaches; `runpane daemon stop` ends them all, and spares the terminals")
	}
	c.add(caller, 1, waiters)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.add(caller, -1, -waiters)
	}, nil
}

func (c *crowd) add(caller string, requests, waiters int) {
	now := c.callers[caller]
	if c.callers[caller] = (tally{now.requests + requests, now.waiters + waiters}); now.requests+requests == 0 {
		delete(c.callers, caller)
	}
}
