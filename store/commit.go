package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// inquiryTime bounds the search for what became of a COMMIT.
	inquiryTime  = 5 * time.Second
	inquiryPause = 100 * time.Millisecond

	takeFence = `SELECT (SELECT head FROM chain) FROM pg_advisory_xact_lock($1)`
)

// commit calls detach before its last step. That reports false if the caller has left.
// On Postgres, the audit rows and the COMMIT are one round trip, so the chain is not
// locked while anything crosses the network.
func (t *Tx) commit(ctx context.Context, detach func() bool) error {
	if err := t.extendChain(ctx); err != nil {
		return err
	}
	if !detach() {
		return classify(ctx.Err())
	}
	ctx = context.WithoutCancel(ctx)
	if err := t.sendCommit(ctx); err != nil {
		if err = t.afterFailedCommit(ctx, err); err != nil {
			return err
		}
	}
	if t.appended != nil {
		t.appended.identify()
		t.store.sealSoon()
	} else if t.chain != nil {
		t.store.lastChain.Store(t.chain)
	}
	return nil
}

func (t *Tx) sendCommit(ctx context.Context) error {
	ctx, cancel := t.bound(ctx)
	defer cancel()
	if t.Dialect() == Postgres {
		t.pipeline.add(commitStatement)
	}
	if err := t.sendQueued(ctx); err != nil {
		return err
	}
	if err := t.tx.Commit(); t.Dialect() == SQLite {
		return err
	}
	return nil // Postgres has committed, even if the deadline has passed since
}

// raiseFence lets an inquiry wait for the transaction's end. The head comes back with it.
func (t *Tx) raiseFence() {
	if t.Dialect() == Postgres {
		t.fence = rand.Int64()
		t.pipeline.queued = append(t.pipeline.queued, statement{query: takeFence, args: []any{t.fence}, dest: []any{&t.headAtStart}})
	}
}

// afterFailedCommit returns nil if the transaction was committed all the same.
// Only the answer of a server can get lost, so SQLite is taken at its word. A
// transaction without audit rows is housekeeping, which may be done twice.
func (t *Tx) afterFailedCommit(ctx context.Context, failure error) error {
	if t.pipeline.failedQuery == appendPostgres && rolledBack(failure) {
		return appendError(failure)
	} else if t.fence == 0 || len(t.events) == 0 || rolledBack(failure) {
		return classify(failure)
	}
	ctx, cancel := context.WithTimeout(ctx, inquiryTime)
	defer cancel()
	for {
		committed, err := t.wasCommitted(ctx)
		if err == nil && committed {
			return nil
		} else if err == nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, failure)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrUncertain, failure)
		case <-time.After(inquiryPause):
		}
	}
}

// rolledBack is true if the server said so. A FATAL may come after the commit.
func rolledBack(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.SeverityUnlocalized == "ERROR" || errors.Is(err, pgx.ErrTxCommitRollback)
}

// wasCommitted looks for the transaction's last audit row. It first waits at the
// fence, so a COMMIT that is still on its way can't follow a no.
func (t *Tx) wasCommitted(ctx context.Context) (found bool, err error) {
	err = t.store.transact(asGateway(ctx), func(inquiry *Tx) error {
		inquiry.Queue(takeFence, t.fence)
		if t.appended != nil {
			return t.appended.find(ctx, inquiry)
		}
		e := t.events[len(t.events)-1]
		return inquiry.QueryRow(ctx, `SELECT 1 FROM audit WHERE seq = $1 AND hash = $2`, e.seq, e.Hash).Scan(new(int))
	})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
