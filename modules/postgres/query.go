package postgres

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

func queryTool() definition {
	return definition{
		name:  "query",
		title: "Run a SQL statement",
		description: "Run one PostgreSQL statement, and get its rows as JSON objects. " +
			"Names without a schema are looked up on the search path, usually public first, and times are in UTC. " +
			"numeric values and very large integers come as strings. " +
			"Results are capped in rows and bytes: if truncated is true, filter, aggregate or select fewer columns.",
		writing: "It can also change the tables that list_tables marks read_write. Each call is a transaction of its own, " +
			"so send no BEGIN or COMMIT. A write may be held until a person approves it.",
		arguments: map[string]property{
			"sql": textProperty(1<<20, "One statement. Write $1, $2… for the values in params."),
			"idempotency_key": textProperty(200, "A held write that is sent again gives the first one's plan or outcome. "+
				"To make the same change once more on purpose, send a new key."),
			"params": {
				Type: "array", MaxItems: math.MaxUint16, Description: "Values for $1, $2…, in order.",
				Items: &property{Description: "Any JSON value. A list fills an array parameter, as in id = ANY($1), " +
					"and a list or an object fills a json parameter."},
			},
		},
		required: []string{"sql", "intent"},
		database: "The database to run it on.", needsDatabase: true,
		prepare: prepareQuery, recall: recallQuery,
	}
}

type queryAttempt struct {
	SQL         string `json:"sql_raw"`
	Fingerprint string `json:"sql_fingerprint"`
	Params      []any  `json:"params,omitempty"`
}

func prepareQuery(ctx context.Context, r request) (tool.Step, error) {
	db := r.db
	params, _ := r.Args["params"].([]any)
	decisions, err := db.decide(ctx, true, policy.Request{SQL: r.Text("sql"), MayWrite: db.mayWrite(r.Caller)})
	decisions[0].Verdict = decisions[0].WithParams(params)
	verdict := &decisions[0].Verdict
	r.facts.Attempt = queryAttempt{SQL: verdict.LogSQL, Fingerprint: verdict.Fingerprint, Params: params}
	r.facts.StatementType, r.facts.Tables = verdict.StatementType, verdict.Tables
	if len(verdict.Beneath) > 0 {
		r.facts.Tables = slices.Sorted(slices.Values(slices.Concat(verdict.Tables, verdict.Beneath)))
	}
	switch {
	case r.facts.Intent == "":
		return r.deny(tool.RuleInvalidArguments, "intent is blank. Say in one sentence why you run this statement."), nil
	case verdict.Rule == policy.RuleScope:
		return r.deny(string(verdict.Rule), verdict.Reason+" "+db.whyNoWrite(r.Caller)), nil
	case !verdict.Allowed:
		return r.deny(string(verdict.Rule), verdict.Reason), nil
	case err != nil:
		return tool.Step{Facts: r.facts}, db.catalogError(err)
	}

	q := db.newQueryCall(r.Caller, decisions[0], params)
	step := tool.Step{Writes: verdict.Writes, Untrusted: verdict.Untrusted, Facts: r.facts, Run: q.run}
	if verdict.Writes {
		step.Preview, step.Approvers = q.preview, []string{groupApprover}
	}
	if verdict.Hold != "" {
		step.Hold = &tool.Hold{Rule: string(verdict.Hold), Reason: verdict.Reason}
	}
	return step, nil
}

// A queryCall is a statement that the policy allows.
type queryCall struct {
	db        *database
	session   pgexec.Session
	statement pgexec.Statement
	verdict   policy.Verdict
}

func (db *database) newQueryCall(c tool.Caller, d decision, params []any) *queryCall {
	limits := db.policy.Limits()
	return &queryCall{db: db, session: db.sessionFor(c, d), verdict: d.Verdict, statement: pgexec.Statement{
		SQL: d.SQL, Params: params, MaxRows: limits.MaxRows, MaxBytes: limits.MaxBytes,
	}}
}

func (q *queryCall) run(ctx context.Context, scope tool.Scope) (tool.Result, error) {
	statement := q.statement
	var changed changedRows
	if q.verdict.Writes {
		statement.Guard = q.guard(scope.Approval, &changed)
	} else if sql, key := q.verdict.Lookup(); sql != "" && key == "" {
		statement.KeepPlan = true
	} else if sql != "" && len(statement.Params) == 0 {
		statement.SQL, statement.Params, statement.KeepPlan = sql, []any{key}, true
	}
	result, err := q.db.run(ctx, q.session, statement, q.verdict)
	if e, ok := errors.AsType[*pgexec.ServerError](err); ok {
		// A schema change resolves its names only as it runs.
		if e.Position = q.verdict.Position(e.Position); !e.Parsing && !q.verdict.ChangesSchema {
			e.Position = 0
		}
		withhold(e, q.verdict.ErrorRisk)
		if e.SQLState == "42501" && q.verdict.Masked && e.Hint == "" {
			e.Hint = "To compute masks, the database role needs SELECT on all columns of a masked table, " +
				"and on the tables beneath a view of it. Ask a database administrator, or leave out the masked columns."
		}
	}
	if err != nil {
		if refused := conflict(err); refused != nil && scope.Approval != nil {
			return tool.Result{}, refused
		}
		return tool.Result{}, q.db.failed(err)
	}
	return tool.Result{
		JSON: q.answer(result, changed, scope), RowsReturned: result.Returned, RowsAffected: changed.own, Rules: rulesOf(q.verdict),
	}, nil
}

func (db *database) run(ctx context.Context, s pgexec.Session, st pgexec.Statement, verdict policy.Verdict) (result pgexec.Result, err error) {
	err = db.pool.Use(func(pool *pgexec.Pool) error {
		if !verdict.Writes {
			result, err = pool.Read(ctx, s, st)
			return err
		}
		result, err = pool.Write(ctx, s, st)
		if verdict.ChangesSchema {
			// Also after an error, which may hide a commit.
			db.catalog.Invalidate()
			pool.ForgetTypes()
		}
		return err
	})
	return result, err
}
