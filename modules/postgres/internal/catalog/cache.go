package catalog

import (
	"context"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
)

const (
	// maxAge bounds how long a change made outside the gateway, to a
	// relation that keeps its name, goes unseen.
	maxAge = time.Minute

	// After a load, the next one waits restFactor times as long as it took, up
	// to maxRest. However many unknown names agents send, loading takes a small
	// share of one connection, and no caller is given an outdated answer.
	restFactor = 4
	maxRest    = 2 * time.Second
)

// A Cache holds a database's latest snapshot, and runs one load at a time.
type Cache struct {
	load   func(definitions bool) (*Snapshot, error)
	pool   *pgexec.LazyPool
	source Source

	mu          sync.Mutex
	latest      *Snapshot
	definitions bool         // whether a snapshot needs the queries of views
	epoch       int          // counts invalidations
	next        *pendingLoad // the load that has not started reading yet

	loading   sync.Mutex
	restUntil time.Time // guarded by loading

	// overview is guarded by mu, and nil until someone asks for one.
	overview *Overview
	// renewing is full while the next overview is read. Unlike a mutex, it lets a call give up.
	renewing chan struct{}
}

type pendingLoad struct {
	done     chan struct{}
	snapshot *Snapshot
	err      error
}

// NewCache takes a pool on the source's URL, and loads nothing yet.
func NewCache(pool *pgexec.LazyPool, source Source) *Cache {
	return &Cache{
		pool: pool, source: source, renewing: make(chan struct{}, 1),
		load: func(definitions bool) (*Snapshot, error) { return Load(pool, source, definitions) },
	}
}

// KeepDefinitions says whether snapshots from now on have the queries of views.
func (c *Cache) KeepDefinitions(keep bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.definitions != keep {
		c.definitions, c.latest, c.overview = keep, nil, nil
		c.epoch++
	}
}

// Get returns the cached snapshot, or a new one.
func (c *Cache) Get(ctx context.Context) (*Snapshot, error) {
	return c.GetIf(ctx, func(*Snapshot) bool { return true })
}

// GetIf returns the cached snapshot if it suffices. Otherwise it returns a new
// one, whatever suffices says of that: its last call is always with the result.
func (c *Cache) GetIf(ctx context.Context, suffices func(*Snapshot) bool) (*Snapshot, error) {
	if s := c.Cached(); s != nil && suffices(s) {
		return s, nil
	}
	s, err := c.Reload(ctx)
	if err != nil {
		return nil, err
	}
	suffices(s)
	return s, nil
}

// Cached is nil if the catalog must be loaded.
func (c *Cache) Cached() *Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest == nil || time.Since(c.latest.taken) > maxAge {
		return nil
	}
	return c.latest
}

// Invalidate drops the cached snapshot, and keeps a load that is under way from
// being cached.
func (c *Cache) Invalidate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = nil
	c.epoch++
}

// Reload returns a snapshot that was taken after the call began.
func (c *Cache) Reload(ctx context.Context) (*Snapshot, error) {
	c.mu.Lock()
	if c.next == nil {
		c.next = &pendingLoad{done: make(chan struct{})}
		go c.run(c.next)
	}
	pending := c.next
	c.mu.Unlock()
	select {
	case <-pending.done:
		return pending.snapshot, pending.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Cache) run(pending *pendingLoad) {
	defer close(pending.done)
	c.loading.Lock()
	defer c.loading.Unlock()
	time.Sleep(time.Until(c.restUntil))

	c.mu.Lock()
	c.next = nil
	epoch, definitions := c.epoch, c.definitions
	c.mu.Unlock()

	started := time.Now()
	pending.snapshot, pending.err = c.load(definitions)
	c.restUntil = time.Now().Add(min(restFactor*time.Since(started), maxRest))

	c.mu.Lock()
	defer c.mu.Unlock()
	if pending.err == nil && epoch == c.epoch {
		c.latest = pending.snapshot
	}
}
