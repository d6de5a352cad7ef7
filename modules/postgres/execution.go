package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/policy"
)

// maxRedefinitions bounds the tries of a change set whose tables keep being redefined.
const maxRedefinitions = 3

const whySchemaIsUncaptured = "it is a schema change or a TRUNCATE, which may lose every row"

// errReturning is a statement that failed, perhaps only for the RETURNING that we gave it.
var errReturning = errors.New("the statement can't return its keys")

// An execution runs a change set once, for good or as a trial.
type execution struct {
	*changeSet

	// limited holds it to the policy's number of rows.
	limited bool
	// captures has its rows recorded, with options. admit, if set, may refuse it for its reach.
	captures    bool
	options     capture.Options
	definitions *reach.Cache
	admit       func([]*reach.Reach) error

	// These are what failed tries have taught. uncaptured is why it runs without capture after all.
	uncaptured    string
	withoutKeys   bool
	locks         []pgexec.Query
	redefinitions int

	// These are of the last try, one for each statement. steps is nil if nothing was captured.
	results     []pgexec.Result
	changed     []changedRows
	reaches     []*reach.Reach
	steps       []capture.Step
	transaction string
}

// A transactor is pgexec.Pool's Write or Try.
type transactor func(*pgexec.Pool, context.Context, pgexec.Session, func(*pgexec.Tx) error) error

// perform runs the statements and then finish, in one transaction. If only their capture
// fails, it rolls back and starts over.
func (x *execution) perform(ctx context.Context, transact transactor, finish func() error) error {
	if x.changesSchema() {
		x.uncaptured = whySchemaIsUncaptured
	}
	return x.db.pool.Use(func(pool *pgexec.Pool) error {
		if x.changesSchema() {
			// Also after an error, which may hide a commit.
			defer x.db.catalog.Invalidate()
			defer pool.ForgetTypes()
		}
		for {
			err := transact(pool, ctx, x.session, func(tx *pgexec.Tx) error {
				if err := x.runAll(tx); err != nil {
					return err
				}
				return finish()
			})
			if again, err := x.learn(err); !again {
				return err
			}
		}
	})
}

// learn reports whether another try can avoid an error.
func (x *execution) learn(err error) (again bool, _ error) {
	race, raced := errors.AsType[*capture.RaceError](err)
	_, refused := errors.AsType[*capture.QueryError](err)
	switch {
	case raced:
		x.locks, x.options.Races = append(x.locks, race.Locks...), x.options.Races+1
	case errors.Is(err, errReturning):
		x.withoutKeys = true
		x.definitions.Clear()
	case errors.Is(err, capture.ErrRedefined):
		if x.definitions.Clear(); x.redefinitions == maxRedefinitions {
			return false, pgexec.ErrStale
		}
		x.redefinitions, x.locks = x.redefinitions+1, nil
	case refused && x.options.OnlyCounts == "":
		x.options.OnlyCounts = err.Error()
	case refused, errors.Is(err, capture.ErrNoCounts):
		x.uncaptured = err.Error()
	default:
		return false, err
	}
	return true, nil
}

func (x *execution) runAll(tx *pgexec.Tx) (err error) {
	x.results, x.changed, x.steps = make([]pgexec.Result, len(x.statements)), make([]changedRows, len(x.statements)), nil
	if x.captures && x.uncaptured == "" {
		if err := x.findReaches(tx); err != nil {
			return err
		}
	}
	if x.admit != nil {
		if err := x.admit(x.reaches); err != nil {
			return err
		}
	}
	var recorder *capture.Recorder
	if x.captures && x.uncaptured == "" {
		recorder, x.steps = capture.New(tx, x.options), make([]capture.Step, len(x.statements))
	}
	for _, lock := range x.locks {
		if _, err := tx.Rows(lock); err != nil {
			return err
		}
	}
	for i, st := range x.statements {
		switch {
		case !st.Writes:
			err = x.read(tx, i)
		case recorder == nil:
			err = x.write(tx, i, nil)
		default:
			x.steps[i], err = recorder.Record(x.reaches[i], func() (map[*reach.Table][]capture.Lookup, error) { return x.writeWithKeys(tx, i) })
			x.transaction = recorder.Transaction
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) findReaches(tx *pgexec.Tx) (err error) {
	x.reaches = make([]*reach.Reach, len(x.statements))
	for i, st := range x.statements {
		if x.reaches[i], err = x.definitions.Of(tx, st.Targets, st.Writes && st.CallsVolatile); err != nil {
			return err
		} else if x.reaches[i].Foreign {
			x.uncaptured = "it writes to a foreign table"
		}
	}
	// Deferred triggers fire after the last write.
	if last := x.lastWrite(); last >= 0 {
		x.reaches[last].Open = slices.ContainsFunc(x.reaches, func(r *reach.Reach) bool { return r.Open })
	}
	return nil
}

func (s *changeSet) lastWrite() int {
	last := len(s.statements) - 1
	for last >= 0 && !s.statements[last].Writes {
		last--
	}
	return last
}

// toRun shares the policy's bytes among the results.
func (x *execution) toRun(i int) pgexec.Statement {
	limits := x.db.policy.Limits()
	for _, earlier := range x.results[:i] {
		limits.MaxBytes -= len(earlier.Rows) - len("[]")
	}
	return pgexec.Statement{SQL: x.statements[i].SQL, Params: x.statements[i].params, MaxRows: limits.MaxRows, MaxBytes: limits.MaxBytes}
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

// write has the statement return a key too, if it is given one.
func (x *execution) write(tx *pgexec.Tx, i int, key []reach.Column) (err error) {
	st, counter := x.toRun(i), rowCounter{verdict: &x.statements[i].Verdict}
	if key != nil {
		st.SQL, st.LeadsWithKey = x.statements[i].Returning(reach.Names(key)), true
	}
	if err := counter.start(tx); err != nil {
		return err
	}
	x.results[i], err = tx.Run(st, x.statements[i].check)
	if e, ok := errors.AsType[*pgexec.ServerError](err); ok && key != nil && (e.Parsing || e.SQLState == "42501") {
		return errReturning
	} else if err != nil {
		return statementError{i, err}
	}
	if x.changed[i], err = counter.finish(tx, x.results[i].Affected); err != nil || !x.limited {
		return err
	}
	return x.checkLimit()
}

func (x *execution) writeWithKeys(tx *pgexec.Tx, i int) (map[*reach.Table][]capture.Lookup, error) {
	to, key := x.reaches[i], x.reaches[i].ReturnedKey
	if x.withoutKeys {
		key = nil
	}
	if err := x.write(tx, i, key); err != nil {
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
	return map[*reach.Table][]capture.Lookup{to.Returned: {capture.LookupOf(key, x.results[i].Keys)}}, nil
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
