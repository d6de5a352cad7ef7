package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
)

// maxRedefinitions bounds the tries of a change set whose tables keep being redefined.
const maxRedefinitions = 3

// A returning is what a statement is made to return for its capture. Each is the fallback of the one before.
type returning int

const (
	returningRows returning = iota // by a capture.Shortcut
	returningKeys
	returningNothing
)

// errReturning is a statement that failed, perhaps only for what it was made to return.
var errReturning = errors.New("the statement can't return what its capture needs")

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
	returning     returning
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
func (x *execution) perform(ctx context.Context, transact transactor, finish func(*pgexec.Tx) error) error {
	x.uncaptured = x.whyNeverTried()
	return x.db.pool.Use(func(pool *pgexec.Pool) error {
		if x.changesSchema() {
			// Also after an error, which may hide a commit.
			defer x.db.catalog.Invalidate()
			defer pool.ForgetTypes()
		}
		for {
			span := startSpan(ctx, pool)
			err := transact(pool, ctx, x.session, func(tx *pgexec.Tx) error {
				if err := x.runAll(tx); err != nil {
					return err
				}
				return finish(tx)
			})
			span.endChangeSet(x.statements, err)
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
		x.returning++
	case errors.Is(err, pgexec.ErrStale):
		x.definitions.Clear()
		return false, err
	case errors.Is(err, capture.ErrRedefined):
		if x.definitions.Clear(); x.redefinitions == maxRedefinitions {
			x.uncaptured = "its tables are redefined while it runs"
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
	x.transaction = ""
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
	recorder := capture.New(tx, x.options)
	for _, lock := range x.locks {
		if _, err := tx.Rows(lock); err != nil {
			return err
		}
	}
	for i, st := range x.statements {
		switch st.queueOperands(tx); {
		case !st.Writes:
			err = x.read(tx, i)
		case x.steps == nil:
			err = x.write(tx, i, nil, st.check)
		case x.returning == returningRows:
			err = x.writeWithRows(tx, i)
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
			return nil
		}
		// Rows that a person sees are always captured in the same way, with their masks.
		if _, ok := capture.ShortcutFor(&st.Verdict, x.reaches[i]); st.Writes && (!ok || x.options.Shown != nil) {
			x.returning = max(x.returning, returningKeys)
		}
	}
	x.steps = make([]capture.Step, len(x.statements))
	// Deferred triggers fire after the last write.
	if last := x.lastWrite(); last >= 0 {
		x.reaches[last].Open = anyOpen(x.reaches)
	}
	return nil
}

func anyOpen(reaches []*reach.Reach) bool {
	return slices.ContainsFunc(reaches, func(r *reach.Reach) bool { return r.Open })
}

func (s *changeSet) lastWrite() int {
	last := len(s.statements) - 1
	for last >= 0 && !s.statements[last].Writes {
		last--
	}
	return last
}
