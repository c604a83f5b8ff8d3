package bus

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// A server that has not started fails the check that a running one fails on a busy machine.
func TestASlowHealthCheckRefusesNothing(t *testing.T) {
	srv, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true})
	must(t, err)
	defer srv.Shutdown()
	if srv.Healthz(nil).Error == "" {
		t.Fatal("the check passed, so this test shows nothing")
	}
	must(t, unfit(srv))
}

func TestAWriteWithNoAnswerCostsNoHistory(t *testing.T) {
	b := fresh(t)
	epoch, start := b.Epoch(), b.Generation()
	var story []string
	for i := range 20 {
		name := fmt.Sprint("hasty", i)
		b.store.patience = 0
		if b.Put(pane(b, name), created) == nil {
			story = append(story, "pane.created "+name)
		}
		name = fmt.Sprint("patient", i)
		create(t, b, name)
		story = append(story, "pane.created "+name)
	}
	b = restart(t, b)
	if b.Epoch() != epoch {
		t.Fatal("the journal was rebuilt")
	}
	wantStory(t, b, start, story...)
}
