package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"panemesh/api"
)

func TestAStallIsWaitedOutWhileThereIsAPulse(t *testing.T) {
	const patience = 3 * time.Second
	stalls := map[string]func(context.Context) (net.Conn, error){
		"answer": func(context.Context) (net.Conn, error) {
			near, far := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, far) }()
			return near, nil
		},
		"dial": func(ctx context.Context) (net.Conn, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		},
	}
	for name, dial := range stalls {
		for lasts, want := range map[time.Duration]time.Duration{0: patience, 10 * time.Second: 9*time.Second + patience, time.Hour: LongestStall} {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				ctx := WithPulse(t.Context(), func() bool { return time.Since(began) < lasts })
				_, err := api.PanesList.Call(ctx, NewClient(dial, patience), new(api.PanesListRequest))
				var link *LinkError
				if !errors.As(err, &link) || !errors.Is(err, ErrSilent) || link.Sent != (name == "answer") || time.Since(began) != want {
					t.Errorf("a stalled %s with a pulse for %v: %#v after %v, want %v", name, lasts, err, time.Since(began), want)
				}
			})
		}
	}
}
