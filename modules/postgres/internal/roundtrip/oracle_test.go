package roundtrip

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

func (w *world) exec(sql string) []*pgconn.Result {
	results, err := w.plain.Exec(w.Context(), sql).ReadAll()
	if err != nil {
		w.Fatalf("%s: %v", sql, err)
	}
	return results
}

func (w *world) dump() dump {
	tables, queries := []string{}, []string{}
	add := func(name, only string) {
		tables, queries = append(tables, qualified(name)), append(queries, "SELECT tableoid || ' ' || ctid, * FROM "+only+quote(name))
	}
	add("feed", "")
	add("log", "")
	for _, t := range w.tables {
		if t.heir == "" {
			add(t.name, "")
		} else {
			add(t.name, "ONLY ")
			add(t.heir, "")
		}
	}
	d := dump{}
	for i, result := range w.exec(strings.Join(queries, ";")) {
		for _, values := range result.Rows {
			r := row{string(values[0]), map[string]string{}}
			for j, field := range result.FieldDescriptions[1:] {
				r.values[field.Name] = spell(inWords(field, values[j+1]))
			}
			d[tables[i]] = append(d[tables[i]], r)
		}
	}
	return d
}

func inWords(field pgconn.FieldDescription, value []byte) *string {
	switch {
	case value == nil:
		return nil
	case field.DataTypeOID == pgtype.BoolOID:
		return new(fmt.Sprint(string(value) == "t"))
	}
	return new(string(value))
}

// A rehearsal is what statements do when nothing captures them.
type rehearsal struct {
	failure *pgconn.PgError
	results []*pgconn.Result
	// effect spells the rows that each statement ends and leaves, bar what varies.
	effect string
	after  dump
}

// rehearse ends its transaction as it is told: by ROLLBACK, or by COMMIT for other people's work.
func (w *world) rehearse(statements []statement, end string) (r rehearsal) {
	w.exec("BEGIN")
	defer w.exec(end)
	start := w.dump()
	r.after = start
	for _, st := range statements {
		var params [][]byte
		for _, param := range st.params {
			params = append(params, []byte(param))
		}
		reader := w.plain.ExecParams(w.Context(), st.sql, params, nil, nil, nil)
		fields := append([]pgconn.FieldDescription(nil), reader.FieldDescriptions()...)
		result := reader.Read()
		if r.failure = w.refusal(result.Err); r.failure != nil {
			return r
		}
		result.FieldDescriptions = fields
		before := r.after
		r.results, r.after = append(r.results, result), w.dump()
		ended := before.without(r.after)
		own := ended.without(start)
		r.effect += fmt.Sprint("\nends", w.bag(ended.without(own), nothing), w.bag(own, st.unsteady), "\nleaves", w.bag(r.after.without(before), st.unsteady))
	}
	_, err := w.plain.Exec(w.Context(), "SET CONSTRAINTS ALL IMMEDIATE").ReadAll()
	r.failure = w.refusal(err)
	return r
}

func (st statement) unsteady(t *table, c *column) bool { return st.varies[c] || c == t.stamp }

// refusal takes an error that the data is the cause of. Any other is the generator's fault.
func (w *world) refusal(err error) *pgconn.PgError {
	e, _ := errors.AsType[*pgconn.PgError](err)
	if err != nil && (e == nil || strings.HasPrefix(e.Code, "42")) {
		w.Fatalf("a drawn statement is wrong: %v", err)
	}
	return e
}
