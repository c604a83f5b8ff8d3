package pr

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"panemesh/api"
)

func TestScheduleVisitsNewcomersAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var members []member
		var f Follower
		changed, rounds := make(chan struct{}), make(chan string, 8)
		var listed atomic.Pointer[[]member]
		listed.Store(new(members))
		go schedule{
			changed: func() <-chan struct{} { return changed }, members: func() []member { return *listed.Load() },
			interval: func() time.Duration { return time.Minute }, trouble: &f.trouble,
			round: func(_ context.Context, some []member) error {
				var ids string
				for _, m := range some {
					ids += m.pane.ID
				}
				if rounds <- ids; ids == "a" {
					return errors.New("no network")
				}
				return nil
			},
		}.run(t.Context())
		join := func(id string) {
			synctest.Wait()
			members = append(members, member{pane: api.PaneRecord{ID: id}})
			listed.Store(new(members))
			changed <- struct{}{}
		}
		want := func(text string) {
			t.Helper()
			synctest.Wait()
			var visits []string
			for len(rounds) > 0 {
				visits = append(visits, <-rounds)
			}
			if got := fmt.Sprint(visits, f.Warnings()); got != text {
				t.Errorf("got %s, want %s", got, text)
			}
		}
		join("a")
		want("[a] [pull requests are not being followed: no network]")
		join("b")
		want("[b ab] []")
		join("c")
		changed <- struct{}{}
		want("[c] []")
		time.Sleep(80 * time.Second)
		want("[abc] []")
	})
}
