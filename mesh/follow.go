package mesh

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"tailscale.com/ipn"
	"tailscale.com/ipn/ipnstate"
	"tailscale.com/util/mak"

	"panemesh/internal/pause"
)

// follow keeps the view current.
func (n *Node) follow(ctx context.Context) error {
	news := make(chan struct{}, 1)
	var listening sync.WaitGroup
	defer listening.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	listening.Go(func() {
		defer close(news)
		// The backend drops a watcher that falls behind; the next one starts from the present.
		for ctx.Err() == nil && n.listen(ctx, news) == nil {
		}
	})
	for range news {
		began := time.Now()
		status, err := n.client.Status(ctx)
		if err != nil {
			return err
		}
		n.addMissingUsers(ctx, status)
		v := viewOf(status)
		n.update(func() {
			if v.State != Running {
				v.Rejected = n.view.Rejected
			}
			n.view = v
		})
		// In a large tailnet news comes in bursts, and each look describes every peer.
		_ = pause.For(ctx, min(10*time.Since(began), time.Second)) // The end of ctx also ends the news.
	}
	return errors.New("the tailnet node stopped reporting")
}

// addMissingUsers asks who the users are that have joined since the last whole map. A status
// has their devices but not their logins, without which the allow-list would not admit them.
func (n *Node) addMissingUsers(ctx context.Context, status *ipnstate.Status) {
	for _, peer := range status.Peer {
		if _, known := status.User[peer.UserID]; known || len(peer.TailscaleIPs) == 0 {
			continue
		}
		// It fails for a device that has left since, which is news of its own.
		who, err := n.client.WhoIs(ctx, peer.TailscaleIPs[0].String())
		if err == nil && who.UserProfile != nil && who.UserProfile.ID == peer.UserID {
			mak.Set(&status.User, peer.UserID, *who.UserProfile)
		}
	}
}

// listen signals news until its watcher ends. It fails only if it cannot begin.
func (n *Node) listen(ctx context.Context, news chan<- struct{}) error {
	// Each step of each handshake is told in any case. Asking for it is the only way to tell those notes from news.
	watcher, err := n.client.WatchIPNBus(ctx,
		ipn.NotifyInitialState|ipn.NotifyInitialHealthState|ipn.NotifyPeerPatches|ipn.NotifyNoNetMap|ipn.NotifyPeerWireGuardState)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for {
		note, err := watcher.Next()
		if err != nil {
			return nil
		}
		if len(note.PeerState) > 0 && note.State == nil {
			continue
		}
		if note.ErrMessage != nil {
			n.update(func() { n.view.Rejected = *note.ErrMessage })
		}
		select {
		case news <- struct{}{}:
		default:
		}
	}
}

// update makes a change, works out each peer's standing afresh, and cuts the
// connections that have lost theirs.
func (n *Node) update(change func()) {
	n.mu.Lock()
	change()
	n.view.Peers = slices.Clone(n.view.Peers)
	for i := range n.view.Peers {
		d := &n.view.Peers[i]
		d.Mine, d.Level = n.standingLocked(d.ID, d.Identity)
		d.Alive = n.alive[d.ID]
		d.Knocked = n.knocked[d.ID]
		d.proven = n.provenKeys[d.ID] == d.key
	}
	cut := n.outdated()
	n.changed.Fire()
	n.mu.Unlock()
	for _, c := range cut {
		c.Close()
	}
}

// View returns the tailnet as it stands.
func (n *Node) View() View {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.view
}

// Changed returns a channel that is closed when the View may have changed.
func (n *Node) Changed() <-chan struct{} { return n.changed.Next() }
