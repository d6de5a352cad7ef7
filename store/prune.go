package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// stepRows is the most that one transaction deletes, as calls wait for the same lock.
const stepRows = 1000

var errBaseMoved = errors.New("another deletion came first")

// DeleteEvents removes the oldest rows, up to and including cursor, and moves
// the chain's base so that the rest still verifies. It keeps the rows that wait to be
// sent as OTLP logs. It works on a full disk, and gives back what room it can.
func (s *Store) DeleteEvents(ctx context.Context, cursor string) (total int64, err error) {
	return s.DeleteEventsOnRecord(ctx, cursor, nil)
}

// DeleteEventsOnRecord is DeleteEvents, and logs the Type, User, Tool and Payload of
// record if it deletes a row. No row goes before the record is safe.
func (s *Store) DeleteEventsOnRecord(ctx context.Context, cursor string, record *Event) (total int64, err error) {
	if cursor, err = s.deletableThrough(ctx, cursor); err != nil {
		return 0, err
	}
	total, err = s.deleteInSteps(ctx, cursor, record)
	// The rows are gone, whatever becomes of their room. ExpireEvents tries again, and reports.
	if s.dialect == SQLite {
		_ = s.shrinkSQLite(ctx, true)
	} else {
		_ = s.afterPostgresDeletion(ctx, total)
	}
	return total, err
}

// A deletionStep takes up to rows rows after base, but none past cursor or the seq last.
type deletionStep struct {
	base   link
	cursor string
	last   int64
	rows   int
	record *Event
}

func (s *Store) deleteInSteps(ctx context.Context, cursor string, record *Event) (total int64, err error) {
	// Only sealed rows can go. A seal needs room, so the rows that it misses stay.
	_ = s.SealEvents(ctx)
	// The rows that this deletion adds are not its to delete.
	base, head, err := s.chainEnds(ctx)
	step := deletionStep{base: base, cursor: cursor, last: head.Seq, rows: stepRows, record: record}
	for err == nil {
		var deleted int64
		switch deleted, err = s.deleteStep(ctx, step); {
		case deleted > 0:
			total += deleted
			step.record, step.rows = nil, min(2*step.rows, stepRows)
			_ = s.shrinkMidway(ctx) // the next step may fit all the same
		case isFull(err) && step.rows > 1 && s.dialect == SQLite:
			step.rows = max(step.rows/4, 1)
		case !errors.Is(err, errBaseMoved):
			return total, err
		}
		step.base, _, err = s.chainEnds(ctx)
	}
	return total, err
}

// deleteStep checks what it deletes. A break in the chain there is recorded
// in a new row, or the deletion would destroy the only sign of it.
func (s *Store) deleteStep(ctx context.Context, step deletionStep) (int64, error) {
	previous := step.base
	page, err := s.eventPage(ctx, `WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT $3`, previous.Seq, step.last, step.rows)
	if end := slices.IndexFunc(page, func(e *Event) bool { return e.ID > step.cursor }); end >= 0 {
		page = page[:end]
	}
	if err != nil || len(page) == 0 {
		return 0, err
	}
	_, broken := s.newEventHasher().follow(previous.event(), page)

	base := linkOf(page[len(page)-1])
	var deleted int64
	err = s.mend(ctx, func(tx *Tx, r *records) (err error) {
		if _, err := tx.Generation(ctx); err != nil {
			return err
		}
		// Rows that another deletion took meanwhile would look like a break.
		moved, err := tx.Exec(ctx, `UPDATE chain SET base = $1 WHERE base = $2`, s.encodeLink(base, baseLabel), s.encodeLink(previous, baseLabel))
		if err != nil || moved == 0 {
			return cmp.Or(err, errBaseMoved)
		}
		if step.record != nil {
			r.audit(step.record)
		}
		if broken != nil {
			r.audit(NewEvent(Security, "", map[string]string{"action": "broken_chain_deleted", "problem": broken.Problem}))
		}
		r.Callers = append(r.Callers, callers(page)...)
		deleted, err = tx.Exec(ctx, `DELETE FROM audit WHERE seq > $1 AND seq <= $2`, previous.Seq, base.Seq)
		return err
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}

// callers lists the people whose agents made the calls among these rows.
func callers(rows []*Event) (users []string) {
	for _, e := range rows {
		if e.Type == Decided && e.Credential != "" {
			users = append(users, e.User)
		}
	}
	slices.Sort(users)
	return slices.Compact(users)
}
