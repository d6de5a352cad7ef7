package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/admin"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/dryrun"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/policy"
)

// maxTries bounds how often a statement is tried because the catalog was stale.
const maxTries = 4

// Databases implements tool.PolicyTester.
func (p *Provider) Databases(ctx context.Context) ([]string, error) {
	a, err := p.usablePolicy(ctx)
	if err != nil {
		return nil, forPerson(err)
	}
	return a.names(), nil
}

// Try implements tool.PolicyTester, by the path of a call up to where the statement
// would run. A read is planned. A write is run and rolled back, unless that would fire
// a trigger or use up a sequence.
func (p *Provider) Try(ctx context.Context, database, sql string) (tool.Verdict, error) {
	_, db, err := p.namedDatabase(ctx, database)
	if err != nil {
		return tool.Verdict{}, forPerson(err)
	}
	for tries := 1; ; tries++ {
		v, err := db.try(ctx, sql)
		failure, told := errors.AsType[*tool.Error](err)
		switch {
		case !told || ctx.Err() != nil:
			return v, cmp.Or(ctx.Err(), err)
		case failure.Class != tool.ClassStale || tries == maxTries:
			v.Failure = agentMessage(failure)
			return v, nil
		}
	}
}

// try returns the error that a call would get, beside the policy's verdict.
func (db *database) try(ctx context.Context, sql string) (tool.Verdict, error) {
	decisions, err := db.decide(ctx, true, policy.Request{SQL: sql, MayWrite: true})
	d := decisions[0]
	v := tool.Verdict{
		Decision: dryrun.Show(d.Verdict).Decision, Rule: cmp.Or(string(d.Rule), string(d.Hold), d.MatchedRule), Reason: d.Reason,
		Entry: d.MatchedRule, Tables: append([]string{}, d.Tables...), TextOnly: err != nil, Logged: d.LogSQL,
	}
	if !d.Allowed {
		return v, nil
	}
	if err != nil {
		return v, db.catalogError(err)
	}
	v.Writes, v.Untrusted = d.Writes, d.Untrusted
	s := db.newChangeSet(tool.Caller{}, []statement{{decision: d}}, false)
	// If Postgres can't describe the statement, a trial or a plan meets the same error.
	switch params, undescribed := s.countParams(ctx); {
	case undescribed == nil && params > 0:
		v.Doubt = "The rest depends on its parameters. Write their values into the statement to learn more."
		return v, nil
	case d.Writes:
		return v, s.tryWithoutTrace(ctx, &v)
	case d.StatementType != "SELECT":
		v.Doubt = "Postgres checks no more than the names in this kind of statement without running it."
	}
	if err := s.plan(ctx); err != nil {
		return v, s.failed(err, false)
	}
	return v, nil
}

func (s *changeSet) countParams(ctx context.Context) (params int, err error) {
	err = s.db.pool.Use(func(pool *pgexec.Pool) error {
		return pool.Examine(ctx, s.session, func(tx *pgexec.Tx) (err error) {
			params, err = tx.Describe(s.statements[0].SQL)
			return err
		})
	})
	return params, err
}

// tryWithoutTrace adds to v what a trial of a write shows, if a rollback takes back all that it does.
func (s *changeSet) tryWithoutTrace(ctx context.Context, v *tool.Verdict) error {
	x, err := s.tryOnce(ctx, func(reaches []*reach.Reach) string {
		switch {
		case !s.db.policy.TrialRuns():
			return whyTrialsWait
		case reaches[0].Open:
			return "it would set off a trigger or a function"
		case reaches[0].Numbers:
			return "it would use up numbers of a sequence"
		}
		return ""
	}, nil)
	st := s.statements[0]
	if u, ok := errors.AsType[*untried](err); ok {
		v.Doubt = "It was not run, as " + u.why + ". Postgres could still refuse it, as for a constraint or a trigger."
		if st.Hold == "" && st.Count != policy.CountNone {
			v.Doubt += fmt.Sprintf(" Its rows are not counted: if it changes more than %d, it is held (`limits.max_affected_rows`).", s.db.policy.Limits().MaxAffectedRows)
		}
		if err = s.plan(ctx); err == nil {
			return nil
		}
	}
	if err != nil {
		return s.failed(err, false)
	}
	summary, _ := show.Summary(x.steps, s.targets())
	v.Effect = strings.Join(append([]string{s.db.within(summary) + "."}, sideEffects(x.steps, x.reaches)...), " ")
	if hold, ok := errors.AsType[*tool.Hold](x.checkLimit()); ok && st.Hold == "" {
		v.Decision, v.Rule, v.Entry, v.Reason = "hold", hold.Rule, hold.Rule, hold.Reason
	}
	return nil
}

// agentMessage is an error as the agent gets it, less the hint on what to do next.
func agentMessage(e *tool.Error) string {
	if answer, ok := e.Body.(failedAnswer); ok {
		return fmt.Sprintf("%s (SQLSTATE %s)", answer.Error.Message, answer.Error.SQLState)
	}
	return e.Message
}

func forPerson(err error) error {
	if refused, ok := errors.AsType[*admin.Error](err); ok {
		return &tool.Error{Class: "refused", Message: refused.Message}
	}
	return err
}
