package store

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"
)

// pageBytes ends a page early, as a statement's text alone may be 1 MiB.
const pageBytes = 8 << 20

var errPageFull = errors.New("page full")

var cursorForm = regexp.MustCompile(`^(0|[0-9A-HJKMNP-TV-Z]{26})$`)

// ParseCursor checks a place in the log. Most other text would compare above
// every id, and so hide or delete the whole log.
func ParseCursor(text string) (string, error) {
	if text = strings.ToUpper(text); !cursorForm.MatchString(text) {
		return "", errors.New("the cursor must be the id of an audit row, or 0 for the start")
	}
	return text, nil
}

// EventsSince returns rows whose id is above cursor, oldest first: up to limit
// of them, or fewer if they are large. Only an empty page is the end.
func (s *Store) EventsSince(ctx context.Context, cursor string, limit int) ([]*Event, error) {
	return s.eventPage(ctx, `WHERE id > $1 ORDER BY id LIMIT $2`, cursor, limit)
}

// LastEvents returns the newest rows, oldest first.
func (s *Store) LastEvents(ctx context.Context, limit int) ([]*Event, error) {
	events, err := Collect(ctx, s, scanEvent, `SELECT `+eventColumns+` FROM audit ORDER BY seq DESC LIMIT $1`, limit)
	slices.Reverse(events)
	return events, err
}

func (s *Store) eventPage(ctx context.Context, clauses string, args ...any) ([]*Event, error) {
	events, size := []*Event{}, 0
	err := s.Query(ctx, `SELECT `+eventColumns+` FROM audit `+clauses, args, func(row Row) error {
		e, err := scanEvent(row)
		if err != nil {
			return err
		}
		events = append(events, e)
		if size += len(e.Payload); size > pageBytes {
			return errPageFull
		}
		return nil
	})
	if err != nil && !errors.Is(err, errPageFull) {
		return nil, err
	}
	return events, nil
}

// DeleteEvents removes the rows whose id is at most cursor, and moves the
// chain's base so that the rest still verifies. It works in short steps, as
// calls wait for the same lock.
func (s *Store) DeleteEvents(ctx context.Context, cursor string) (int64, error) {
	var last int64
	err := s.QueryRow(ctx, `SELECT seq FROM audit WHERE id <= $1 ORDER BY id DESC LIMIT 1`, cursor).Scan(&last)
	var total int64
	for err == nil {
		var deleted int64
		if deleted, err = s.deleteOldest(ctx, last); err == nil {
			total += deleted
		}
	}
	if errors.Is(err, ErrNotFound) {
		return total, nil
	}
	return total, err
}

func (s *Store) deleteOldest(ctx context.Context, last int64) (deleted int64, err error) {
	const step = 2000
	err = s.Write(ctx, func(tx *Tx) error {
		if _, err := tx.Generation(ctx); err != nil {
			return err
		}
		e, err := scanEvent(tx.QueryRow(ctx, `SELECT `+eventColumns+` FROM audit
			WHERE seq <= $1 AND seq < (SELECT min(seq) FROM audit) + $2 ORDER BY seq DESC LIMIT 1`, last, step))
		if err != nil {
			return err
		}
		base := link{Seq: e.seq}
		base.ID, _ = ulid.Parse(e.ID) // the id only words a report, so an edited one may stay zero
		copy(base.Hash[:], e.Hash)
		if deleted, err = tx.Exec(ctx, `DELETE FROM audit WHERE seq <= $1`, e.seq); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `UPDATE chain SET base = $1`, s.encodeLink(base, baseMark))
		return err
	})
	return deleted, err
}
