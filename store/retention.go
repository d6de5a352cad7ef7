package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"
)

// retentionSlack lets rows gather, as each deletion adds a row of its own.
const retentionSlack = time.Hour

// ExpireEvents deletes the audit rows that are older than keep, and
// records that. A keep of 0 keeps every row. It fails while the oldest row waits to be
// sent as an OTLP log, as the log then outgrows its retention.
//
// With any keep, it finishes what earlier deletions have left: records that had no
// room, free pages, and the reserve. So it should run every minute or so.
func (s *Store) ExpireEvents(ctx context.Context, keep time.Duration) error {
	expired := s.expireEvents(ctx, keep)
	if s.dialect == SQLite {
		return errors.Join(expired, s.shrinkSQLite(ctx, false))
	}
	if err := s.writeOwed(ctx); err != nil {
		return errors.Join(expired, fmt.Errorf("write the records of a deletion: %w", err))
	}
	return errors.Join(expired, s.keepPostgresReserve(ctx))
}

func (s *Store) expireEvents(ctx context.Context, keep time.Duration) error {
	if keep <= 0 {
		return nil
	}
	cutoff := s.Now().Add(-keep)
	var oldest string
	err := s.QueryRow(ctx, `SELECT id FROM audit ORDER BY seq LIMIT 1`).Scan(&oldest)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil || oldest > cursorAt(cutoff.Add(-retentionSlack)) {
		return err
	}
	cursor, err := s.deletableThrough(ctx, cursorAt(cutoff))
	if err != nil {
		return err
	} else if oldest > cursor {
		return errUnsent
	}
	_, err = s.DeleteEventsOnRecord(ctx, cursor, NewEvent(Security, "", map[string]string{
		"action": "audit_deleted", "by": "(retention)", "through": cursor, "older_than": cutoff.UTC().Format(time.RFC3339),
	}))
	if err != nil {
		return fmt.Errorf("apply the audit retention: %w", err)
	}
	return nil
}

// cursorAt is above the id of every row written before t, and below the others.
func cursorAt(t time.Time) string {
	return ulid.MustNew(uint64(max(t.UnixMilli(), 0)), nil).String()
}
