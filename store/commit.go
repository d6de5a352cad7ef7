package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// inquiryTime bounds the search for what became of a COMMIT.
	inquiryTime  = 5 * time.Second
	inquiryPause = 100 * time.Millisecond
)

// afterFailedCommit returns nil if the transaction was committed all the same.
// Only the answer of a server can get lost, so SQLite is taken at its word. A
// transaction without audit rows is housekeeping, which may be done twice.
func (t *Tx) afterFailedCommit(ctx context.Context, failure error) error {
	if t.Dialect() == SQLite || len(t.events) == 0 || rolledBack(failure) {
		return classify(failure)
	}
	ctx, cancel := context.WithTimeout(ctx, inquiryTime)
	defer cancel()
	for {
		committed, err := t.store.hasEvent(ctx, t.events[len(t.events)-1])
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

// hasEvent first waits for the chain's lock. The transaction that wrote the event
// holds that until it ends, so a COMMIT that is still on its way can't follow a no.
func (s *Store) hasEvent(ctx context.Context, e *Event) (found bool, err error) {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return false, err
	}
	defer func() { _ = tx.Rollback() }() // it wrote nothing
	if _, err := tx.ExecContext(ctx, `SELECT FROM chain FOR UPDATE`); err != nil {
		return false, err
	}
	err = tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM audit WHERE seq = $1 AND hash = $2)`, e.seq, e.Hash).Scan(&found)
	return found, err
}
