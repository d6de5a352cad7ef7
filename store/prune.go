package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

var errBaseMoved = errors.New("another deletion came first")

// DeleteEvents removes the oldest rows, up to and including cursor, and moves
// the chain's base so that the rest still verifies. It works in short steps,
// as calls wait for the same lock. It keeps the rows that wait to be sent as OTLP logs.
func (s *Store) DeleteEvents(ctx context.Context, cursor string) (total int64, err error) {
	if cursor, err = s.deletableThrough(ctx, cursor); err != nil {
		return 0, err
	}
	// The rows that this deletion adds are not its to delete.
	base, head, err := s.chainEnds(ctx)
	for err == nil {
		var deleted int64
		deleted, err = s.deleteAfter(ctx, base, cursor, head.Seq)
		if deleted == 0 && !errors.Is(err, errBaseMoved) {
			break
		}
		total += deleted
		base, _, err = s.chainEnds(ctx)
	}
	return total, err
}

// deleteAfter checks what it deletes. A break in the chain there is recorded
// in a new row, or the deletion would destroy the only sign of it.
func (s *Store) deleteAfter(ctx context.Context, previous link, cursor string, last int64) (int64, error) {
	page, err := s.eventPage(ctx, `WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT 1000`, previous.Seq, last)
	if end := slices.IndexFunc(page, func(e *Event) bool { return e.ID > cursor }); end >= 0 {
		page = page[:end]
	}
	if err != nil || len(page) == 0 {
		return 0, err
	}
	_, broken := s.newEventHasher().follow(previous.event(), page)

	base := linkOf(page[len(page)-1])
	var deleted int64
	err = s.Write(ctx, func(tx *Tx) (err error) {
		if _, err := tx.Generation(ctx); err != nil {
			return err
		}
		// Rows that another deletion took meanwhile would look like a break.
		moved, err := tx.Exec(ctx, `UPDATE chain SET base = $1 WHERE base = $2`, s.encodeLink(base, baseLabel), s.encodeLink(previous, baseLabel))
		if err != nil || moved == 0 {
			return cmp.Or(err, errBaseMoved)
		}
		if broken != nil {
			tx.Audit(NewEvent(Security, "", map[string]string{"action": "broken_chain_deleted", "problem": broken.Problem}))
		}
		// That a person's agent has made its first call stays true without the rows.
		_, err = tx.Exec(ctx, `INSERT INTO deleted_callers (user_name) SELECT DISTINCT user_name FROM audit
			WHERE seq > $1 AND seq <= $2 AND event_type = 'DECIDED' AND mcp_token_id <> '' ON CONFLICT DO NOTHING`, previous.Seq, base.Seq)
		if err != nil {
			return err
		}
		deleted, err = tx.Exec(ctx, `DELETE FROM audit WHERE seq > $1 AND seq <= $2`, previous.Seq, base.Seq)
		return err
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}
