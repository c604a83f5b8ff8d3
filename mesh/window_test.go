package mesh

import (
	"testing"
	"time"
)

func TestTheFarthestPeerSetsTheWindow(t *testing.T) {
	const near, town, far = 300 * time.Microsecond, 8 * time.Millisecond, 80 * time.Millisecond
	for want, trips := range map[int][]time.Duration{1 << 20: {near}, 4 << 20: {town, near}, 8 << 20: {near, far}} {
		if got := windowFor(trips); got != want {
			t.Errorf("%v: a window of %d, want %d", trips, got, want)
		}
	}
}
