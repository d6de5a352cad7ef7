package store

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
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
	return s.readSealed(ctx, func(through int64) ([]*Event, error) {
		return s.eventPage(ctx, `WHERE id > $1 AND seq + 0 <= $2 ORDER BY id LIMIT $3`, cursor, through, limit) // + 0 keeps to the index of ids
	})
}

// LastEvents returns the newest rows, oldest first.
func (s *Store) LastEvents(ctx context.Context, limit int) ([]*Event, error) {
	events, err := s.readSealed(ctx, func(through int64) ([]*Event, error) {
		return Collect(ctx, s, scanEvent, s.selectEvents()+`WHERE seq <= $1 ORDER BY seq DESC LIMIT $2`, through, limit)
	})
	slices.Reverse(events)
	return events, err
}

func (s *Store) eventPage(ctx context.Context, clauses string, args ...any) ([]*Event, error) {
	return s.eventPageIn(ctx, s, clauses, args...)
}

func (s *Store) eventPageIn(ctx context.Context, r Reader, clauses string, args ...any) ([]*Event, error) {
	events, size := []*Event{}, 0
	err := r.Query(ctx, s.selectEvents()+clauses, args, func(row Row) error {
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
