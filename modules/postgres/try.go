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

// Try implements tool.PolicyTester, under the base.
func (p *Provider) Try(ctx context.Context, database, sql string) (tool.Verdict, error) {
	return p.TryAs(ctx, tool.TryRequest{Database: database, Statement: sql})
}

// TryAs implements tool.PolicyInspector, by the path of a call up to where the statement
// would run. A read is planned. A write is run and rolled back, unless that would fire
// a trigger or use up a sequence.
func (p *Provider) TryAs(ctx context.Context, request tool.TryRequest) (tool.Verdict, error) {
	a, db, err := p.namedDatabase(ctx, request.Database, request.Profile)
	if err != nil {
		return tool.Verdict{}, forPerson(err)
	}
	var choice string
	if c := request.Caller; c != nil {
		base := a.database(db.name)
		if db, choice = base.under(*c), base.explainChoice(*c); db == nil {
			return tool.Verdict{
				Decision: "deny", Database: base.name, Choice: choice, Tables: []string{},
				Logged: base.policy.Decide(nil, policy.Request{SQL: request.Statement}).LogSQL,
			}, nil
		}
	}
	for tries := 1; ; tries++ {
		v, err := db.try(ctx, request.Statement, request.Caller)
		v.Database, v.Profile, v.Choice = db.name, db.policy.Profile(), choice
		failure, told := errors.AsType[*tool.Error](err)
		switch {
		case !told || ctx.Err() != nil:
			return v, cmp.Or(ctx.Err(), err)
		case failure.Class != tool.ClassStale || tries == maxTries:
			v.Failure = agentMessage(failure)
			if chosen := request.Caller != nil || request.Profile != ""; chosen && v.Writes && mayQuoteRow(failure) {
				v.Failure = "Postgres's error on a value (SQLSTATE " + failure.Class + "). It may quote a row, so it is not shown here."
			}
			return v, nil
		}
	}
}

// explainChoice says in words what under does for a base.
func (db *database) explainChoice(c tool.Caller) string {
	var held []string
	for _, profile := range db.profiles {
		if profile.mayRead(c) {
			held = append(held, profile.policy.Profile())
		}
	}
	switch chosen := db.under(c); {
	case chosen == nil:
		return c.User + " holds no group that opens this database, so their agents are not offered it."
	case chosen == db:
		return c.User + " holds the group of no profile, so the base applies."
	case len(held) > 1:
		return fmt.Sprintf("%s holds the groups of the profiles %s. The first in the policy applies.", c.User, show.List(held))
	case c.Holds(chosen.writers...):
		return fmt.Sprintf("%s holds the group `%s`.", c.User, writeGroupOf(held[0]))
	default:
		return fmt.Sprintf("%s holds the group `%s`.", c.User, readGroupOf(held[0]))
	}
}

// try returns the error that a call would get, beside the policy's verdict. A nil sender
// may write, and is nobody in particular.
func (db *database) try(ctx context.Context, sql string, sender *tool.Caller) (tool.Verdict, error) {
	decisions, err := db.decide(ctx, true, policy.Request{SQL: sql, MayWrite: sender == nil || db.mayWrite(*sender)})
	d, caller := decisions[0], tool.Caller{}
	if sender != nil {
		caller = *sender
		if d.Verdict = d.WithAttributes(caller.Attributes); d.Rule == policy.RuleScope {
			d.Reason += " " + db.whyNoWrite(caller)
		}
	}
	v := tool.Verdict{
		Decision: dryrun.Show(d.Verdict).Decision, Rule: cmp.Or(string(d.Rule), string(d.Hold), d.MatchedRule), Reason: d.Reason,
		Entry: d.MatchedRule, Tables: append([]string{}, d.Tables...), TextOnly: err != nil, Logged: d.LogSQL,
		Filtered: d.Filtered, Attributes: d.Attributes,
	}
	if !d.Allowed {
		return v, nil
	}
	if err != nil {
		return v, db.catalogError(err)
	}
	v.Writes, v.Untrusted, v.Secret, v.Budgeted = d.Writes, d.Untrusted, d.Secret, d.ReturnsRows && db.budget() != nil
	if sender == nil && len(d.Attributes) > 0 {
		v.Doubt = "The rest depends on its sender's attributes. Try it as a person to learn more."
		return v, nil
	}
	s := db.newChangeSet(caller, []statement{{decision: d}}, false)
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
		return v, s.failed(ctx, err, false)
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
		return s.failed(ctx, err, false)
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

// mayQuoteRow holds for a data exception that doesn't point into the statement.
func mayQuoteRow(e *tool.Error) bool {
	answer, ok := e.Body.(failedAnswer)
	return ok && strings.HasPrefix(answer.Error.SQLState, "22") && answer.Error.Position == 0
}

func forPerson(err error) error {
	if refused, ok := errors.AsType[*admin.Error](err); ok {
		return &tool.Error{Class: "refused", Message: refused.Message}
	}
	return err
}
