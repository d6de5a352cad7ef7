package idempotency

import (
	"context"

	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/store"
)

// MayHold lists those of the records for which Erase may find an answer.
func MayHold(ctx context.Context, tx *store.Tx, ids []string) (held []string, err error) {
	var older bool // than the history, and so of any record
	err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM business_keys WHERE write_id = '' AND length(answer) > 0)`).Scan(&older)
	if err != nil || older {
		return ids, err
	}
	err = history.InBatches(ids, func(among string, args []any) error {
		query := `SELECT DISTINCT record_id FROM business_history h JOIN business_keys k ON k.write_id = h.write_id WHERE ` + among + store.Replan
		return tx.Query(ctx, query, args, func(row store.Row) error {
			held = append(held, "")
			return row.Scan(&held[len(held)-1])
		})
	})
	return held, err
}
