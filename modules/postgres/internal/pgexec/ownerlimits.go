package pgexec

import (
	"context"
	"sync"
	"time"
)

// ownerLimits caps the connections that one owner uses at once. Its further
// statements wait in line, outside the pool's own queue.
type ownerLimits struct {
	limit int

	mu     sync.Mutex
	owners map[string]*ownerSlots
}

type ownerSlots struct {
	slots chan struct{}
	users int // running or waiting
}

func newOwnerLimits(limit int) *ownerLimits {
	return &ownerLimits{limit: limit, owners: map[string]*ownerSlots{}}
}

func (s *ownerLimits) enter(ctx context.Context, owner string) (leave func(), err error) {
	s.mu.Lock()
	own := s.owners[owner]
	if own == nil {
		own = &ownerSlots{slots: make(chan struct{}, s.limit)}
		s.owners[owner] = own
	}
	own.users++
	s.mu.Unlock()

	if err := own.take(ctx); err != nil {
		s.forget(owner, own)
		return nil, err
	}
	return func() {
		<-own.slots
		s.forget(owner, own)
	}, nil
}

func (s *ownerLimits) forget(owner string, own *ownerSlots) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if own.users--; own.users == 0 {
		delete(s.owners, owner)
	}
}

func (s *ownerSlots) take(ctx context.Context) error {
	select {
	case s.slots <- struct{}{}:
		return nil
	default:
	}
	select {
	case s.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(maxWait):
		return ErrBusy
	}
}
