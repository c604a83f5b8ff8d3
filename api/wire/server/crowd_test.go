package server

import (
	"context"
	"testing"

	"panemesh/api"
)

func TestEachCallerHasPlacesOfItsOwn(t *testing.T) {
	c := &crowd{most: MaxRequests, callers: map[string]tally{}}
	var leaving []func()
	admitted := func(ctx context.Context, cmd *api.Command) (n int) {
		for ; ; n++ {
			leave, err := c.enter(ctx, cmd)
			if err != nil {
				if !api.Is(err, api.CodeRefused) {
					t.Fatal(err)
				}
				return n
			}
			leaving = append(leaving, leave)
		}
	}
	for _, ctx := range []context.Context{
		api.WithVisitor(t.Context(), api.Visitor{Who: "me", From: "devbox"}),
		api.WithVisitor(t.Context(), api.Visitor{Who: "me", From: "mini"}),
		t.Context(),
	} {
		got := [...]int{
			admitted(ctx, api.Watch.Command), admitted(ctx, api.Run.Command),
			admitted(ctx, api.LockRelease.Command), admitted(ctx, api.PeerJournal.Command),
		}
		if want := [...]int{3072, 0, 1024, vitalReserve}; got != want {
			t.Errorf("watches, streams, short and vital requests: %v were admitted, want %v", got, want)
		}
	}
	for _, leave := range leaving {
		leave()
	}
	if len(c.callers) != 0 {
		t.Errorf("after all have left: %v", c.callers)
	}
}
