package approval

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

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
func (b *Book) Wake(id string) {
	b.waiters.mu.Lock()
	defer b.waiters.mu.Unlock()
	if s := b.waiters.byPlan[id]; s != nil {
		close(s.changed)
		delete(b.waiters.byPlan, id)
	}
}

// Release ends every wait, now and from now on.
func (b *Book) Release() { b.waiters.release() }

// await returns a plan of the credential once it has ended, or as it is after patience.
func (b *Book) await(ctx context.Context, credential, id string, patience time.Duration) (*Plan, error) {
	p, err := b.Get(ctx, id)
	if err == nil && p.Credential != credential {
		return nil, ErrNoPlan
	}
	if err != nil || !p.State.Open() || patience <= 0 {
		return p, err
	}
	// A decision since the read above is found by the next poll.
	changed, leave := b.waiters.join(id)
	defer leave()
	select {
	case <-changed:
	case <-time.After(patience):
	case <-b.waiters.released:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return b.Get(ctx, id)
}

// Run wakes waiters and delivers webhooks, until ctx ends.
func (b *Book) Run(ctx context.Context) {
	var delivering sync.WaitGroup
	defer delivering.Wait()
	if b.WebhookURL != "" {
		delivering.Go(func() { b.deliver(ctx) })
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			b.poll(ctx)
		}
	}
}

func (b *Book) poll(ctx context.Context) {
	b.waiters.mu.Lock()
	ids := slices.Collect(maps.Keys(b.waiters.byPlan))
	b.waiters.mu.Unlock()
	for ids := range slices.Chunk(ids, 500) {
		args, list := []any{b.now()}, "NULL"
		for _, id := range ids {
			args = append(args, id)
			list += fmt.Sprint(",$", len(args))
		}
		// If the store is down, the waiters learn that when their time is up.
		ended, _ := store.Collect(ctx, b.Store, func(row store.Row) (id string, err error) {
			err = row.Scan(&id)
			return id, err
		},
			`SELECT p.id`+fromPlans+`WHERE NOT (`+isOpen+`) AND p.id IN (`+list+`)`, args...)
		for _, id := range ended {
			b.Wake(id)
		}
	}
}
