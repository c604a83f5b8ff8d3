package checkpoint

import (
	"context"
	"time"

	"panemesh/agent/tracker"
	"panemesh/api"
	"panemesh/pane/panel"
)

// holdLimit is how long a prompt waits for its checkpoint. With the look at the screen that follows, that is under two seconds.
const holdLimit = 1800 * time.Millisecond

const tooSlow = "reading the files took longer than a prompt may wait"

// IsAgent leaves out a program that only reports its state, such as a build.
func IsAgent(record api.PanelRecord) bool {
	return record.Agent != nil && record.Agent.Type != tracker.Program
}

// Prompting holds a prompt back until its checkpoint would outlast a crash, or for holdLimit. Once the agent has
// overwritten a file, there is no taking that checkpoint again.
func (s *Service) Prompting(ctx context.Context, prompt panel.Prompting) {
	if !s.hasWorktree(prompt.PaneID) {
		return
	}
	hold, release := context.WithTimeout(ctx, holdLimit)
	defer release()
	stored, now := make(chan struct{}), time.Now().UTC()
	store := func(b *book) error {
		defer close(stored)
		s.prepare(hold, b, prompt, now)
		return b.save()
	}
	if !prompt.AtWork() && s.later(prompt.PaneID, store) {
		select {
		case <-stored:
		case <-hold.Done():
		}
	}
	text := prompt.Text()
	s.later(prompt.PaneID, func(b *book) error {
		b.prompted(prompt.PanelID, text, prompt.Typed, now)
		return nil
	})
}

// later queues a step unless the Pane's jobs are far behind, and reports whether it did.
func (s *Service) later(paneID string, step func(*book) error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queues[paneID]) >= maxQueued {
		return false
	}
	s.laterLocked(paneID, step)
	return true
}

// prepare takes the checkpoint before a turn. It counts only if the files have been read while the prompt is held.
func (s *Service) prepare(hold context.Context, b *book, prompt panel.Prompting, now time.Time) {
	// An Enter just before this one may have begun a turn that does not show yet.
	last := b.Pending[prompt.PanelID]
	if b.running(prompt.PanelID) != nil || last != nil && !last.Sent && len(last.Prompts) > 0 && now.Sub(last.PromptedAt) < seenLate {
		return
	}
	snap, err := b.tree.Read(hold)
	readAt, atWork := time.Now(), prompt.AtWork()
	inTime := hold.Err() == nil
	if inTime && atWork {
		return
	}
	t := &turn{PromptedAt: now}
	b.expect(prompt.PanelID, t)
	if !inTime {
		t.Missed = tooSlow
		return
	}
	if err == nil {
		t.Before, err = b.retain(s.life, snap, readAt)
	}
	if err != nil {
		t.Missed = err.Error()
	}
}

// Saw follows the state of a panel's agent.
func (s *Service) Saw(record api.PanelRecord) {
	if s.hasWorktree(record.PaneID) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sawLocked(record)
	}
}

func (s *Service) sawLocked(record api.PanelRecord) {
	was, seen := s.working[record.ID]
	gone := record.Ended != nil || !IsAgent(record)
	switch {
	case gone || record.Agent.State == api.Idle:
		// After a restart, only the book knows whether it was in a turn.
		if was || !seen {
			s.laterLocked(record.PaneID, func(b *book) error { return s.ended(b, record) })
		}
		s.working[record.ID] = false
	case record.Agent.State == api.Working && !was && len(s.queues[record.PaneID]) < maxQueued:
		s.working[record.ID] = true
		agent := *record.Agent
		s.laterLocked(record.PaneID, func(b *book) error {
			b.begin(record.ID, agent.Type, agent.Since)
			return nil
		})
	}
	if record.Ended != nil {
		delete(s.working, record.ID)
	}
}

func (s *Service) ended(b *book, record api.PanelRecord) error {
	// The last daemon may have died before it could note that a prompt had begun a turn.
	pending, agent := b.Pending[record.ID], record.Agent
	if pending != nil && agent != nil && agent.BeganAt.After(pending.PromptedAt) {
		b.begin(record.ID, agent.Type, agent.BeganAt)
	}
	t := b.running(record.ID)
	if t == nil {
		return nil
	}
	// The screen shows only a part of a long prompt.
	if p, err := s.Panes.Panel(s.life, api.Target{Panel: record.ID}); err == nil && !t.Sent {
		saved := p.PromptsSince(s.life, t.PromptedAt)
		if len(saved) > 0 {
			t.Prompts = nil
		}
		for _, text := range saved {
			t.addPrompt(text)
		}
	}
	return b.finish(s.life, t)
}
