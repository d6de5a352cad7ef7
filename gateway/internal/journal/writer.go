package journal

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	// linger is how long what nobody waits for is gathered, so that it costs little.
	linger = 100 * time.Millisecond

	// retryDelay spaces the attempts to write that while the store is down.
	retryDelay = time.Second

	// perStatement keeps a statement within both engines' limits on parameters.
	perStatement = 200
)

// A writer commits the entries of outside writes in groups. Whoever waits for the
// open batch and gets the turn commits it for all, so a lone caller waits for
// no timer and no other goroutine.
type writer struct {
	store *store.Store
	log   *slog.Logger

	// turn is held for a commit.
	turn chan struct{}

	mu       sync.Mutex
	open     *batch
	deferred deferred
	timer    *time.Timer // runs while something is deferred
	closed   bool
}

// deferred is what nobody waits for.
type deferred struct {
	rows       []row
	done, void []*Entry
}

type batch struct {
	rows []row

	// Each batch takes along the deferred rows, which keeps them in order. Marks need
	// statements of their own, so they wait for one that flushes.
	flushes bool

	// ended is closed once err is set.
	ended chan struct{}
	err   error
}

func newBatch() *batch { return &batch{ended: make(chan struct{})} }

func newWriter(s *store.Store, log *slog.Logger) *writer {
	return &writer{store: s, log: log, turn: make(chan struct{}, 1), open: newBatch()}
}

// insertNow returns once the row is on disk.
func (w *writer) insertNow(r row) error {
	return w.await(func(b *batch) { b.rows = append(b.rows, r) })
}

// flush returns once everything queued before it is on disk.
func (w *writer) flush() error { return w.await(func(b *batch) { b.flushes = true }) }

func (w *writer) close() error {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	return w.flush()
}

func (w *writer) later(delay time.Duration, more deferred) {
	w.mu.Lock()
	defer w.mu.Unlock()
	d := &w.deferred
	d.rows, d.done, d.void = append(d.rows, more.rows...), append(d.done, more.done...), append(d.void, more.void...)
	if w.timer == nil && !w.closed {
		w.timer = time.AfterFunc(delay, func() { _ = w.flush() }) // a failure is logged
	}
}

func (w *writer) await(join func(*batch)) error {
	w.mu.Lock()
	b := w.open
	join(b)
	w.mu.Unlock()
	select {
	case <-b.ended:
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
		if along, taken := w.take(b); taken {
			b.err = w.commit(b.rows, along)
			close(b.ended)
		}
	}
	return b.err
}

// take needs the turn. A batch that an earlier turn has committed is not taken.
func (w *writer) take(b *batch) (along deferred, taken bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open != b {
		return along, false
	}
	if w.open = newBatch(); !b.flushes {
		along.rows, w.deferred.rows = w.deferred.rows, nil
		return along, true
	}
	if w.timer != nil {
		w.timer.Stop()
	}
	along, w.deferred, w.timer = w.deferred, deferred{}, nil
	return along, true
}

func (w *writer) commit(rows []row, along deferred) error {
	var statements []statement
	for some := range slices.Chunk(slices.Concat(along.rows, rows), perStatement) {
		statements = append(statements, insert(some...))
	}
	for state, entries := range map[State][]*Entry{Done: along.done, Void: along.void} {
		for some := range slices.Chunk(entries, perStatement) {
			statements = append(statements, mark(state, some...))
		}
	}
	err := w.run(context.Background(), statements)
	if err != nil {
		w.log.Error("the journal of writes can't be written", "error", err)
	}
	// No new call runs while the store is down, so these can't pile up.
	if errors.Is(err, store.ErrUnavailable) {
		w.later(retryDelay, along)
	}
	return err
}

func (w *writer) run(ctx context.Context, statements []statement) error {
	switch {
	case len(statements) == 0:
		return nil
	case len(statements) == 1 && w.store.Dialect() == store.Postgres:
		// As a query, it commits in one round trip. A transaction takes three.
		return w.store.Query(ctx, statements[0].query, statements[0].args, func(store.Row) error { return nil })
	}
	return w.store.Write(ctx, func(tx *store.Tx) error {
		for _, s := range statements {
			if err := s.run(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
}
