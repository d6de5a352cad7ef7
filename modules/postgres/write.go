package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
)

const maxStatements = 100

func writeTool() definition {
	full := definition{
		name:  "write",
		title: "Run several SQL statements as one change",
		description: "Run PostgreSQL statements in order, in one transaction: if one fails, nothing changes. " +
			"Each is checked as in query, and sees what the earlier ones did, so it can select a new row's key. " +
			"Send no BEGIN or COMMIT. If any must be approved, a person approves them all at once. The answer has one of results for each.",
		writes: true, core: true,
		arguments: map[string]property{
			"statements": {
				Type: "array", MinItems: 1, MaxItems: maxStatements, Description: "The statements, in order.",
				Items: &property{
					Type: "object", Description: "One statement and its values.", Required: []string{"sql"}, AdditionalProperties: new(false),
					Properties: map[string]property{"sql": sqlProperty(), "params": paramsProperty()},
				},
			},
			"idempotency_key": idempotencyProperty(),
		},
		required: []string{"statements", "intent"},
		database: "The database to run them on.", needsDatabase: true,
		prepare: prepareWrite, recall: recallWrite,
	}
	// A compact caller has no other tool that changes a table, and searches for it by these words.
	compact := full
	compact.title = "Insert, update or delete rows in SQL database tables"
	compact.description += " Their rows are objects."
	full.compact = &compact
	return full
}

// A sent is a statement as the agent gave it.
type sent struct {
	sql    string
	params []any
}

func sentIn(args map[string]any) sent {
	sql, _ := args["sql"].(string)
	params, _ := args["params"].([]any)
	return sent{sql, params}
}

func listIn(call tool.Call) (list []sent) {
	items, _ := call.Args["statements"].([]any)
	for _, item := range items {
		args, _ := item.(map[string]any)
		list = append(list, sentIn(args))
	}
	return list
}

// reserveParsing counts the trees of long statements, which can take a hundred times their
// text. With the longest, a call is the one large request of the gateway.
func reserveParsing(ctx context.Context, list []sent) (bytes int, err error) {
	const long, perByte, most = 8 << 10, 100, 92 << 20
	for _, s := range list {
		if len(s.sql) > long {
			bytes = min(most, bytes+perByte*len(s.sql))
		}
	}
	return bytes, tool.MemoryOf(ctx).Reserve(ctx, bytes)
}

type statementAttempt struct {
	SQL         string `json:"sql_raw"`
	Fingerprint string `json:"sql_fingerprint"`
	Params      []any  `json:"params,omitempty"`
}

// writeAttempt has all the texts in the place where a reader of the log looks for one.
type writeAttempt struct {
	SQL        string             `json:"sql_raw"`
	Statements []statementAttempt `json:"statements"`
}

func prepareWrite(ctx context.Context, r request) (tool.Step, error) {
	list := listIn(r.Call)
	parsing, err := reserveParsing(ctx, list)
	if err != nil {
		return tool.Step{Facts: r.facts}, err
	}
	defer tool.MemoryOf(ctx).Release(parsing)
	statements, err := r.decide(ctx, list, r.db.mayWrite(r.Caller))
	var attempt writeAttempt
	var texts []string
	for _, st := range statements {
		attempt.Statements, texts = append(attempt.Statements, st.attempt()), append(texts, st.LogSQL)
	}
	attempt.SQL = joinStatements(texts)
	r.facts.Attempt = attempt
	if refusal, refused, err := r.refuse(ctx, statements, aboutStatement, err); refused {
		return refusal, err
	}
	return r.db.newChangeSet(r.Caller, statements, true).step(r.facts), nil
}

func (st statement) attempt() statementAttempt {
	return statementAttempt{SQL: st.LogSQL, Fingerprint: st.Fingerprint, Params: st.params}
}

// decide gives the verdicts on a call's statements, and notes them in its facts. Its
// error is that of database.decide, or of the vault.
func (r *request) decide(ctx context.Context, list []sent, mayWrite bool) ([]statement, error) {
	requests := make([]policy.Request, len(list))
	for i, s := range list {
		requests[i] = policy.Request{SQL: s.sql, MayWrite: mayWrite, Params: &list[i].params}
	}
	decisions, err := r.db.decide(ctx, true, requests...)
	statements := make([]statement, len(list))
	var types []string
	for i, d := range decisions {
		d.Verdict = d.WithParams(list[i].params).WithAttributes(r.Caller.Attributes)
		statements[i], r.facts.Tables = statement{decision: d, params: list[i].params}, slices.Concat(r.facts.Tables, d.Tables, d.Beneath)
		if !slices.Contains(types, d.StatementType) {
			types = append(types, d.StatementType)
		}
	}
	slices.Sort(r.facts.Tables)
	r.facts.StatementType, r.facts.Tables = strings.Join(types, ", "), slices.Compact(r.facts.Tables)
	if err != nil {
		return statements, err
	}
	return statements, r.restoreTokens(ctx, statements)
}
