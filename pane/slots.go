package pane

import (
	"context"
	"sync"
)

// Slots lets one caller at a time work on each key. Its zero value is ready for use.
type Slots struct{ byKey sync.Map }

// Take waits until nobody else has the key.
func (s *Slots) Take(ctx context.Context, key string) (release func(), err error) {
	stored, _ := s.byKey.LoadOrStore(key, make(chan struct{}, 1))
	slot := stored.(chan struct{})
	select {
	case slot <- struct{}{}:
		return func() { <-slot }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
