package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	vacuumTime = time.Minute

	// The audit table is rewritten if it takes at least rewriteBytes, and a deletion
	// has taken most of its rows and left at most rewriteRows.
	rewriteBytes = 4 << 20
	rewriteRows  = 50_000
)

// reserveRows take about 1 MiB.
const reserveRows = 30_000

// keepPostgresReserve holds the room that VACUUM needs for its maps, and a record for its
// row. Only a DROP frees room without taking any first. As a view, it is in no backup.
func (s *Store) keepPostgresReserve(ctx context.Context) error {
	var exists bool
	if err := s.QueryRow(ctx, `SELECT to_regclass('disk_reserve') IS NOT NULL`).Scan(&exists); err != nil || exists {
		return err
	}
	return s.Write(ctx, func(tx *Tx) error {
		if err := tx.Lock(ctx, "disk reserve"); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, fmt.Sprintf(`CREATE MATERIALIZED VIEW IF NOT EXISTS disk_reserve AS SELECT generate_series(1, %d) AS filler`, reserveRows))
		return err
	})
}

// afterPostgresDeletion makes the room of deleted rows usable, and writes what is owed.
func (s *Store) afterPostgresDeletion(ctx context.Context, deleted int64) error {
	owes, err := s.owes(ctx)
	if err != nil || !owes && deleted == 0 {
		return err
	}
	if !owes {
		if err := s.shrinkPostgres(ctx, deleted); !isFull(err) {
			return err
		}
	}
	_, err = s.Exec(ctx, `DROP MATERIALIZED VIEW IF EXISTS disk_reserve`)
	// An index uses its pages again only after a second VACUUM, with a commit between the two.
	return errors.Join(err, s.vacuum(ctx), s.writeOwed(ctx), s.shrinkPostgres(ctx, deleted))
}

func (s *Store) vacuum(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, vacuumTime)
	defer cancel()
	_, err := s.writer.ExecContext(ctx, `VACUUM (SKIP_LOCKED) audit`)
	return classify(err)
}

// shrinkPostgres lets new rows use the room of deleted ones at once, without waiting for
// autovacuum. While rows remain, only a rewrite gives room back: the oldest are at the file's start.
func (s *Store) shrinkPostgres(ctx context.Context, deleted int64) error {
	if err := s.vacuum(ctx); err != nil {
		return err
	}
	var left, size int64
	err := s.QueryRow(ctx, `SELECT COALESCE(max(seq) - min(seq) + 1, 0), pg_total_relation_size('audit') FROM audit`).Scan(&left, &size)
	if err != nil || size < rewriteBytes || left > min(deleted, rewriteRows) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, txTimeout)
	defer cancel()
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return classify(err)
	}
	// Calls wait for a rewrite, and behind its wait for the lock. One that is cut short changes nothing.
	if _, err = conn.ExecContext(ctx, `SET lock_timeout = '200ms'; SET statement_timeout = '1s'`); err == nil {
		_, err = conn.ExecContext(ctx, `VACUUM FULL audit`)
	}
	reset, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
	defer cancel()
	_, notReset := conn.ExecContext(reset, `RESET lock_timeout; RESET statement_timeout`)
	return classify(errors.Join(err, notReset, conn.Close()))
}
