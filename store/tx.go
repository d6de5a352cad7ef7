package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"
)

// txTimeout bounds a transaction whose context has no deadline of its own.
const txTimeout = 10 * time.Second

const lockName = `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`

// A Tx is a write transaction. On SQLite it holds the one writer, which every
// tool call needs, so it must be short and wait for nothing else.
type Tx struct {
	store    *Store
	tx       *sql.Tx
	deadline time.Time
	pipeline pipeline

	events     []*Event
	tallies    []Tally
	invalidate bool
	subjects   []string
	chain      *chainState // set once the chain is locked

	// fence is a lock that a transaction on Postgres holds from its first statement to its end.
	fence       int64
	headAtStart []byte

	// appended is set for a store that seals behind.
	appended *unsealedAppend
}

// Write runs fn in a transaction, and commits it if fn returns nil. If the
// transaction has audit rows, an error other than ErrUncertain means that it was
// not committed.
func (s *Store) Write(ctx context.Context, fn func(*Tx) error) error {
	var committed *Tx
	err := s.transact(ctx, func(tx *Tx) error {
		committed = tx
		tx.raiseFence()
		if err := fn(tx); err != nil {
			return err
		}
		return tx.beforeUnsealedAppend(ctx)
	})
	if err == nil && committed.appended != nil && !forCaller(ctx) {
		s.sealNow(ctx, committed.events)
	}
	return err
}

func (s *Store) transact(ctx context.Context, fn func(*Tx) error) error {
	leave, err := s.writeShares.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(txTimeout)
	}
	bounded, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	if err := ctx.Err(); err != nil {
		return classify(err)
	}
	// A caller who leaves ends the transaction, but does not cut its COMMIT short.
	detach := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	defer detach()
	short := s.room.prepare(bounded)
	if isEssential(ctx) {
		defer s.room.repay(true)
	}
	tx := &Tx{store: s, deadline: deadline}
	if err := tx.begin(bounded); err != nil {
		return classify(err)
	}
	defer func() { _ = tx.tx.Rollback() }() // does nothing after Commit

	if short {
		if err := s.room.admit(ctx, tx); err != nil {
			return err
		}
	}
	if err := fn(tx); err != nil {
		return err
	}
	span := tx.traceCommit(ctx)
	err = tx.commit(ctx, detach)
	if span != nil {
		endCommit(span, err)
	}
	return err
}

func (t *Tx) begin(ctx context.Context) (err error) {
	if t.Dialect() == Postgres {
		ctx = context.WithValue(ctx, pipelinedKey{}, true)
		t.pipeline.add(beginStatement)
	}
	t.tx, err = t.store.writerFor(ctx).BeginTx(ctx, nil)
	return err
}

// Exec runs one statement in a transaction of its own.
func (s *Store) Exec(ctx context.Context, query string, args ...any) (affected int64, err error) {
	err = s.Write(ctx, func(tx *Tx) error {
		affected, err = tx.Exec(ctx, query, args...)
		return err
	})
	return affected, err
}

// Audit adds events to the audit log when the transaction commits, and fills
// in their ids. The chain is locked last, so it is held briefly and can't be
// part of a deadlock.
func (t *Tx) Audit(events ...*Event) { t.events = append(t.events, events...) }

// Dialect names the engine.
func (t *Tx) Dialect() Dialect { return t.store.dialect }

// Exec runs a statement and returns the number of rows that it changed.
func (t *Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	ctx, cancel := t.bound(ctx)
	defer cancel()
	args, err := t.withQueued(ctx, query, args)
	if err != nil {
		return 0, err
	}
	result, err := t.tx.ExecContext(ctx, t.store.dialect.bind(query), args...)
	if err != nil {
		return 0, classify(err)
	}
	affected, err := result.RowsAffected()
	return affected, classify(err)
}

// Queue is Exec for a statement whose result is not needed. On Postgres it takes no
// round trip, as it travels with the next statement or the COMMIT. If it fails, so do
// they, and no savepoint takes that back. It must not change a table's definition,
// and its arguments must stay as they are until the transaction ends.
func (t *Tx) Queue(query string, args ...any) {
	if t.Dialect() == Postgres {
		t.pipeline.add(query, args...)
	} else if t.pipeline.failure == nil {
		_, t.pipeline.failure = t.tx.ExecContext(context.Background(), t.store.dialect.bind(query), args...)
	}
}

// QueryRow implements Reader.
func (t *Tx) QueryRow(ctx context.Context, query string, args ...any) Row {
	return rowFunc(func(dest ...any) error {
		ctx, cancel := t.bound(ctx)
		defer cancel()
		args, err := t.withQueued(ctx, query, args)
		if err != nil {
			return err
		}
		return classify(t.tx.QueryRowContext(ctx, t.store.dialect.bind(query), t.store.dialect.arguments(query, args)...).Scan(dest...))
	})
}

// Query implements Reader.
func (t *Tx) Query(ctx context.Context, query string, args []any, each func(Row) error) error {
	ctx, cancel := t.bound(ctx)
	defer cancel()
	args, err := t.withQueued(ctx, query, args)
	if err != nil {
		return err
	}
	rows, err := t.tx.QueryContext(ctx, t.store.dialect.bind(query), t.store.dialect.arguments(query, args)...)
	if err != nil {
		return classify(err)
	}
	return drain(rows, each)
}

// withQueued returns the arguments with which a statement takes the queued ones along.
// Only one that can be prepared and kept does that, so not a script.
func (t *Tx) withQueued(ctx context.Context, query string, args []any) ([]any, error) {
	if len(t.pipeline.queued) == 0 || strings.HasSuffix(query, Replan) || len(args) == 0 && strings.Contains(query, ";") {
		return args, classify(t.sendQueued(ctx))
	}
	return append([]any{&t.pipeline}, args...), nil
}

func (t *Tx) sendQueued(ctx context.Context) error {
	if len(t.pipeline.queued) == 0 {
		return t.pipeline.failure
	}
	_, err := t.tx.ExecContext(ctx, "", &t.pipeline)
	return err
}

// bound gives a statement the transaction's deadline. A SQLite statement gets
// no context at all: the driver would spend a goroutine on watching it, and
// nothing can hang once the transaction has its lock.
func (t *Tx) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if t.store.dialect == SQLite {
		return context.WithoutCancel(ctx), func() {}
	}
	return context.WithDeadline(ctx, t.deadline)
}

// Lock waits until no other transaction holds the name, and holds it until
// this one ends. It guards a rule that spans rows, or rows that don't exist.
func (t *Tx) Lock(ctx context.Context, name string) error {
	t.QueueLock(name)
	ctx, cancel := t.bound(ctx)
	defer cancel()
	return classify(t.sendQueued(ctx))
}

// QueueLock is Lock by way of Queue: the name is held from the next statement on.
func (t *Tx) QueueLock(name string) {
	if t.store.dialect == Postgres {
		t.Queue(lockName, "gatehouse/"+name)
	}
}
