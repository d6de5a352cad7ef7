package store

import (
	"context"
	"errors"
)

var errUnsent = errors.New("the audit retention waits for rows that were not sent as OTLP logs: " +
	"check the collector, or end the export with `gatehouse audit cursor --drop`")

// EventsSentThrough returns the id of the last row that the OTLP export has sent, or "0".
// No later row is deleted. It returns ErrNotFound if the store has no export cursor.
func (s *Store) EventsSentThrough(ctx context.Context) (id string, err error) {
	err = s.QueryRow(ctx, `SELECT sent_through FROM audit_cursor`).Scan(&id)
	return id, err
}

// DropExportCursor lets rows be deleted that were never sent as OTLP logs, and logs who
// did that. It works on a full disk. It returns ErrNotFound if there is no cursor.
func (s *Store) DropExportCursor(ctx context.Context, by string) error {
	return s.mend(ctx, func(tx *Tx, r *records) error {
		var last string
		if err := tx.QueryRow(ctx, `DELETE FROM audit_cursor RETURNING sent_through`).Scan(&last); err != nil {
			return err
		}
		r.audit(NewEvent(Security, "", map[string]string{"action": "audit_cursor_dropped", "by": by, "through": last}))
		return nil
	})
}

// deletableThrough lowers a cursor to the last row that the OTLP export has sent, if there is one.
func (s *Store) deletableThrough(ctx context.Context, cursor string) (string, error) {
	sent, err := s.EventsSentThrough(ctx)
	if errors.Is(err, ErrNotFound) {
		return cursor, nil
	}
	return min(cursor, sent), err
}
