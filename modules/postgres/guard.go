package postgres

import (
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

var errOtherRows = errors.New("the rows are no longer those that were shown")

// changedQuery counts the rows that this backend has changed and not yet
// reported. That may include earlier transactions, so only a difference tells.
const changedQuery = `SELECT coalesce(sum(pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid)
	+ pg_stat_get_xact_tuples_deleted(oid)), 0) FROM pg_class WHERE relkind = 'r' AND relnamespace <> 'pg_catalog'::regnamespace`

// guard holds an approved write to what was shown, and any other to the policy's limit.
func (q *queryCall) guard(approval *tool.Approval) pgexec.Guard {
	switch {
	case approval == nil:
		return q.limitGuard()
	case approval.Witness == unchecked:
		return pgexec.Guard{}
	}
	return q.witnessGuard(approval.Witness)
}

func (q *queryCall) limitGuard() pgexec.Guard {
	limit := int64(q.db.policy.Limits().MaxAffectedRows)
	check := func(_ *pgexec.Tx, affected int64) error {
		if affected <= limit {
			return nil
		}
		return &tool.Hold{Rule: string(policy.RuleMaxAffectedRows), Reason: fmt.Sprintf(
			"A person must approve this statement: it changes more than %d rows (`limits.max_affected_rows`).", limit)}
	}
	switch q.verdict.Count {
	case policy.CountTag:
		return pgexec.Guard{After: check}
	case policy.CountStatistics:
		var before, after int64
		return pgexec.Guard{
			Before: func(tx *pgexec.Tx) error { return readJSON(tx, changedQuery, pgexec.Params{}, &before) },
			After: func(tx *pgexec.Tx, affected int64) error {
				if err := readJSON(tx, changedQuery, pgexec.Params{}, &after); err != nil {
					return err
				}
				if q.verdict.StatementType == "SELECT" {
					// Its tag counts the rows returned.
					affected = 0
				}
				return check(tx, max(affected, after-before))
			},
		}
	default:
		return pgexec.Guard{}
	}
}

// witnessGuard makes the preview again, on the snapshot of the write. A write
// can still pick other rows, as under a LIMIT without an order, so afterwards
// each row that it changed must be accounted for by one of the preview's. It
// may change fewer: a trigger or row security can skip some.
func (q *queryCall) witnessGuard(witness string) pgexec.Guard {
	var f forecast
	return pgexec.Guard{
		OneSnapshot: true,
		Before: func(tx *pgexec.Tx) (err error) {
			if f, err = q.forecast(tx); err == nil && f.witness() != witness {
				return errOtherRows
			}
			return err
		},
		After: func(tx *pgexec.Tx, affected int64) error {
			var untouched int64
			if f.rows.Places != "" {
				if err := readJSON(tx, f.Untouched, pgexec.Texts(f.rows.Tables, f.rows.Places), &untouched); err != nil {
					return err
				}
			}
			if affected > f.count()-untouched {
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
		return &tool.Error{Class: tool.ClassConflict, Message: "The rows are no longer those that were shown, so nothing was changed. " +
			"Reject this plan, and have the statement sent again."}
	case ok && (e.SQLState == "40P01" || e.SQLState == "55P03"):
		return &tool.Error{Class: tool.ClassConflict, Message: "Another transaction holds the rows, so nothing was changed. Try again shortly."}
	}
	return nil
}
