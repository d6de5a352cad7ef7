package roundtrip

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A journal keeps the last Undo.
type journal struct{ tool.Undo }

func (j *journal) Keep(_ context.Context, u tool.Undo) error {
	j.Undo = u
	return nil
}

func (w *world) must(err error) {
	if err != nil {
		w.Fatalf("%s", explain(err))
	}
}

func explain(err error) string {
	if e, ok := errors.AsType[*tool.Error](err); ok {
		body, _ := json.Marshal(e.Body)
		return fmt.Sprint(e.Class, ": ", e.Message, " ", e.Problems, " ", string(body))
	}
	return fmt.Sprint(err)
}

func isConflict(err error) bool {
	e, ok := errors.AsType[*tool.Error](err)
	return ok && e.Class == tool.ClassConflict
}

func (w *world) prepare(statements []statement) tool.Step {
	var list []any
	for _, st := range statements {
		params := []any{}
		for _, param := range st.params {
			params = append(params, param)
		}
		list = append(list, map[string]any{"sql": st.sql, "params": params})
	}
	name, args := "write", map[string]any{"statements": list}
	if len(list) == 1 {
		name, args = "query", list[0].(map[string]any)
	}
	args["intent"] = "test"
	catalog, err := w.provider.Catalog(w.Context())
	w.must(err)
	agent := tool.Caller{User: "owner", Credential: "token", Groups: []string{"sql.read", "sql.write"}}
	offered := catalog.Tools[slices.IndexFunc(catalog.Tools, func(t *tool.Tool) bool { return t.Name == name })]
	step, err := offered.Tailor(agent).Prepare(w.Context(), tool.Call{Caller: agent, Args: args})
	if w.must(err); step.Denial != nil {
		w.Fatalf("it is denied: %s", step.Denial.Reason)
	}
	return step
}

// checkFailure expects the error that Postgres gives a plain connection.
func (w *world) checkFailure(err error, want *pgconn.PgError) {
	if e, ok := errors.AsType[*tool.Error](err); !ok || e.Class != want.Code || !strings.Contains(explain(err), inJSON(want.Message)) {
		w.Fatalf("got %s, and Postgres says %v", explain(err), want)
	}
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

type answer struct {
	Columns  []struct{ Name string }
	Rows     []map[string]json.RawMessage
	RowCount int64
	Results  []answer
}

// checkAnswer expects the columns, rows and counts that Postgres gives a plain connection.
func (w *world) checkAnswer(statements []statement, result tool.Result, want []*pgconn.Result) {
	var whole answer
	w.must(json.Unmarshal(result.JSON, &whole))
	if len(statements) == 1 {
		whole.Results = []answer{whole}
	}
	for i, plain := range want {
		got := whole.Results[i]
		var gotColumns, wantColumns, gotRows, wantRows []string
		for _, c := range got.Columns {
			gotColumns = append(gotColumns, c.Name)
		}
		for _, field := range plain.FieldDescriptions {
			wantColumns = append(wantColumns, field.Name)
		}
		for _, r := range got.Rows {
			gotRows = append(gotRows, string(r["steady"]))
		}
		for _, r := range plain.Rows {
			wantRows = append(wantRows, string(r[0]))
		}
		slices.Sort(gotRows)
		slices.Sort(wantRows)
		// Postgres's tag doesn't count the rows of a WITH.
		counted := strings.HasPrefix(statements[i].sql, "WITH") || got.RowCount == plain.CommandTag.RowsAffected()
		// The answer numbers a column whose name is taken.
		if !counted || !slices.Equal(gotRows, wantRows) || !slices.EqualFunc(gotColumns, wantColumns, strings.HasPrefix) {
			w.Fatalf("the answer is %s, and Postgres says %s of statement %d, with %q and %q", result.JSON, plain.CommandTag, i+1, wantColumns, wantRows)
		}
	}
}
