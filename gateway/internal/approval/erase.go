package approval

import (
	"context"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// ErasedResult stands for that of an Erased plan.
const ErasedResult = `{"note":"The call ran. Its result is no longer kept, as a record in it has been erased."}`

const (
	erasedWarning = "A record that this plan showed has been erased, so its arguments and effect are no longer kept."
	erasedReason  = "a record that it showed has been erased: make the call again if it is still wanted"

	// rowsPerStatement keeps a statement within both engines' limits on parameters.
	rowsPerStatement = 200
)

// noteRecords lets QueueErasure find a plan by its effect's RecordIDs.
func noteRecords(ctx context.Context, tx *store.Tx, p *Plan) error {
	return insertPairs(ctx, tx, `plan_records (record_id, plan_id)`, p.Effect.RecordIDs, func(string) any { return p.ID })
}

// insertPairs goes by the order of the ids, so that two transactions can't deadlock.
func insertPairs(ctx context.Context, tx *store.Tx, into string, ids []string, second func(id string) any) error {
	for some := range slices.Chunk(slices.Sorted(slices.Values(ids)), rowsPerStatement) {
		var args []any
		for _, id := range some {
			args = append(args, id, second(id))
		}
		if _, err := tx.Exec(ctx, `INSERT INTO `+into+` VALUES `+store.Placeholders(len(some), 2)+` ON CONFLICT DO NOTHING`, args...); err != nil {
			return err
		}
	}
	return nil
}

// QueueErasure leaves to EraseQueued the plans that show one of the records, and those
// with planIDs. eraser is the plan of the write in tx, or empty. It locks no plan: an
// approval that holds one may be waiting for the locks of that write.
func (s *PlanStore) QueueErasure(ctx context.Context, tx *store.Tx, eraser string, recordIDs, planIDs []string) error {
	for some := range slices.Chunk(recordIDs, rowsPerStatement) {
		var args []any
		for _, id := range some {
			args = append(args, id)
		}
		showing, err := store.Collect(ctx, tx, scanID, `SELECT plan_id FROM plan_records WHERE record_id IN `+store.Placeholders(1, len(some)), args...)
		if err != nil {
			return err
		}
		planIDs = append(planIDs, showing...)
	}
	return insertPairs(ctx, tx, `plans_to_erase (plan_id, is_eraser)`, planIDs, func(id string) any { return id == eraser })
}

// EraseQueued empties each plan in a transaction of its own, as its rows may be
// many. Sweep goes on where a failure or a crash has stopped it.
func (s *PlanStore) EraseQueued(ctx context.Context) error {
	type queued struct {
		id       string
		isEraser bool
	}
	queue, err := store.Collect(ctx, s.Store, func(row store.Row) (q queued, err error) {
		err = row.Scan(&q.id, &q.isEraser)
		return q, err
	}, `SELECT plan_id, is_eraser FROM plans_to_erase LIMIT 1000`)
	if err != nil {
		return err
	}
	for _, q := range queue {
		if err := s.Store.Write(ctx, func(tx *store.Tx) error { return s.erase(ctx, tx, q.id, q.isEraser) }); err != nil {
			return err
		}
		s.Wake(q.id)
	}
	return nil
}

// erase leaves a running plan in the queue.
func (s *PlanStore) erase(ctx context.Context, tx *store.Tx, id string, isEraser bool) error {
	if _, err := tx.Exec(ctx, `UPDATE plans SET state = state WHERE id = $1`, id); err != nil {
		return err
	}
	p, err := s.one(ctx, tx, `WHERE p.id = $2`, id)
	switch {
	case errors.Is(err, ErrNoPlan):
		err = nil
	case err != nil, p.State == Running:
		return err
	default:
		err = s.empty(ctx, tx, p, isEraser)
	}
	if err == nil {
		_, err = tx.Exec(ctx, `DELETE FROM plans_to_erase WHERE plan_id = $1`, id)
	}
	return err
}

// empty keeps of a plan what the audit log has too, and the result of the erasing write.
func (s *PlanStore) empty(ctx context.Context, tx *store.Tx, p *Plan, isEraser bool) (err error) {
	if p.State == Waiting {
		err = s.End(ctx, tx, p, Cancelled, "", Outcome{Reason: erasedReason})
	} else if p.State == Approved && !isEraser {
		outcome, _ := s.seal(p.ID, "outcome", Outcome{Result: []byte(ErasedResult)}) // it always encodes
		_, err = tx.Exec(ctx, `UPDATE plans SET outcome = $1 WHERE id = $2`, outcome, p.ID)
	}
	if err != nil {
		return err
	}
	p.Erased, p.Call = true, Call{AuditID: p.Call.AuditID}
	p.SetEffect(tool.Effect{
		Summary: p.Title, Warning: erasedWarning, RowCount: p.Effect.RowCount, OnlyReads: p.OnlyReads, Undoable: p.Effect.Undoable, UndoNote: p.UndoNote,
	})
	sealed, err := s.sealPlan(ctx, p)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `UPDATE plans SET brief = $1, content = $2 WHERE id = $3`, sealed.brief, sealed.content, p.ID); err != nil {
		return err
	}
	return deleteParts(ctx, tx, p)
}
