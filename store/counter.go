package store

import (
	"context"
	"time"
)

// Count adds n to a counter that every replica shares. A counter starts at
// zero with its first use, and again once its window has passed. Count returns
// the new value and the window's end.
func (s *Store) Count(ctx context.Context, name string, n int64, window time.Duration) (used int64, ends time.Time, err error) {
	now := s.Now()
	var endsAt int64
	err = s.Write(ctx, func(tx *Tx) error {
		return tx.QueryRow(ctx, `INSERT INTO counters (name, used, ends_at) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET
				used    = excluded.used + CASE WHEN counters.ends_at > $4 THEN counters.used ELSE 0 END,
				ends_at = CASE WHEN counters.ends_at > $4 THEN counters.ends_at ELSE excluded.ends_at END
			RETURNING used, ends_at`, name, n, now.Add(window).UnixMilli(), now.UnixMilli()).Scan(&used, &endsAt)
	})
	return used, time.UnixMilli(endsAt), err
}

// SweepCounters drops the counters whose window has passed.
func (s *Store) SweepCounters(ctx context.Context) error {
	_, err := s.Exec(ctx, `DELETE FROM counters WHERE name IN (
		SELECT name FROM counters WHERE ends_at <= $1`+s.dialect.SkipLocked()+`)`, s.Now().UnixMilli())
	return err
}
