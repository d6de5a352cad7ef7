// Package audit commits the audit rows of tool calls, in groups.
//
// One goroutine takes whatever is queued and commits it in one transaction, so
// under load many calls share one fsync. A lone call commits for itself, and
// waits for no timer and no other thread. Each commit also saves the use of budgets.
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/budget"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// retryDelay spaces the attempts to write while the store is down.
	retryDelay = time.Second

	// linger is how long an outcome that nobody waits for may wait for company.
	// With a commit of its own, it would hold up the caller's next decision.
	linger = 5 * time.Millisecond

	// loneEntries is what one caller queues: a decision, and its last outcome.
	loneEntries = 2
)

var errClosed = fmt.Errorf("%w: the gateway is shutting down", store.ErrUnavailable)

// ErrStale is a decision that was not written, because the caller's rights, its
// session or the tools changed after it was made.
var ErrStale = errors.New("what the decision rests on has changed")

type entry struct {
	store.Entry

	// done is nil if nobody waits.
	done chan error
}

// A Writer is safe for concurrent use.
type Writer struct {
	store   *store.Store
	budgets *budget.Ledger
	metrics *metrics.Metrics
	log     *slog.Logger

	mu     sync.Mutex
	queue  []entry
	closed bool
	alone  *time.Timer // runs while only outcomes are queued

	// turn is held for a commit. Between commits, owed has the outcomes that failed.
	turn sync.Mutex
	owed []entry

	crowded atomic.Bool // the last commit served several callers
	failing atomic.Bool
	doubted atomic.Bool
	wake    chan struct{}
	stopped chan error
}

// NewWriter starts a writer, which runs until Close.
func NewWriter(s *store.Store, budgets *budget.Ledger, m *metrics.Metrics, log *slog.Logger) *Writer {
	w := &Writer{store: s, budgets: budgets, metrics: m, log: log, wake: make(chan struct{}, 1), stopped: make(chan error, 1)}
	w.alone = time.AfterFunc(linger, w.signal)
	go w.run()
	return w
}

// Decide returns once the events are on disk, with their ids filled in. If their
// basis has changed, it writes nothing and returns ErrStale. The zero basis never does.
// It takes no context: a caller must know whether its decision was recorded.
func (w *Writer) Decide(basis store.Basis, events ...*store.Event) error {
	return w.await(entry{Entry: store.Entry{Events: events, Basis: basis}})
}

// Record queues the outcome of a call. While the store is down the outcome is
// kept and tried again; no new call runs then, so they can't pile up.
func (w *Writer) Record(event *store.Event) {
	if err := w.enqueue(entry{Entry: store.Entry{Events: []*store.Event{event}}}); err != nil {
		w.log.Error("an outcome came too late for the audit log", "query_id", event.QueryID)
	}
}

// SaveBudgets makes sure that a commit follows, as soon as one would for an outcome.
func (w *Writer) SaveBudgets() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 {
		w.alone.Reset(linger)
	}
}

// Flush returns once everything queued before it is on disk.
func (w *Writer) Flush() error { return w.await(entry{}) }

// Healthy is false from a failed commit until one succeeds. A store can be
// readable, with its disk full or its writer stuck, and still record nothing.
func (w *Writer) Healthy() bool { return !w.failing.Load() }

// Doubt makes the writer try the store, so that Healthy also tells of a fault
// that stops requests before they come to the audit log.
func (w *Writer) Doubt() {
	if w.Healthy() {
		w.doubted.Store(true)
		w.signal()
	}
}

// Close writes what is queued, and stops.
func (w *Writer) Close() error {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.signal()
	return <-w.stopped
}

func (w *Writer) await(e entry) error {
	e.done = make(chan error, 1)
	if err := w.enqueue(e); err != nil {
		return err
	}
	if !w.commitAlone() {
		w.signal()
	}
	return <-e.done
}

// commitAlone reports false if it leaves work to the writer's goroutine.
func (w *Writer) commitAlone() bool {
	if w.crowded.Load() || w.failing.Load() || !w.turn.TryLock() {
		return false
	}
	defer w.turn.Unlock()
	_, err := w.commitQueue()
	return err == nil
}

func (w *Writer) enqueue(e entry) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return errClosed
	}
	if e.done == nil && len(w.queue) == 0 {
		w.alone.Reset(linger)
	}
	w.queue = append(w.queue, e)
	return nil
}

func (w *Writer) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Writer) run() {
	for {
		var retry <-chan time.Time
		if w.failing.Load() {
			retry = time.After(retryDelay)
		}
		select {
		case <-w.wake:
		case <-retry:
		}
		// Calls that are about to decide may as well share this commit.
		runtime.Gosched()
		w.turn.Lock()
		closed, err := w.commitQueue()
		lost := len(w.owed)
		w.turn.Unlock()
		if closed {
			if lost > 0 {
				w.stopped <- fmt.Errorf("%d outcomes did not reach the audit log: %w", lost, err)
			}
			close(w.stopped)
			return
		}
	}
}

// commitQueue needs the turn. If closed is set, nothing more will be queued.
func (w *Writer) commitQueue() (closed bool, err error) {
	w.mu.Lock()
	batch := slices.Concat(w.owed, w.queue)
	clear(w.queue)
	w.queue = w.queue[:0]
	w.alone.Stop()
	closed = w.closed
	w.mu.Unlock()

	if len(batch) > 0 {
		w.crowded.Store(len(batch) > loneEntries)
	}
	err = w.commit(batch)
	w.owed = slices.DeleteFunc(batch, func(e entry) bool { return err == nil || e.done != nil })
	return closed, err
}

// commit writes a batch, and answers those who wait for it.
func (w *Writer) commit(batch []entry) error {
	var generation int64
	var err error
	entries := make([]store.Entry, len(batch))
	for i, e := range batch {
		entries[i] = e.Entry
	}
	probe := w.doubted.Swap(false) || w.failing.Load()
	tallies := w.budgets.Take()
	if probe || len(tallies) > 0 || slices.ContainsFunc(batch, func(e entry) bool { return len(e.Events) > 0 }) {
		ctx, start := context.Background(), time.Now()
		if probe {
			// An instance that is not ready gets no calls to prove itself with.
			err = w.store.Write(store.Urgent(ctx), touch)
		}
		if err == nil {
			generation, err = w.store.AppendEntries(ctx, tallies, entries)
		}
		if w.failing.Swap(err != nil) && err == nil {
			w.log.Info("the audit log can be written again")
		}
		w.metrics.CommitSeconds.Observe(time.Since(start).Seconds())
	}
	if err == nil {
		w.budgets.Saved(tallies, generation)
	} else {
		w.budgets.Failed(tallies)
		// Whatever the cause, and even if the rows were written, no call runs on them.
		if !errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrUncertain) {
			err = fmt.Errorf("%w: %s", store.ErrUnavailable, err.Error())
		}
		w.metrics.CommitErrors.Inc()
		w.log.Error("the audit log can't be written, so calls are refused", "error", err)
	}
	for i, e := range batch {
		switch {
		case e.done == nil:
		case err == nil && entries[i].Stale:
			e.done <- ErrStale
		default:
			e.done <- err
		}
	}
	return err
}

// touch makes a transaction write to the disk, and changes nothing. It takes two
// steps, as SQLite skips an update that leaves a row as it is.
func touch(tx *store.Tx) error {
	for range 2 {
		tx.Queue(`UPDATE chain SET generation = -generation`)
	}
	return nil
}
