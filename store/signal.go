package store

import (
	"context"
	"time"
)

// A signal is kept as a counter, whose window ends this long after it was sent.
const (
	signalPrefix   = "signal/"
	signalLifetime = time.Minute
)

// Signal leaves a short-lived note for the other replicas.
func (s *Store) Signal(ctx context.Context, name string) error {
	_, err := s.Exec(ctx, `INSERT INTO counters (name, used, ends_at) VALUES ($1, 0, $2)
		ON CONFLICT (name) DO UPDATE SET ends_at = excluded.ends_at`, signalPrefix+name, s.Now().Add(signalLifetime).UnixMilli())
	return err
}

// Signals says when each of the names was last sent, by the sender's clock. It
// leaves out those that were not.
func (s *Store) Signals(ctx context.Context, names []string) (map[string]time.Time, error) {
	var args []any
	for _, name := range names {
		args = append(args, signalPrefix+name)
	}
	sent := map[string]time.Time{}
	return sent, s.Query(ctx, `SELECT name, ends_at FROM counters WHERE name IN `+Placeholders(1, len(args)), args, func(row Row) error {
		var name string
		var endsAt int64
		if err := row.Scan(&name, &endsAt); err != nil {
			return err
		}
		sent[name[len(signalPrefix):]] = time.UnixMilli(endsAt).Add(-signalLifetime)
		return nil
	})
}
