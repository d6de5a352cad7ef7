package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/trial"
	"github.com/gatehouse/gatehouse/policy"
)

// trialLockTimeout is the longest that a trial, which nobody has approved, waits for a lock
// while it holds others.
const trialLockTimeout = time.Second

const whyTrialsWait = "the policy has `approvals.trial_runs: false`"

// An untried is why a change set was not tried.
type untried struct {
	// why is a clause. waits says that an approver may start the trial.
	why   string
	waits bool
}

func (u *untried) Error() string { return u.why }

// try implements tool.Step's Trial. It runs the change set twice if only that can show which
// values change by themselves.
func (s *changeSet) try(ctx context.Context, by tool.TrialStarter) (tool.Effect, error) {
	var note undoNote
	first, err := s.tryOnce(ctx, func(reaches []*reach.Reach) string {
		switch {
		case by == tool.ByApprover:
		case !s.db.policy.TrialRuns():
			return whyTrialsWait
		case by == tool.ByContainedAgent && anyOpen(reaches):
			return "the agent is contained, and a trial would set off a trigger or a function, which may reach outside the database"
		}
		return ""
	}, func(x *execution, tx *pgexec.Tx) { note = x.tryUndo(tx) })
	if why, ok := errors.AsType[*untried](err); ok {
		return s.untriedEffect(ctx, why)
	} else if err != nil {
		return tool.Effect{}, s.failed(ctx, err, false)
	}
	second := first
	if trial.NeedsSecondRun(first.steps, anyOpen(first.reaches)) {
		if second, err = s.tryOnce(ctx, func([]*reach.Reach) string { return "" }, nil); err != nil {
			return tool.Effect{}, s.failed(ctx, err, false)
		}
	}
	return s.triedEffect(trial.New(s.binding(), first.steps, second.steps), first.reaches, note)
}

// tryOnce runs the change set and rolls it back, unless whyWait gives a reason, or its rows
// can't be captured. It then returns an *untried. then, if set, runs last in the transaction.
func (s *changeSet) tryOnce(ctx context.Context, whyWait func([]*reach.Reach) string, then func(*execution, *pgexec.Tx)) (*execution, error) {
	if why := s.whyNeverTried(); why != "" {
		return nil, &untried{why: why}
	}
	impatient := *s
	impatient.session = s.db.impatient(s.session)
	x := &execution{changeSet: &impatient, captures: true, definitions: new(reach.Cache)}
	x.options = capture.Options{TriggerRows: s.db.policy.KeepUndo() > 0, Shown: s.db.shown(s.caller, s.statements[0].snapshot)}
	x.admit = func(reaches []*reach.Reach) error {
		if x.uncaptured != "" {
			return &untried{why: x.uncaptured}
		} else if why := whyWait(reaches); why != "" {
			return &untried{why: why, waits: true}
		}
		return nil
	}
	return x, x.perform(ctx, (*pgexec.Pool).Try, func(tx *pgexec.Tx) error {
		if then != nil {
			then(x, tx)
		}
		return nil
	})
}

// impatient is the session of a trial.
func (db *database) impatient(s pgexec.Session) pgexec.Session {
	wait := min(trialLockTimeout, db.settings.LockTimeout)
	s.Locals = append(slices.Clip(s.Locals), pgexec.Local{Name: "lock_timeout", Value: strconv.FormatInt(wait.Milliseconds(), 10)})
	return s
}

// shown gives the SQL for the columns of a table, as a person may see them in a write by c.
func (db *database) shown(c tool.Caller, under *catalog.Snapshot) func(policy.Name, *reach.Relation) map[string]string {
	return func(target policy.Name, table *reach.Relation) map[string]string {
		name := table.QualifiedName()
		// A cascade can reach a table whose filter needs more than the statement did.
		for _, filter := range db.policy.RowFilters(under.Catalog, name) {
			if slices.ContainsFunc(filter.Attributes, func(attribute string) bool { return c.Attributes[attribute] == "" }) {
				return nil
			}
		}
		return db.policy.Shown(under.Catalog, cmp.Or(target, name), name, reach.Names(table.Columns), capture.Alias)
	}
}

// plan has Postgres check names, types and privileges, and runs nothing. It stops after
// a schema change, on which the statements that follow may depend.
func (s *changeSet) plan(ctx context.Context) error {
	session := s.session
	session.Check = s.statements[0].check
	return s.db.pool.Use(func(pool *pgexec.Pool) error {
		return pool.Examine(ctx, session, func(tx *pgexec.Tx) error {
			for i, st := range s.statements {
				st.queueOperands(tx)
				_, err := tx.Describe(st.SQL)
				if err == nil && !st.ChangesSchema && st.StatementType != "EXPLAIN" {
					_, err = tx.Run(pgexec.Statement{SQL: "EXPLAIN " + strings.TrimLeft(st.SQL, "; \t\r\n"), Params: st.params}, st.check)
				}
				if err != nil {
					return statementError{i, err}
				} else if st.ChangesSchema {
					break
				}
			}
			return nil
		})
	})
}
