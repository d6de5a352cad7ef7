package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// txTimeout bounds a transaction whose context has no deadline of its own.
const txTimeout = 10 * time.Second

// A Tx is a write transaction. On SQLite it holds the one writer, which every
// tool call needs, so it must be short and wait for nothing else.
type Tx struct {
	store      *Store
	tx         *sql.Tx
	deadline   time.Time
	events     []*Event
	tallies    []Tally
	invalidate bool
	chain      *chainState // set once the chain is locked
}

// Write runs fn in a transaction, and commits it if fn returns nil. If the
// transaction has audit rows, an error other than ErrUncertain means that it was
// not committed.
func (s *Store) Write(ctx context.Context, fn func(*Tx) error) error {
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
	sqlTx, err := pastEndedConnections(func() (*sql.Tx, error) { return s.writer.BeginTx(bounded, nil) })
	if err != nil {
		return classify(err)
	}
	defer func() { _ = sqlTx.Rollback() }() // does nothing after Commit

	tx := &Tx{store: s, tx: sqlTx, deadline: deadline}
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

// commit calls detach once the audit rows are written. That reports false if the caller has left.
func (t *Tx) commit(ctx context.Context, detach func() bool) error {
	if err := t.extendChain(ctx); err != nil {
		return err
	}
	if !detach() {
		return classify(ctx.Err())
	}
	if err := t.tx.Commit(); err != nil {
		return t.afterFailedCommit(context.WithoutCancel(ctx), err)
	}
	if t.chain != nil {
		t.store.lastChain.Store(t.chain)
	}
	return nil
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

// Invalidate moves the generation when the transaction commits. A change that
// takes a right away, ends a session or alters the tools must call it: no call
// that was authorized before the change can then be recorded, or run.
func (t *Tx) Invalidate() { t.invalidate = true }

// Dialect names the engine.
func (t *Tx) Dialect() Dialect { return t.store.dialect }

// Exec runs a statement and returns the number of rows that it changed.
func (t *Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	ctx, cancel := t.bound(ctx)
	defer cancel()
	result, err := t.tx.ExecContext(ctx, t.store.dialect.bind(query), args...)
	if err != nil {
		return 0, classify(err)
	}
	affected, err := result.RowsAffected()
	return affected, classify(err)
}

// QueryRow implements Reader.
func (t *Tx) QueryRow(ctx context.Context, query string, args ...any) Row {
	return rowFunc(func(dest ...any) error {
		ctx, cancel := t.bound(ctx)
		defer cancel()
		return classify(t.tx.QueryRowContext(ctx, t.store.dialect.bind(query), t.store.dialect.arguments(query, args)...).Scan(dest...))
	})
}

// Query implements Reader.
func (t *Tx) Query(ctx context.Context, query string, args []any, each func(Row) error) error {
	ctx, cancel := t.bound(ctx)
	defer cancel()
	rows, err := t.tx.QueryContext(ctx, t.store.dialect.bind(query), t.store.dialect.arguments(query, args)...)
	if err != nil {
		return classify(err)
	}
	return drain(rows, each)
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
	if t.store.dialect == SQLite {
		return nil
	}
	_, err := t.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, "gatehouse/"+name)
	return err
}
