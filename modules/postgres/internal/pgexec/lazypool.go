package pgexec

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
)

// A LazyPool opens its Pool on first use. Once retired, it closes the pool
// whenever no call is using it.
type LazyPool struct {
	url string

	mu      sync.Mutex
	pool    *Pool // nil before the first use, and when retired and idle
	users   int
	retired bool
}

// NewLazyPool doesn't look at the URL. If that is bad, Use gives a *ConnectionError.
func NewLazyPool(url string) *LazyPool { return &LazyPool{url: url} }

// Use lends the pool. That works on a retired one too, as a call that was
// allowed just before the policy changed must still run.
func (l *LazyPool) Use(work func(*Pool) error) error {
	pool, err := l.enter()
	if err != nil {
		return err
	}
	defer l.change(func() { l.users-- })
	return work(pool)
}

func (l *LazyPool) enter() (pool *Pool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pool == nil {
		if l.pool, err = Open(l.url); err != nil {
			return nil, &ConnectionError{Cause: err}
		}
	}
	l.users++
	return l.pool, nil
}

// IsOpen reports whether it may hold connections.
func (l *LazyPool) IsOpen() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pool != nil
}

// Retire closes the connections once no call uses them.
func (l *LazyPool) Retire() { l.change(func() { l.retired = true }) }

func (l *LazyPool) change(edit func()) {
	var idle *Pool
	l.mu.Lock()
	if edit(); l.retired && l.users == 0 {
		idle, l.pool = l.pool, nil
	}
	l.mu.Unlock()
	if idle != nil {
		idle.Close()
	}
}

// InspectJSON runs a query of ours that gives one JSON object for each T.
func InspectJSON[T any](ctx context.Context, l *LazyPool, s Session, query string, params ...any) ([]T, error) {
	var rows [][]byte
	err := l.Use(func(pool *Pool) (err error) {
		rows, err = pool.Inspect(ctx, s, query, params...)
		return err
	})
	if err != nil {
		return nil, err
	}
	items := make([]T, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row, &items[i]); err != nil {
			return nil, fmt.Errorf("read the database's catalog: %w", err)
		}
	}
	return items, nil
}
