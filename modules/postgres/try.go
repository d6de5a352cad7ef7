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
// would run. A read is planned, and a write previewed. To run one and roll back
// would still load the database, take locks, fire triggers and use up sequences.
func (p *Provider) Try(ctx context.Context, database, statement string) (tool.Verdict, error) {
	_, db, err := p.namedDatabase(ctx, database)
	if err != nil {
		return tool.Verdict{}, forPerson(err)
	}
	for tries := 1; ; tries++ {
		v, err := db.try(ctx, statement)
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
func (db *database) try(ctx context.Context, statement string) (tool.Verdict, error) {
	decisions, err := db.decide(ctx, true, policy.Request{SQL: statement, MayWrite: true})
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
	q := db.newQueryCall(tool.Caller{}, d, nil)
	// If Postgres can't describe the statement, a preview or a plan meets the same error.
	switch params, undescribed := q.params(ctx); {
	case undescribed == nil && params.Expected() > 0:
		v.Doubt = "The rest depends on its parameters. Write their values into the statement to learn more."
	case d.Writes:
		err = q.tryWrite(ctx, &v)
	case d.StatementType == "SELECT":
		err = q.trySelect(ctx)
	default:
		v.Doubt = "Postgres checks no more than the names in this kind of statement without running it."
		if undescribed != nil {
			err = db.failed(undescribed)
		}
	}
	return v, err
}

func (q *queryCall) params(ctx context.Context) (params pgexec.Params, err error) {
	err = q.db.pool.Use(func(pool *pgexec.Pool) error {
		return pool.Examine(ctx, q.session, func(tx *pgexec.Tx) (err error) {
			params, err = tx.Params(q.statement)
			return err
		})
	})
	return params, err
}

// trySelect has Postgres check names, types and the role's privileges.
func (q *queryCall) trySelect(ctx context.Context) error {
	explain := q.statement
	explain.SQL = "EXPLAIN " + explain.SQL
	if _, err := q.db.run(ctx, q.session, explain, q.verdict); err != nil {
		return q.db.failed(err)
	}
	return nil
}

// tryWrite adds to v what a preview shows.
func (q *queryCall) tryWrite(ctx context.Context, v *tool.Verdict) error {
	effect, err := q.preview(ctx)
	if err != nil {
		return err
	}
	v.Doubt = "A write is not run here, so Postgres could still refuse it, as for a constraint or a trigger."
	if effect.RowCount == nil {
		if q.verdict.Hold == "" && q.verdict.Count != policy.CountNone {
			v.Doubt += fmt.Sprintf(" Its rows can't be counted beforehand: if it changes more than %d, it is held (`limits.max_affected_rows`).",
				q.db.policy.Limits().MaxAffectedRows)
		}
		return nil
	}
	v.Effect = strings.TrimSpace(effect.Summary + ". " + effect.Warning)
	if hold, ok := errors.AsType[*tool.Hold](q.checkLimit(changedRows{all: *effect.RowCount})); ok && q.verdict.Hold == "" {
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
