package handoff

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"panemesh/api"
	"panemesh/handoff/commits"
	"panemesh/internal/durable"
)

func TestOnlyTheRestOfAConversationWaitsForTheStop(t *testing.T) {
	r := newRig(t)
	handlers := api.Handlers{}
	api.WorkspaceWrite.ServeStream(handlers, func(_ context.Context, req *api.WriteRequest, streams api.IO) (*api.WriteResult, error) {
		data, err := io.ReadAll(streams.In)
		r.must(err)
		res := new(api.WriteResult)
		res.Bytes = int64(len(data))
		return res, durable.WriteFile(req.Path, data)
	})
	r.Commits = &commits.Service{Caller: handlers}
	early := strings.Repeat("early\n", aheadFrom)
	for name, c := range map[string]struct{ atStop, sentThen string }{
		"unchanged": {early, ""},
		"grown":     {early + "late\n", "late\n"},
		"rewritten": {"other\n" + early, "other\n" + early},
		"compacted": {"short\n", "short\n"},
	} {
		agent := api.Launch{Type: "cursor", Conversation: name, Transcript: filepath.Join(t.TempDir(), "saved.jsonl")}
		j := job{Handoff: api.Handoff{ID: idOf(r.Bus.MachineID(), name)}, Inbox: string(r.inbox()), Agents: []leaving{{Launch: agent}}}
		task := newTask(j)
		r.must(os.WriteFile(agent.Transcript, []byte(early), 0o600))
		r.must(r.sendAhead(t.Context(), task, &j))
		task.sent.Store(0)
		r.must(os.WriteFile(agent.Transcript, []byte(c.atStop), 0o600))
		r.must(r.sendConversation(t.Context(), task, "", agent, j.inboxOf(0)))
		in, err := r.openReceived(filepath.Base(j.inboxOf(0)))
		r.must(err)
		got, err := io.ReadAll(in)
		in.Close()
		if sent := task.sent.Load(); err != nil || string(got) != c.atStop || sent != int64(len(c.sentThen)) {
			t.Errorf("%s: %d of %d bytes arrived (%v), of which %d were sent after the stop", name, len(got), len(c.atStop), err, sent)
		}
	}
}
