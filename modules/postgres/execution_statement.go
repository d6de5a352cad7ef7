package postgres

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/policy"
)

// toRun shares the policy's bytes among the results.
func (x *execution) toRun(i int) pgexec.Statement {
	limits := x.db.policy.Limits()
	for _, earlier := range x.results[:i] {
		limits.MaxBytes -= len(earlier.Rows) - len("[]")
	}
	st := &x.statements[i]
	return pgexec.Statement{
		SQL: st.SQL, Params: st.params, MaxRows: limits.MaxRows, MaxBytes: limits.MaxBytes, LeadsWithOwn: st.LeadsWithCheck, Unseal: x.db.unsealer(st),
	}
}

// read keeps a read from writing, as the policy relies on that.
func (x *execution) read(tx *pgexec.Tx, i int) (err error) {
	tx.Queue(pgexec.Query{SQL: "SAVEPOINT gatehouse_read"})
	tx.Queue(pgexec.Query{SQL: "SET LOCAL transaction_read_only = on"})
	if x.results[i], err = tx.Run(x.toRun(i), x.statements[i].check); err != nil {
		return statementError{i, err}
	}
	tx.Queue(pgexec.Query{SQL: "ROLLBACK TO gatehouse_read"})
	tx.Queue(pgexec.Query{SQL: "RELEASE gatehouse_read"})
	return nil
}

// write has the statement return a value of ours too, if it is given one.
func (x *execution) write(tx *pgexec.Tx, i int, value func(alias string) string, check pgexec.Check) (err error) {
	st, counter := x.toRun(i), rowCounter{verdict: &x.statements[i].Verdict}
	if value != nil {
		st.SQL, st.LeadsWithOwn = x.statements[i].Returning(value), true
	}
	if err := counter.start(tx); err != nil {
		return err
	}
	if x.results[i], err = tx.Run(st, check); err != nil && value != nil && x.mayBeOurs(err) {
		x.definitions.Clear()
		return errReturning
	} else if err != nil {
		return statementError{i, err}
	}
	for _, query := range x.statements[i].ChecksAfter {
		if _, err := tx.Rows(pgexec.Query{SQL: query}); err != nil {
			return statementError{i, err}
		}
	}
	if x.changed[i], err = counter.finish(tx, x.results[i].Affected); err != nil || !x.limited {
		return err
	}
	return x.checkLimit()
}

// mayBeOurs holds for an error that a value of ours can cause: by a name that has changed, a
// missing right or row security, or in a shortcut by its subquery or its check.
func (x *execution) mayBeOurs(err error) bool {
	if e, ok := errors.AsType[*pgexec.ServerError](err); ok {
		return e.Parsing || e.SQLState == "42501" || e.SQLState == "21000" && x.returning == returningRows
	}
	return errors.Is(err, pgexec.ErrStale) && x.returning == returningRows
}

func (x *execution) writeWithRows(tx *pgexec.Tx, i int) error {
	st := &x.statements[i]
	shortcut, _ := capture.ShortcutFor(&st.Verdict, x.reaches[i])
	if err := x.write(tx, i, shortcut.Returning, shortcut.Checking(st.check)); err != nil {
		return err
	}
	step, transaction, ok := shortcut.Step(x.results[i])
	if x.steps[i], x.transaction = step, cmp.Or(transaction, x.transaction); !ok {
		return errReturning
	}
	return nil
}

func (x *execution) writeWithKeys(tx *pgexec.Tx, i int) (map[*reach.Table][]capture.Lookup, error) {
	to := x.reaches[i]
	var key func(alias string) string
	if to.Returned != nil && x.returning == returningKeys {
		key = capture.Returning(to.ReturnedKey)
	}
	if err := x.write(tx, i, key, x.statements[i].check); err != nil {
		return nil, err
	}
	// A trial has no COMMIT to check the deferred constraints, and no capture sees what that fires.
	if i == x.lastWrite() && (to.Open || x.admit != nil) {
		if _, err := tx.Rows(pgexec.Query{SQL: "SET CONSTRAINTS ALL IMMEDIATE"}); err != nil {
			return nil, err
		}
	}
	if key == nil {
		return nil, nil
	}
	return map[*reach.Table][]capture.Lookup{to.Returned: {capture.LookupOf(to.ReturnedKey, x.results[i].Leading)}}, nil
}

// checkLimit returns a *tool.Hold if the statements so far have changed too many rows.
func (x *execution) checkLimit() error {
	var rows int64
	for i, changed := range x.changed {
		if x.statements[i].Count != policy.CountNone {
			rows += changed.all
		}
	}
	limit, subject := int64(x.db.policy.Limits().MaxAffectedRows), "this statement: it changes"
	if rows <= limit {
		return nil
	} else if x.listed {
		subject = "these statements: together they change"
	}
	return &tool.Hold{Rule: string(policy.RuleMaxAffectedRows), Reason: fmt.Sprintf(
		"A person must approve %s more than %d rows (`limits.max_affected_rows`).", subject, limit)}
}
