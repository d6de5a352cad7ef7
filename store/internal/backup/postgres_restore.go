package backup

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Restore replaces every table in one transaction.
func (p Postgres) Restore(ctx context.Context, a *Archive, r Replacement) error {
	return p.withCopyTx(ctx, nil, func(c copyTx) error {
		if err := c.requireAlone(ctx, p.SetUpLock); err != nil {
			return err
		}
		old, err := c.inspect(ctx, r)
		if err != nil {
			return err
		} else if old.HoldsData && !r.Force {
			return errHoldsData
		}
		tables, err := queryTexts(ctx, c, tableNames)
		if err != nil {
			return err
		}
		if len(tables) > 0 {
			// Without CASCADE, so that nobody's view is lost.
			if err := c.run(ctx, `DROP TABLE `+strings.Join(tables, ", ")); err != nil {
				return fmt.Errorf("drop the store's tables; first drop any view that reads them: %w", err)
			}
		}
		if err := c.run(ctx, a.Before...); err != nil {
			return err
		}
		for _, table := range a.Tables {
			part, err := a.parts.NextPart()
			if err != nil {
				return err
			}
			err = c.raw(func(pg *pgconn.PgConn) (pgconn.CommandTag, error) {
				return pg.CopyFrom(ctx, part, `COPY `+table+` FROM STDIN`)
			})
			if err != nil {
				return fmt.Errorf("table %s: %w", table, err)
			}
		}
		if err := c.run(ctx, a.After...); err != nil {
			return err
		}
		return r.Commit(ctx, c.Tx, old)
	})
}

// inspect takes a store that lacks a table for one that holds data.
func (c copyTx) inspect(ctx context.Context, r Replacement) (OldStore, error) {
	if err := c.run(ctx, `SAVEPOINT inspect`); err != nil {
		return OldStore{}, err
	}
	if old, err := r.Inspect(ctx, c.Tx); err == nil {
		return old, nil
	}
	return OldStore{HoldsData: true}, c.run(ctx, `ROLLBACK TO inspect`)
}

// requireAlone waits a moment, as a connection is listed briefly after its
// process has ended. Those that hold or await the set-up lock don't count.
func (c copyTx) requireAlone(ctx context.Context, setUpLock int64) error {
	for range 20 {
		others, err := queryTexts(ctx, c, `SELECT pid::text FROM pg_stat_activity a
			WHERE datname = current_database() AND application_name = current_setting('application_name') AND pid <> pg_backend_pid()
			AND NOT EXISTS (SELECT FROM pg_locks WHERE pid = a.pid AND locktype = 'advisory'
				AND (classid::bigint << 32 | objid::bigint) = $1)`, setUpLock)
		if err != nil || len(others) == 0 {
			return err
		}
		time.Sleep(50 * time.Millisecond)
		if err := c.run(ctx, `SELECT pg_stat_clear_snapshot()`); err != nil {
			return err
		}
	}
	return errInUse
}
