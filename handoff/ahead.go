package handoff

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"panemesh/agent/transcript"
	"panemesh/api"
	"panemesh/internal/durable"
	"panemesh/pane"
)

// A long conversation is sent ahead, while its agent still works, so that the agent is stopped only for the rest.
// The two parts lie in the destination's inbox under the conversation's name and these suffixes.
const (
	aheadSuffix = "+ahead"
	restSuffix  = "+rest"
)

// aheadFrom is the size from which a second transfer is worth its round trip.
const aheadFrom = 128 << 10

// beginning describes the first bytes of a conversation.
type beginning struct {
	size int64
	sum  [sha256.Size]byte
}

// skipIn reads as many bytes, and reports whether they were the same.
func (b beginning) skipIn(conversation io.Reader) bool {
	sum := sha256.New()
	_, err := io.CopyN(sum, conversation, b.size)
	return err == nil && [sha256.Size]byte(sum.Sum(nil)) == b.sum
}

func (j *job) inboxOf(agent int) string { return path.Join(j.Inbox, pane.PanelSeed(j.key(), agent)) }

func (s *Service) openConversation(ctx context.Context, agent api.Launch) (io.ReadCloser, error) {
	rules, err := s.Panes.Agent(agent.Type)
	if err != nil {
		return nil, err
	}
	return transcript.OpenWhole(transcript.DirsFor(s.Panes.Git(ctx).Env), rules.Transcript, agent.Transcript)
}

// sendAhead sends the long conversations as they are now. One that cannot be read yet is left to sendConversation.
func (s *Service) sendAhead(ctx context.Context, t *task, j *job) error {
	t.ahead = map[string]beginning{}
	for i, agent := range j.Agents {
		info, err := os.Stat(agent.Transcript)
		if agent.Conversation == "" || err != nil || info.Size() < aheadFrom {
			continue
		}
		f, err := s.openConversation(ctx, agent.Launch)
		if err != nil {
			continue
		}
		sum := sha256.New()
		size, err := s.Commits.SendFile(api.WithBulk(ctx, info.Size()), j.Order.To, j.inboxOf(i)+aheadSuffix, io.TeeReader(f, sum), &t.sent)
		f.Close()
		if err != nil {
			return err
		}
		t.ahead[j.inboxOf(i)] = beginning{size, [sha256.Size]byte(sum.Sum(nil))}
	}
	return nil
}

// sendConversation sends what has not gone ahead. That is all of it if the agent has rewritten its beginning.
func (s *Service) sendConversation(ctx context.Context, t *task, machine string, agent api.Launch, to string) error {
	f, err := s.openConversation(ctx, agent)
	if err != nil {
		return err
	}
	defer f.Close()
	ahead, wentAhead := t.ahead[to]
	switch {
	case !wentAhead:
		return s.Commits.SendConversation(ctx, machine, to, agent, f, &t.sent)
	case !ahead.skipIn(f):
		delete(t.ahead, to)
		return s.sendConversation(ctx, t, machine, agent, to)
	}
	if _, err := s.Commits.SendFile(ctx, machine, to+restSuffix, f, &t.sent); err != nil {
		return err
	}
	return s.Commits.SendConversation(ctx, machine, to, agent, nil, &t.sent)
}

// openReceived opens a conversation in the inbox. Unless it has come whole, it is first put together.
func (s *Service) openReceived(name string) (*os.File, error) {
	whole := s.inbox().Path(name)
	if in, err := os.Open(whole); !errors.Is(err, fs.ErrNotExist) {
		return in, err
	}
	err := durable.Replace(whole, 0o600, func(out *os.File) error {
		for _, suffix := range []string{aheadSuffix, restSuffix} {
			part, err := os.Open(whole + suffix)
			if err != nil {
				return err
			}
			_, err = io.Copy(out, part)
			if err := errors.Join(err, part.Close()); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return os.Open(whole)
}
