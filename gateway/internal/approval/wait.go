package approval

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/store"
)

// pollInterval is how late a waiter learns what another process decided.
const pollInterval = 500 * time.Millisecond

// waiters are the calls that wait for plans to end. They hold no connection:
// one loop looks at the store for all of them.
type waiters struct {
	mu     sync.Mutex
	byPlan map[string]*signal

	// released ends every wait, for a shutdown.
	released chan struct{}
	release  func()
}

type signal struct {
	changed chan struct{}
	waiting int
}

func newWaiters() waiters {
	released := make(chan struct{})
	return waiters{byPlan: map[string]*signal{}, released: released, release: sync.OnceFunc(func() { close(released) })}
}

func (w *waiters) join(id string) (changed <-chan struct{}, leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.byPlan[id]
	if s == nil {
		s = &signal{changed: make(chan struct{})}
		w.byPlan[id] = s
	}
	s.waiting++
	return s.changed, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if s.waiting--; s.waiting == 0 && w.byPlan[id] == s {
			delete(w.byPlan, id)
		}
	}
}

// Wake tells this process's waiters that a plan has ended.
func (s *PlanStore) Wake(id string) {
	s.waiters.mu.Lock()
	defer s.waiters.mu.Unlock()
	if waiting := s.waiters.byPlan[id]; waiting != nil {
		close(waiting.changed)
		delete(s.waiters.byPlan, id)
	}
}

// Release ends every wait, now and from now on.
func (s *PlanStore) Release() { s.waiters.release() }

// await returns a plan of the credential once it has ended, or as it is after patience.
func (s *PlanStore) await(ctx context.Context, credential, id string, patience time.Duration) (*Plan, error) {
	own := func(p *Plan) (int, bool) { return 0, p.Credential == credential }
	claim := memory.Of(ctx)
	before := claim.Held()
	p, err := s.getCounted(ctx, id, own)
	if err != nil || !p.State.Open() || patience <= 0 {
		return p, err
	}
	claim.Settle(before)
	// A decision since the read above is found by the next poll.
	changed, leave := s.waiters.join(id)
	defer leave()
	select {
	case <-changed:
	case <-time.After(patience):
	case <-s.waiters.released:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return s.getCounted(ctx, id, own)
}

// Run wakes waiters and delivers webhooks, until ctx ends.
func (s *PlanStore) Run(ctx context.Context) {
	var delivering sync.WaitGroup
	defer delivering.Wait()
	if s.WebhookURL != "" {
		delivering.Go(func() { s.deliver(ctx) })
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.poll(ctx)
		}
	}
}

func (s *PlanStore) poll(ctx context.Context) {
	s.waiters.mu.Lock()
	ids := slices.Collect(maps.Keys(s.waiters.byPlan))
	s.waiters.mu.Unlock()
	for ids := range slices.Chunk(ids, 500) {
		args, list := []any{s.now()}, "NULL"
		for _, id := range ids {
			args = append(args, id)
			list += fmt.Sprint(",$", len(args))
		}
		// If the store is down, the waiters learn that when their time is up.
		ended, _ := store.Collect(ctx, s.Store, scanID, `SELECT p.id`+fromPlans+`WHERE NOT (`+isOpen+`) AND p.id IN (`+list+`)`, args...)
		for _, id := range ended {
			s.Wake(id)
		}
	}
}
