package store

import (
	"context"
	"sync"
	"time"
)

// clockCounter is the row whose end is the latest time that any replica has told.
const clockCounter = "clock"

// Counters count within windows of time, for limits that every replica shares. A counter
// starts at zero with its first use, and again once its window has passed.
//
// They go by a time of their own, which runs with the wall clock but never steps back, and
// catches up with any replica that is ahead. So a clock that is set back neither holds a
// limit shut nor lifts it, and clocks that differ don't end each other's windows.
// It is safe for concurrent use.
type Counters struct {
	store *Store

	// latest is the last time given, and ahead its lead on the wall clock, in milliseconds.
	mu            sync.Mutex
	latest, ahead int64
}

// NewCounters returns a view of the store's counters. Keep it, as it is what notices a step.
func NewCounters(s *Store) *Counters { return &Counters{store: s} }

// Now is the time to compare a window's end with. It is no date.
func (c *Counters) Now() time.Time {
	now, _ := c.catchUp(0)
	return time.UnixMilli(now)
}

// catchUp takes a time that is known to have passed.
func (c *Counters) catchUp(passed int64) (now, ahead int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall := c.store.Now().UnixMilli()
	c.latest = max(c.latest, passed, wall+c.ahead)
	c.ahead = c.latest - wall
	return c.latest, c.ahead
}

// sharedNow is the later of $1 and the clockCounter.
const sharedNow = `(SELECT COALESCE(MAX(ends_at), $1) FROM counters WHERE name = '` + clockCounter + `' AND ends_at > $1)`

// Add is AddIn with a transaction of its own.
func (c *Counters) Add(ctx context.Context, name string, n int64, window time.Duration) (used int64, ends time.Time, err error) {
	err = c.store.Write(ctx, func(tx *Tx) (err error) {
		used, ends, err = c.AddIn(ctx, tx, name, n, window)
		// Where no wall clock has the time, no sweep tells it.
		if now, ahead := c.catchUp(0); err == nil && ahead > time.Minute.Milliseconds() {
			return tellTime(ctx, tx, now)
		}
		return err
	})
	return used, ends, err
}

// AddIn adds n to a counter, and returns its new value and its window's end.
func (c *Counters) AddIn(ctx context.Context, tx *Tx, name string, n int64, window time.Duration) (used int64, ends time.Time, err error) {
	var endsAt, shared int64
	err = tx.QueryRow(ctx, `INSERT INTO counters (name, used, ends_at) VALUES ($2, $3, `+sharedNow+` + $4)
		ON CONFLICT (name) DO UPDATE SET
			used    = excluded.used + CASE WHEN counters.ends_at > excluded.ends_at - $4 THEN counters.used ELSE 0 END,
			ends_at = CASE WHEN counters.ends_at > excluded.ends_at - $4 THEN counters.ends_at ELSE excluded.ends_at END
		RETURNING used, ends_at, `+sharedNow, c.Now().UnixMilli(), name, n, window.Milliseconds()).Scan(&used, &endsAt, &shared)
	c.catchUp(max(shared, endsAt-window.Milliseconds()))
	return used, time.UnixMilli(endsAt), err
}

// Read gives what a counter has in its window, or zero if that has passed.
func (c *Counters) Read(ctx context.Context, r Reader, name string, window time.Duration) (used int64, ends time.Time, err error) {
	var endsAt, shared int64
	err = r.QueryRow(ctx, `SELECT COALESCE(MAX(used), 0), COALESCE(MAX(ends_at), 0), `+sharedNow+` FROM counters WHERE name = $2`,
		c.Now().UnixMilli(), name).Scan(&used, &endsAt, &shared)
	if now, _ := c.catchUp(max(shared, endsAt-window.Milliseconds())); endsAt <= now {
		used = 0
	}
	return used, time.UnixMilli(endsAt), err
}

func tellTime(ctx context.Context, tx *Tx, now int64) error {
	_, err := tx.Exec(ctx, `INSERT INTO counters (name, used, ends_at) VALUES ($1, 0, $2)
		ON CONFLICT (name) DO UPDATE SET ends_at = excluded.ends_at WHERE counters.ends_at < excluded.ends_at`, clockCounter, now)
	return err
}

// Count is Counters.Add for a caller that keeps no Counters, with the window's end by the
// wall clock. It can't notice that the clock was set back.
func (s *Store) Count(ctx context.Context, name string, n int64, window time.Duration) (used int64, ends time.Time, err error) {
	c := NewCounters(s)
	used, ends, err = c.Add(ctx, name, n, window)
	_, ahead := c.catchUp(0)
	return used, time.UnixMilli(ends.UnixMilli() - ahead), err
}

// SweepCounters drops the counters whose window has passed. It tells its time, so that a
// replica that is behind opens no window which the next sweep would end.
func (s *Store) SweepCounters(ctx context.Context) error {
	now := s.Now()
	return s.Write(ctx, func(tx *Tx) error {
		if err := tellTime(ctx, tx, now.UnixMilli()); err != nil {
			return err
		}
		// Signals and other notes end by the wall clock, but never a day from now.
		_, err := tx.Exec(ctx, `DELETE FROM counters WHERE name IN (SELECT name FROM counters
			WHERE name <> $2 AND (ends_at <= $1 OR ends_at BETWEEN $3 AND `+sharedNow+`)`+s.dialect.SkipLocked()+`)`,
			now.UnixMilli(), clockCounter, now.Add(24*time.Hour).UnixMilli())
		return err
	})
}
