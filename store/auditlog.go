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

// DeleteEvents removes the oldest rows, up to and including cursor, and moves
// the chain's base so that the rest still verifies. It works in short steps,
// as calls wait for the same lock.
func (s *Store) DeleteEvents(ctx context.Context, cursor string) (total int64, err error) {
	// The rows that this deletion adds are not its to delete.
	_, head, err := s.chainEnds(ctx)
	for err == nil {
		var deleted int64
		if deleted, err = s.deleteOldest(ctx, cursor, head.Seq); deleted == 0 {
			break
		}
		total += deleted
	}
	return total, err
}

// deleteOldest checks what it deletes. A break in the chain there is recorded
// in a new row, or the deletion would destroy the only sign of it.
func (s *Store) deleteOldest(ctx context.Context, cursor string, last int64) (int64, error) {
	previous, _, err := s.chainEnds(ctx)
	if err != nil {
		return 0, err
	}
	page, err := s.eventPage(ctx, `WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT 1000`, previous.Seq, last)
	if end := slices.IndexFunc(page, func(e *Event) bool { return e.ID > cursor }); end >= 0 {
		page = page[:end]
	}
	if err != nil || len(page) == 0 {
		return 0, err
	}
	_, broken := s.newEventHasher().follow(previous.event(), page)

	newest := page[len(page)-1]
	base := link{Seq: newest.seq}
	base.ID, _ = ulid.Parse(newest.ID) // the id only words a report, so an edited one may stay zero
	copy(base.Hash[:], newest.Hash)
	var deleted int64
	err = s.Write(ctx, func(tx *Tx) (err error) {
		if _, err := tx.Generation(ctx); err != nil {
			return err
		}
		// Nothing is left here if another collector was faster.
		if deleted, err = tx.Exec(ctx, `DELETE FROM audit WHERE seq > $1 AND seq <= $2`, previous.Seq, base.Seq); err != nil || deleted == 0 {
			return err
		}
		if broken != nil {
			tx.Audit(NewEvent(Security, "", map[string]string{"action": "broken_chain_deleted", "problem": broken.Problem}))
		}
		_, err = tx.Exec(ctx, `UPDATE chain SET base = $1`, s.encodeLink(base, baseMark))
		return err
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}
