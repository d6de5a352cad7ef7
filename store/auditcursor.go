package store

import (
	"context"
	"errors"
)

var errUnsent = errors.New("the audit retention waits for rows that were not sent as OTLP logs: " +
	"check the collector, or end the export with `gatehouse audit cursor --drop`")

// deletableThrough lowers a cursor to the last row that the OTLP export has sent, if there is one.
func (s *Store) deletableThrough(ctx context.Context, cursor string) (string, error) {
	var sent string
	err := s.QueryRow(ctx, `SELECT sent_through FROM audit_cursor`).Scan(&sent)
	if errors.Is(err, ErrNotFound) {
		return cursor, nil
	}
	return min(cursor, sent), err
}
