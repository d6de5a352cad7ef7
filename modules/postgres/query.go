package postgres

import (
	"context"
	"errors"
	"math"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

func queryTool() definition {
	const results = "Names without a schema are looked up on the search path, usually public first, and times are in UTC. " +
		"numeric values and very large integers come as strings. " +
		"Results are capped in rows and bytes: if truncated is true, filter, aggregate or select fewer columns."
	full := definition{
		name:        "query",
		title:       "Run a SQL statement",
		description: "Run one PostgreSQL statement, and get its rows as JSON objects. " + results,
		writing: "It can also change the tables that describe_schema marks read_write. Each call is a transaction of its own, " +
			"so send no BEGIN or COMMIT, and use write for changes that belong together. A write may be held until a person approves it.",
		arguments: map[string]property{"sql": sqlProperty(), "idempotency_key": idempotencyProperty(), "params": paramsProperty()},
		required:  []string{"sql", "intent"},
		database:  "The database to run it on.", needsDatabase: true,
		prepare: prepareQuery, recall: recallQuery, core: true,
	}
	compact := full
	compact.title, compact.writing = "Read with a SQL statement", ""
	compact.description = "Run one PostgreSQL statement that only reads. Each of rows is an array, in the order of columns. " + results
	compact.arguments = map[string]property{"sql": sqlProperty(), "params": paramsProperty()}
	full.compact = &compact
	return full
}

func sqlProperty() property {
	return textProperty(1<<20, "One statement. Write $1, $2… for the values in params.")
}

func paramsProperty() property {
	return property{
		Type: "array", MaxItems: math.MaxUint16, Description: "Values for $1, $2…, in order.",
		Items: &property{Description: "Any JSON value. A list fills an array parameter, as in id = ANY($1), " +
			"and a list or an object fills a json parameter."},
	}
}

func idempotencyProperty() property {
	return textProperty(200, "A held write that is sent again gives the first one's plan or outcome. "+
		"To make the same change once more on purpose, send a new key.")
}

func prepareQuery(ctx context.Context, r request) (tool.Step, error) {
	mayWrite := r.db.mayWrite(r.Caller)
	list := []sent{sentIn(r.Args)}
	parsing, err := reserveParsing(ctx, list)
	if err != nil {
		return tool.Step{Facts: r.facts}, err
	}
	defer tool.MemoryOf(ctx).Release(parsing)
	statements, err := r.decide(ctx, list, mayWrite && !r.Caller.Compact)
	st := &statements[0]
	r.facts.Attempt, st.saved = st.attempt(), r.saved != nil
	if mayWrite && st.Rule == policy.RuleScope {
		return r.deny(string(st.Rule), "Gatehouse denied this statement: query only reads for a compact credential. Send it with the tool write."), nil
	} else if refusal, refused, err := r.refuse(ctx, statements, func(_ int, reason string) string { return reason }, err); refused {
		return refusal, err
	} else if st.Writes {
		return r.db.newChangeSet(r.Caller, statements, false).step(r.facts), nil
	} else if r.saved != nil && r.saved.approval {
		return heldRead{r.db.newChangeSet(r.Caller, statements, false)}.step(r.facts), nil
	}
	return tool.Step{Untrusted: st.Untrusted, Secret: st.Secret, Budget: r.db.budget(), Facts: r.facts, Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		return r.db.answerRead(ctx, r.Caller, st, scope.AuditID)
	}}, nil
}

func (db *database) answerRead(ctx context.Context, c tool.Caller, st *statement, auditID string) (tool.Result, error) {
	result, err := db.read(ctx, c, st)
	if err != nil {
		return tool.Result{}, err
	}
	answer, spans := db.appendResult([]byte(allowed), nil, st, result, changedRows{})
	result.Release()
	return tool.Result{JSON: appendAuditID(answer, auditID), Personal: spans, RowsReturned: result.Returned}, nil
}

// toRead has a read by key keep its plan.
func (st *statement) toRead(limits policy.Limits) pgexec.Statement {
	read := pgexec.Statement{SQL: st.SQL, Params: st.params, MaxRows: limits.MaxRows, MaxBytes: limits.MaxBytes}
	if sql, key := st.Lookup(); sql != "" && key == "" {
		read.KeepPlan = true
	} else if sql != "" && len(st.params) == 0 {
		read.SQL, read.Params, read.KeepPlan = sql, []any{key}, true
	}
	return read
}

// read runs an allowed read, and gives its error as the agent gets it.
func (db *database) read(ctx context.Context, c tool.Caller, st *statement) (result pgexec.Result, err error) {
	session, read := db.sessionFor(c, st.decision), st.toRead(db.policy.Limits())
	session.Locals, read.AsArrays, read.Unseal = append(session.Locals, st.operands...), c.Compact, db.unsealer(st)
	err = db.pool.Use(func(pool *pgexec.Pool) error {
		span := startSpan(ctx, pool)
		result, err = pool.Read(ctx, session, read)
		span.endRead(st, result.Returned, err)
		return err
	})
	if e, ok := errors.AsType[*pgexec.ServerError](err); ok {
		db.explain(ctx, c, st.decision, e)
	}
	if err != nil {
		return result, db.failed(err)
	}
	return result, nil
}
