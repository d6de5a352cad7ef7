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

// deletableThrough lowers a cursor to the last row that the OTLP export has sent, if there is one.
func (s *Store) deletableThrough(ctx context.Context, cursor string) (string, error) {
	sent, err := s.EventsSentThrough(ctx)
	if errors.Is(err, ErrNotFound) {
		return cursor, nil
	}
	return min(cursor, sent), err
}
