package auditexport

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// start is the cursor before the oldest row.
const start = "0"

// ErrNoCursor is a store whose audit log is not being sent.
var ErrNoCursor = errors.New("the audit log has no export cursor: no server has sent it as OTLP logs")

// A Position says how far the log has been sent.
type Position struct {
	// SentThrough is the id of the last row that the collector took, or "0".
	SentThrough string `json:"sent_through"`

	// Waiting counts the rows after it, and OldestWaiting is the first one's time.
	Waiting       int64     `json:"rows_waiting"`
	OldestWaiting time.Time `json:"oldest_waiting,omitzero"`
}

// PositionOf returns ErrNoCursor if there is none.
func PositionOf(ctx context.Context, s *store.Store) (p Position, err error) {
	if p.SentThrough, err = s.EventsSentThrough(ctx); errors.Is(err, store.ErrNotFound) {
		return p, ErrNoCursor
	} else if err != nil {
		return p, err
	}
	var oldest int64
	err = s.QueryRow(ctx, `SELECT (SELECT max(seq) FROM audit) - seq + 1, ts FROM audit WHERE id > $1 ORDER BY id LIMIT 1`,
		p.SentThrough).Scan(&p.Waiting, &oldest)
	if errors.Is(err, store.ErrNotFound) {
		return p, nil
	}
	p.OldestWaiting = time.UnixMilli(oldest).UTC()
	return p, err
}

// MoveCursor has the export go on after the row with this id, and logs that. The
// cursor never passes the newest row, or rows yet to be written would be skipped.
func MoveCursor(ctx context.Context, s *store.Store, id, by string) error {
	return s.Write(ctx, func(tx *store.Tx) error {
		var newest string
		if err := tx.QueryRow(ctx, `SELECT COALESCE(max(id), '0') FROM audit`).Scan(&newest); err != nil {
			return err
		}
		id = min(id, newest)
		tx.Audit(store.NewEvent(store.Security, "", map[string]string{"action": "audit_cursor_moved", "by": by, "through": id}))
		// Any lease ends, so that a request under way can't move the cursor on.
		_, err := tx.Exec(ctx, `INSERT INTO audit_cursor (id, sent_through, sender, lease_until) VALUES (1, $1, '', 0)
			ON CONFLICT (id) DO UPDATE SET sent_through = excluded.sent_through, sender = '', lease_until = 0`, id)
		return err
	})
}

// ensureCursor makes a cursor if there is none, and logs that: from then on the log
// leaves the store, and rows are kept from deletion.
func ensureCursor(ctx context.Context, s *store.Store) error {
	if _, err := s.EventsSentThrough(ctx); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return s.Write(ctx, func(tx *store.Tx) error {
		made, err := tx.Exec(ctx, `INSERT INTO audit_cursor (id, sent_through, sender, lease_until) VALUES (1, $1, '', 0) ON CONFLICT (id) DO NOTHING`, start)
		if made > 0 {
			tx.Audit(store.NewEvent(store.Security, "", map[string]string{"action": "audit_cursor_created", "by": "(serve)", "through": start}))
		}
		return err
	})
}

// DropCursor lets rows be deleted that were never sent, and logs that.
func DropCursor(ctx context.Context, s *store.Store, by string) error {
	err := s.DropExportCursor(ctx, by)
	if errors.Is(err, store.ErrNotFound) {
		return ErrNoCursor
	}
	return err
}
