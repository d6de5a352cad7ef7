package postgres

import (
	"context"
	"sync"
	"time"
)

const (
	// maxCatalogAge bounds how long a change made outside the gateway, to a
	// relation that keeps its name, goes unseen.
	maxCatalogAge = time.Minute

	// After a load, the next one waits restFactor times as long as it took, up
	// to maxRest. However many unknown names agents send, loading takes a small
	// share of one connection, and no caller is given an outdated answer.
	restFactor = 4
	maxRest    = 2 * time.Second
)

// A catalogCache holds a database's latest snapshot, and runs one load at a time.
type catalogCache struct {
	mu     sync.Mutex
	latest *snapshot
	epoch  int       // counts invalidations
	next   *loadTurn // the load that has not started reading yet

	loading   sync.Mutex
	restUntil time.Time // guarded by loading
}

type loadTurn struct {
	done     chan struct{}
	snapshot *snapshot
	err      error
}

// cached is nil if the catalog must be loaded.
func (c *catalogCache) cached() *snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest == nil || time.Since(c.latest.taken) > maxCatalogAge {
		return nil
	}
	return c.latest
}

// invalidate also keeps a load that is under way from being cached.
func (c *catalogCache) invalidate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = nil
	c.epoch++
}

// reload returns a snapshot that was taken after the call began.
func (c *catalogCache) reload(ctx context.Context, load func() (*snapshot, error)) (*snapshot, error) {
	c.mu.Lock()
	if c.next == nil {
		c.next = &loadTurn{done: make(chan struct{})}
		go c.run(c.next, load)
	}
	turn := c.next
	c.mu.Unlock()
	select {
	case <-turn.done:
		return turn.snapshot, turn.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *catalogCache) run(turn *loadTurn, load func() (*snapshot, error)) {
	defer close(turn.done)
	c.loading.Lock()
	defer c.loading.Unlock()
	time.Sleep(time.Until(c.restUntil))

	c.mu.Lock()
	c.next = nil
	epoch := c.epoch
	c.mu.Unlock()

	started := time.Now()
	turn.snapshot, turn.err = load()
	c.restUntil = time.Now().Add(min(restFactor*time.Since(started), maxRest))

	c.mu.Lock()
	defer c.mu.Unlock()
	if turn.err == nil && epoch == c.epoch {
		c.latest = turn.snapshot
	}
}
