package journal

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/store"
)

// Erase drops the images of the writes with these audit ids, and returns the plans
// of those that were held.
func (j *Journal) Erase(ctx context.Context, tx *store.Tx, auditIDs []string) (planIDs []string, err error) {
	for ids := range slices.Chunk(auditIDs, perStatement) {
		var args []any
		for _, id := range ids {
			args = append(args, id)
		}
		among := ` AND audit_id IN ` + store.Placeholders(1, len(ids))
		held, err := store.Collect(ctx, tx, func(row store.Row) (id string, err error) {
			err = row.Scan(&id)
			return id, err
		}, `SELECT plan_id FROM journal WHERE plan_id <> ''`+among, args...)
		if err != nil {
			return nil, err
		}
		if _, err := tx.Exec(ctx, `UPDATE journal SET state = 'erased', `+dropImages+` WHERE state = 'done' AND images IS NOT NULL`+among, args...); err != nil {
			return nil, err
		}
		planIDs = append(planIDs, held...)
	}
	return planIDs, nil
}
