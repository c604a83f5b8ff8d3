package fleet

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestLostLinksTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, news := newLanes(), make(chan struct{})
		var tries atomic.Int32
		try := func(news <-chan struct{}) {
			defer queue.enter(t.Context(), false, news)()
			tries.Add(1)
			time.Sleep(patience)
		}
		want := func(when string, n int32) {
			t.Helper()
			if synctest.Wait(); tries.Load() != n {
				t.Errorf("%s: %d tries have begun, want %d", when, tries.Load(), n)
			}
		}
		for range 2 * laneWidth {
			go try(nil)
		}
		want("at first", laneWidth)
		go try(news)
		want("with no news", laneWidth)
		news <- struct{}{}
		want("after news", laneWidth+1)
		time.Sleep(2 * patience)
		want("in the end", 2*laneWidth+1)
	})
}
