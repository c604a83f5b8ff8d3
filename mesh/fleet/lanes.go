package fleet

import "context"

// laneWidth is how many tries one lane runs at once.
const laneWidth = 3

// lanes make the links that have lost their devices take turns. A try costs a handshake
// or two, and so many of them at once can keep a busy machine from finishing any in time.
// One that succeeds frees its place at once, so a network that is back is found quickly.
type lanes struct {
	// A link with news of its device need not queue behind those that wait out their silence.
	routine, hopeful chan struct{}
}

func newLanes() lanes {
	return lanes{make(chan struct{}, laneWidth), make(chan struct{}, laneWidth)}
}

// enter waits for a place. It is hopeful from the start, or from the first news.
func (l lanes) enter(ctx context.Context, hopeful bool, news <-chan struct{}) (leave func()) {
	for {
		lane := l.routine
		if hopeful {
			lane = l.hopeful
		}
		select {
		case lane <- struct{}{}:
			return func() { <-lane }
		case <-news:
			hopeful = true
		case <-ctx.Done():
			return func() {}
		}
	}
}
