package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// intoPostgres replaces every table in one transaction. The set-up lock keeps
// processes from starting meanwhile.
func (r *restoration) intoPostgres(ctx context.Context) error {
	return r.store.withCopier(ctx, nil, func(c copier) error {
		if err := c.requireAlone(ctx); err != nil {
			return err
		}
		old, err := r.inspectPostgres(ctx, c)
		if err != nil {
			return err
		} else if old.holdsData && !r.Force {
			return errHoldsData
		}
		tables, err := c.texts(ctx, tableNames)
		if err != nil {
			return err
		}
		if len(tables) > 0 {
			// Without CASCADE, so that nobody's view is lost.
			if err := c.run(ctx, `DROP TABLE `+strings.Join(tables, ", ")); err != nil {
				return fmt.Errorf("drop the store's tables; first drop any view that reads them: %w", err)
			}
		}
		if err := c.run(ctx, r.Before...); err != nil {
			return err
		}
		for _, table := range r.Tables {
			part, err := r.parts.NextPart()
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
		if err := c.run(ctx, r.After...); err != nil {
			return err
		}
		return r.commit(ctx, c.Tx, old)
	})
}

// inspectPostgres takes a store that lacks a table for one that holds data.
func (r *restoration) inspectPostgres(ctx context.Context, c copier) (replaced, error) {
	if err := c.run(ctx, `SAVEPOINT inspect`); err != nil {
		return replaced{}, err
	}
	if old, err := r.inspect(ctx, c.Tx); err == nil {
		return old, nil
	}
	return replaced{holdsData: true}, c.run(ctx, `ROLLBACK TO inspect`)
}

// requireAlone waits a moment, as a connection is listed briefly after its
// process has ended. Those that hold or await the set-up lock don't count.
func (c copier) requireAlone(ctx context.Context) error {
	for range 20 {
		others, err := c.texts(ctx, `SELECT pid::text FROM pg_stat_activity a
			WHERE datname = current_database() AND application_name = current_setting('application_name') AND pid <> pg_backend_pid()
			AND NOT EXISTS (SELECT FROM pg_locks WHERE pid = a.pid AND locktype = 'advisory'
				AND (classid::bigint << 32 | objid::bigint) = `+fmt.Sprint(setUpLock)+`)`)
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
