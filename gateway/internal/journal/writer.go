package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	// linger is how long what nobody waits for may wait for a commit to ride on.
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

	mu     sync.Mutex
	open   *batch
	timer  *time.Timer // runs while something is queued that nobody waits for
	closed bool
}

type batch struct {
	// Nobody waits for unawaited and marks. The marks end pending entries, by their seq.
	awaited, unawaited []*row
	marks              map[int64]State

	// done is closed once err is set.
	done chan struct{}
	err  error
}

func newBatch() *batch { return &batch{marks: map[int64]State{}, done: make(chan struct{})} }

func newWriter(s *store.Store, log *slog.Logger) *writer {
	return &writer{store: s, log: log, turn: make(chan struct{}, 1), open: newBatch()}
}

// insertNow returns once the row is on disk.
func (w *writer) insertNow(r *row) error {
	return w.await(func(b *batch) { b.awaited = append(b.awaited, r) })
}

func (w *writer) insertLater(r *row) {
	w.later(linger, func(b *batch) { b.unawaited = append(b.unawaited, r) })
}

func (w *writer) markLater(seq int64, state State) {
	w.later(linger, func(b *batch) { b.marks[seq] = state })
}

// flush returns once everything queued before it is on disk.
func (w *writer) flush() error { return w.await(func(*batch) {}) }

func (w *writer) close() error {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	return w.flush()
}

func (w *writer) later(delay time.Duration, add func(*batch)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	add(w.open)
	if w.timer == nil && !w.closed {
		w.timer = time.AfterFunc(delay, func() { _ = w.flush() }) // a failure is logged
	}
}

func (w *writer) await(add func(*batch)) error {
	w.mu.Lock()
	b := w.open
	add(b)
	w.mu.Unlock()
	select {
	case <-b.done:
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
		if w.take(b) {
			b.err = w.commit(b)
			close(b.done)
		}
	}
	return b.err
}

// take needs the turn. It reports false for a batch that an earlier turn has committed.
func (w *writer) take(b *batch) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open != b {
		return false
	}
	if w.timer != nil {
		w.timer.Stop()
	}
	w.open, w.timer = newBatch(), nil
	return true
}

func (w *writer) commit(b *batch) error {
	rows := slices.Concat(b.unawaited, b.awaited)
	if len(rows) == 0 && len(b.marks) == 0 {
		return nil
	}
	ctx := context.Background()
	err := w.store.Write(ctx, func(tx *store.Tx) error {
		for some := range slices.Chunk(rows, perStatement) {
			if err := insert(ctx, tx, some...); err != nil {
				return err
			}
		}
		return mark(ctx, tx, b.marks)
	})
	if err != nil {
		w.log.Error("the journal of writes can't be written", "error", err)
	}
	// No new call runs while the store is down, so these can't pile up.
	if errors.Is(err, store.ErrUnavailable) {
		w.later(retryDelay, func(next *batch) {
			next.unawaited = slices.Concat(b.unawaited, next.unawaited)
			maps.Copy(next.marks, b.marks)
		})
	}
	return err
}

// markAs has the assignments of each mark.
var markAs = map[State]string{
	Done: `state = 'done'`,
	Void: fmt.Sprintf(`state = 'void', images = NULL, expires_at = written_at + %d`, retention.Milliseconds()),
}

// mark leaves alone an entry that was settled meanwhile, as it may be undone by now.
func mark(ctx context.Context, tx *store.Tx, marks map[int64]State) error {
	byState := map[State][]any{}
	for seq, state := range marks {
		byState[state] = append(byState[state], seq)
	}
	for state, seqs := range byState {
		for some := range slices.Chunk(seqs, perStatement) {
			_, err := tx.Exec(ctx, `UPDATE journal SET `+markAs[state]+` WHERE state = 'pending' AND seq IN `+store.Placeholders(1, len(some)), some...)
			if err != nil {
				return err
			}
		}
	}
	return nil
}
