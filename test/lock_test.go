package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"panemesh/api"
	"panemesh/test/harness"
)

func lockDB(note string, flags ...string) []string {
	return append([]string{"lock", "acquire", "--name", "db", "--ttl", "1h", "--note", note}, flags...)
}

func TestLockHomeAndHolders(t *testing.T) {
	t.Parallel()
	laptop, devbox := harness.Pair(t)
	laptop.Fails(api.CodeRefused, lockDB("a")...)
	laptop.Fails(api.CodeInvalid, "lock", "acquire", "--name", "a b", "--ttl", "1m", "--note", "a")
	laptop.Fails(api.CodeInvalid, "lock", "acquire", "--name", "db", "--ttl", "25h", "--note", "a")
	laptop.Fails(api.CodeInvalid, "lock", "acquire", "--name", "db", "--ttl", "1m")
	laptop.Fails(api.CodeNotFound, lockDB("a", "--pane", "nothing")...)
	laptop.OK("lock", "home", "devbox")

	laptop.OK("repos", "add", "--path", laptop.Repo("app"), "--yes")
	laptop.OK("panes", "create", "--repo", "app", "--name", "worker", "--tool-command", "read line", "--yes")
	first := harness.JSON[api.LockAcquireResult](laptop, lockDB("migration", "--panel", "worker")...)
	list := harness.JSON[api.LockListResult](laptop, "lock", "list")
	if first.Home != "devbox" || len(list.Locks) != 1 || list.Locks[0].Owner != first.Lock.Owner {
		t.Fatalf("%+v is listed as %+v", first.Lock, list)
	}
	laptop.Fails(api.CodeRefused, "lock", "home", "laptop")

	devbox.Kill()
	if r := laptop.Run(lockDB("b")...); r.Code == 0 {
		t.Fatal(r)
	}
	if _, code := laptop.Fails(api.CodeUnreachable, lockDB("b")...); code != 3 {
		t.Errorf("with the home down, the exit code is %d", code)
	}
	r := devbox.Run(lockDB("b", "--json")...)
	if res := harness.Decode[api.LockAcquireResult](t, r.Stdout); r.Code != 1 || *res.HeldBy != first.Lock.Owner {
		t.Fatalf("after a restart: %v", r)
	}

	waiter := devbox.Start(lockDB("b", "--wait", "5m", "--json")...)
	laptop.OK("panels", "input", "--panel", "worker", "--keys", "enter", "--yes")
	if next := harness.Decode[api.LockAcquireResult](t, waiter.Wait().Stdout); !next.Acquired || next.Lock.Token <= first.Lock.Token {
		t.Errorf("after the holder's exit: %+v", next)
	}
}

// lockCall is an acquire or a release, and lockReply all that it may print.
type lockCall struct {
	owner   string
	acquire bool
}

type lockReply struct {
	api.LockAnswer
	Acquired, Released bool
	Error              *api.Error
}

type lockState struct {
	holder string
	// token is the highest seen, and told says whether the holder's has been.
	token uint64
	told  bool
}

func stepLock(state, input, output any) []any {
	s, call, reply := state.(lockState), input.(lockCall), output.(lockReply)
	next := s
	if call.acquire && s.holder == "" {
		next = lockState{holder: call.owner, token: s.token}
	} else if !call.acquire && s.holder == call.owner {
		next.holder = ""
	}
	if reply.Error != nil {
		return []any{s, next}
	}
	right := reply.Acquired == (call.acquire && next.holder == call.owner) && reply.Released == (!call.acquire && s.holder == call.owner)
	if reply.HeldBy != nil {
		right = right && reply.HeldBy.Label == s.holder
	}
	if reply.Lock != nil {
		right = right && (next.told && reply.Lock.Token == s.token || !next.told && reply.Lock.Token > s.token)
		next.token, next.told = reply.Lock.Token, true
	}
	if !right {
		return nil
	}
	return []any{next}
}

func TestLockHistoryIsLinearizable(t *testing.T) {
	t.Parallel()
	w := harness.Mesh(t, "laptop", "devbox", "mini")
	w.Machines[0].OK("lock", "home", "devbox")
	for _, m := range w.Machines {
		m.Until("devbox", "lock", "home")
	}
	var mu sync.Mutex
	var history []porcupine.Operation
	var clock, grants atomic.Int64
	var stop atomic.Bool
	do := func(m *harness.Machine, call lockCall) (reply lockReply) {
		args := []string{"lock", "release", "--name", "db", "--note", call.owner, "--json"}
		if call.acquire {
			args = lockDB(call.owner, "--json", "--wait", "50")
		}
		op := porcupine.Operation{Input: call, Call: clock.Add(1)}
		out, _ := m.Cmd(args...).Output() // The reply says it all.
		op.Return = clock.Add(1)
		if err := json.Unmarshal(out, &reply); err != nil && t.Context().Err() == nil {
			t.Errorf("%q printed %q", args, out)
		}
		if reply.Error != nil {
			if reply.Error.Code == api.CodeUnreachable {
				return reply
			}
			op.Return = math.MaxInt64
		}
		mu.Lock()
		defer mu.Unlock()
		op.Output = reply
		history = append(history, op)
		return reply
	}
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop.Store(true)
	for i, m := range w.Machines {
		clients.Go(func() {
			for owner := fmt.Sprint("client ", i); !stop.Load(); time.Sleep(20 * time.Millisecond) {
				if do(m, lockCall{owner, true}).Acquired {
					grants.Add(1)
				}
				do(m, lockCall{owner, false})
			}
		})
	}
	progress := func() {
		goal := grants.Load() + 10
		harness.Eventually(t, "locks are granted", func() bool { return grants.Load() >= goal })
	}
	for _, home := range []string{"devbox", "mini"} {
		w.Machines[0].Until(home, "lock", "home", home)
		progress()
		w.Machine(home).Kill()
		progress()
	}
	stop.Store(true)
	clients.Wait()
	model := porcupine.NondeterministicModel{Init: func() []any { return []any{lockState{}} }, Step: stepLock}
	if !porcupine.CheckOperations(model.ToModel(), history) {
		for _, op := range history {
			reply, _ := json.Marshal(op.Output)
			t.Logf("%d-%d %v %s", op.Call, op.Return, op.Input, reply)
		}
		t.Error("the history is not linearizable")
	}
}
