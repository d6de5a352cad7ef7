package pgexec

import (
	"context"
	"sync"
	"time"
)

// shares caps the connections that one owner uses at once. Its further
// statements wait in line, outside the pool's own queue.
type shares struct {
	limit int

	mu     sync.Mutex
	owners map[string]*share
}

type share struct {
	slots chan struct{}
	users int // running or waiting
}

func newShares(limit int) *shares {
	return &shares{limit: limit, owners: map[string]*share{}}
}

func (s *shares) enter(ctx context.Context, owner string) (leave func(), err error) {
	s.mu.Lock()
	own := s.owners[owner]
	if own == nil {
		own = &share{slots: make(chan struct{}, s.limit)}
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

func (s *shares) forget(owner string, own *share) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if own.users--; own.users == 0 {
		delete(s.owners, owner)
	}
}

func (s *share) take(ctx context.Context) error {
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
