package postgres

import (
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

var errOtherRows = errors.New("the rows are no longer those that were shown")

// guard holds an approved write to what was shown, and any other to the policy's
// limit. It leaves the number of rows that the statement changed in changed.
func (q *queryCall) guard(approval *tool.Approval, changed *changedRows) pgexec.Guard {
	counter := rowCounter{verdict: &q.verdict}
	var shown pgexec.Guard
	if approval != nil && approval.Witness != unchecked {
		shown = q.witnessGuard(approval.Witness)
	}
	return pgexec.Guard{
		OneSnapshot: shown.OneSnapshot,
		Before: func(tx *pgexec.Tx) error {
			if err := counter.start(tx); err != nil || shown.Before == nil {
				return err
			}
			return shown.Before(tx)
		},
		After: func(tx *pgexec.Tx, tagged int64) (err error) {
			switch *changed, err = counter.finish(tx, tagged); {
			case err == nil && approval == nil:
				return q.checkLimit(*changed)
			case err == nil && shown.After != nil:
				return shown.After(tx, tagged)
			}
			return err
		},
	}
}

func (q *queryCall) checkLimit(changed changedRows) error {
	limit := int64(q.db.policy.Limits().MaxAffectedRows)
	if q.verdict.Count == policy.CountNone || changed.all <= limit {
		return nil
	}
	return &tool.Hold{Rule: string(policy.RuleMaxAffectedRows), Reason: fmt.Sprintf(
		"A person must approve this statement: it changes more than %d rows (`limits.max_affected_rows`).", limit)}
}

// witnessGuard makes the preview again, on the snapshot of the write. A write
// can still pick other rows, as under a LIMIT without an order, so afterwards
// each row that it changed must be accounted for by one of the preview's. It
// may change fewer: a trigger or row security can skip some.
func (q *queryCall) witnessGuard(witness string) pgexec.Guard {
	var p writePreview
	return pgexec.Guard{
		OneSnapshot: true,
		Before: func(tx *pgexec.Tx) (err error) {
			if p, err = q.readPreview(tx); err == nil && p.witness() != witness {
				return errOtherRows
			}
			return err
		},
		After: func(tx *pgexec.Tx, affected int64) error {
			var untouched int64
			if p.rows.Places != "" {
				if err := readJSON(tx, p.Untouched, pgexec.Texts(p.rows.Tables, p.rows.Places), &untouched); err != nil {
					return err
				}
			}
			if affected > p.count()-untouched {
				return errOtherRows
			}
			return nil
		},
	}
}

// conflict returns nil unless an approved write met other rows than were shown,
// or another transaction that holds them.
func conflict(err error) error {
	e, ok := errors.AsType[*pgexec.ServerError](err)
	switch {
	case errors.Is(err, errOtherRows), ok && e.SQLState == "40001":
		return &tool.Error{Class: tool.ClassConflict, Message: "The rows are no longer those that were shown, so nothing was changed."}
	case ok && e.MetLock():
		return &tool.Error{Class: tool.ClassConflict, Locked: true, Message: "Another transaction holds the rows, so nothing was changed."}
	}
	return nil
}
