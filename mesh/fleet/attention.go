package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"panemesh/api"
	"panemesh/api/wire"
	"panemesh/api/wire/frame"
	"panemesh/internal/pause"
	"panemesh/internal/wake"
)

// A keep-alive each second from every peer would be most of what a daemon costs at rest. So a journal sends
// one each slowBeat, and the quick ones are asked for only while somebody may be looking, and of a smallMesh.
const (
	slowBeat  = 12 * time.Second
	smallMesh = 10
	// attentionSpan is how long after a command that is assumed, and how long a `peer beat` lasts.
	attentionSpan = 10 * time.Second
)

// attention follows the commands of people and their agents.
type attention struct {
	changed wake.Signal

	mu      sync.Mutex
	running int
	endedAt time.Time
}

// Attend has a silent peer noticed quickly, until a while after done is called.
func (f *Fleet) Attend() (done func()) {
	a := &f.attention
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running++
	a.changed.Fire()
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.running--
		a.endedAt = time.Now()
	}
}

func (a *attention) isPaid() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.running > 0 || time.Since(a.endedAt) < attentionSpan
}

func (f *Fleet) wantsQuickBeats() bool {
	f.mu.Lock()
	isSmall := len(f.machines) <= smallMesh
	f.mu.Unlock()
	return isSmall && f.attention.isPaid()
}

// heed drops a link that falls silent while somebody looks. Any other failure is for its journal to notice.
func (l *link) heed(ctx context.Context) {
	f := l.fleet
	// The pause leaves the link's idle connection to the command that has just come.
	for wake.Until(ctx, f.attention.changed.Next, f.wantsQuickBeats) == nil && pause.For(ctx, frame.Beat/2) == nil {
		_, err := api.PeerBeat.Open(ctx, l.client, new(api.Empty), api.IO{})
		f.mu.Lock()
		if errors.Is(err, wire.ErrSilent) && ctx.Err() == nil {
			l.drop(err)
		}
		f.mu.Unlock()
	}
}

func beat(ctx context.Context, _ *api.Empty, _ api.IO) (*api.Ack, error) {
	return &api.Ack{Outcome: api.Done}, pause.For(ctx, attentionSpan)
}
