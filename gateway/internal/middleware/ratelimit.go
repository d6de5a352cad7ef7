package middleware

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// leasesPerWindow sets the size of a lease, and so the share of the limit that
// one replica can leave unused.
const leasesPerWindow = 20

// A RateError is a request over its credential's limit.
type RateError struct {
	Limit      int64
	RetryAfter time.Duration
}

func (e *RateError) Error() string {
	return fmt.Sprintf("this credential is over its limit of %d requests a minute: try again in %s",
		e.Limit, max(e.RetryAfter.Round(time.Second), time.Second))
}

// A Limiter gives each credential a number of requests a minute, counted from
// its first. Replicas lease them from the store in blocks, so most requests
// touch only memory, and so does every one over the limit.
type Limiter struct {
	counters *store.Counters
	limit    int64
	leases   sync.Map // credential id → *lease
}

type lease struct {
	mu   sync.Mutex
	left int64
	ends time.Time
	last bool // the store has no more for this window
}

// NewLimiter allows perMinute requests.
func NewLimiter(s *store.Store, perMinute int64) *Limiter {
	return &Limiter{counters: store.NewCounters(s), limit: perMinute}
}

// Take spends n requests, or returns a *RateError.
func (l *Limiter) Take(ctx context.Context, credential string, n int64) error {
	value, ok := l.leases.Load(credential)
	if !ok {
		value, _ = l.leases.LoadOrStore(credential, &lease{})
	}
	own := value.(*lease)
	// Those who queue behind a store that hangs must not each wait it out.
	arrived := time.Now()
	own.mu.Lock()
	defer own.mu.Unlock()
	if !l.counters.Now().Before(own.ends) {
		own.left, own.last = 0, false
	}
	if own.left < n && !own.last {
		ctx, cancel := context.WithDeadline(ctx, arrived.Add(10*time.Second))
		defer cancel()
		block := max(l.limit/leasesPerWindow, n)
		// The limit is in the name, so a restart with another one starts afresh.
		used, ends, err := l.counters.Add(ctx, fmt.Sprintf("rate/%d/%s", l.limit, credential), block, time.Minute)
		if err != nil {
			return err
		}
		own.left += max(0, block-max(0, used-l.limit))
		own.ends, own.last = ends, used >= l.limit
	}
	if own.left < n {
		return &RateError{Limit: l.limit, RetryAfter: own.ends.Sub(l.counters.Now())}
	}
	own.left -= n
	return nil
}

// Sweep forgets the leases of past windows.
func (l *Limiter) Sweep() {
	now := l.counters.Now()
	l.leases.Range(func(credential, value any) bool {
		if own := value.(*lease); own.mu.TryLock() {
			if !now.Before(own.ends) {
				l.leases.Delete(credential)
			}
			own.mu.Unlock()
		}
		return true
	})
}
