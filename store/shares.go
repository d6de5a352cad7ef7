package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// keptForNewcomers is how many of the callers' connections go only to a credential that holds none.
	keptForNewcomers = 2

	shareWait = 10 * time.Second
)

// ErrBusy is the ErrUnavailable of a call that got no turn at the store's connections. It has changed nothing.
var ErrBusy = fmt.Errorf("%w: this call waited %v for its credential's share of the connections: try again shortly, with fewer calls at once", ErrUnavailable, shareWait)

type credentialKey struct{}

// OnBehalfOf marks the work of a credential's call. Its statements wait for that credential's
// share of the connections, so that other callers and the gateway's own work always find one.
// Its transactions don't wait for the seal, so their events may be left without a Hash.
// An empty credential takes the mark off.
func OnBehalfOf(ctx context.Context, credential string) context.Context {
	return context.WithValue(ctx, credentialKey{}, credential)
}

func asGateway(ctx context.Context) context.Context { return OnBehalfOf(ctx, "") }

func credentialOf(ctx context.Context) string {
	credential, _ := ctx.Value(credentialKey{}).(string)
	return credential
}

func forCaller(ctx context.Context) bool { return credentialOf(ctx) != "" }

// shares hands out the turns at a pool. A free one goes to the credential that holds
// fewest, and among those to the one that was served longest ago.
type shares struct {
	mu      sync.Mutex
	free    int
	held    map[string]int
	waiting []*shareQueue
}

type shareQueue struct {
	credential string
	turns      []chan struct{}
}

// newShares leaves one connection to the gateway. If there is only one, the
// gateway's work waits for at most one caller, as the others wait here.
func newShares(connections int) *shares {
	return &shares{free: max(connections-1, 1), held: map[string]int{}}
}

// enter waits for a turn, unless the work is the gateway's own.
func (s *shares) enter(ctx context.Context) (leave func(), err error) {
	credential := credentialOf(ctx)
	if credential == "" {
		return func() {}, nil
	}
	leave = func() { s.leave(credential) }
	turn := s.takeOrQueue(credential)
	if turn == nil {
		return leave, nil
	}
	select {
	case <-turn:
		return leave, nil
	case <-ctx.Done():
		err = classify(ctx.Err())
	case <-time.After(shareWait):
		err = ErrBusy
	}
	if !s.withdraw(credential, turn) {
		leave()
	}
	return nil, err
}

func (s *shares) admits(credential string) bool {
	return s.free > keptForNewcomers || s.free > 0 && s.held[credential] == 0
}

func (s *shares) take(credential string) {
	s.free--
	s.held[credential]++
}

func (s *shares) queueOf(credential string) int {
	return slices.IndexFunc(s.waiting, func(q *shareQueue) bool { return q.credential == credential })
}

// takeOrQueue returns nil if it took a turn. Nobody who waits is admitted, so that passes no one.
func (s *shares) takeOrQueue(credential string) (turn chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.admits(credential) {
		s.take(credential)
		return nil
	}
	turn = make(chan struct{})
	if i := s.queueOf(credential); i >= 0 {
		s.waiting[i].turns = append(s.waiting[i].turns, turn)
	} else {
		s.waiting = append(s.waiting, &shareQueue{credential, []chan struct{}{turn}})
	}
	return turn
}

// withdraw reports false if the turn has come meanwhile.
func (s *shares) withdraw(credential string, turn chan struct{}) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.queueOf(credential)
	if i < 0 || !slices.Contains(s.waiting[i].turns, turn) {
		return false
	}
	q := s.waiting[i]
	if q.turns = slices.DeleteFunc(q.turns, func(t chan struct{}) bool { return t == turn }); len(q.turns) == 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
	}
	return true
}

func (s *shares) leave(credential string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	if s.held[credential]--; s.held[credential] == 0 {
		delete(s.held, credential)
	}
	for len(s.waiting) > 0 {
		q := slices.MinFunc(s.waiting, func(a, b *shareQueue) int { return s.held[a.credential] - s.held[b.credential] })
		if !s.admits(q.credential) {
			return
		}
		s.take(q.credential)
		close(q.turns[0])
		s.waiting = slices.DeleteFunc(s.waiting, func(other *shareQueue) bool { return other == q })
		if q.turns = q.turns[1:]; len(q.turns) > 0 {
			s.waiting = append(s.waiting, q)
		}
	}
}
