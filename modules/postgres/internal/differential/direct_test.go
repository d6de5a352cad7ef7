package differential

import (
	"cmp"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// An outcome is what Postgres itself makes of a query.
type outcome struct {
	err     *pgconn.PgError
	columns []column
	rows    int

	// after is set for a write.
	after state
}

type column struct {
	name string
	columnType

	// texts are the values as Postgres sent them, and values as its to_json spells them.
	texts  []*string
	values []any
}

type columnType struct {
	typeName, cast string
	composite      bool
}

// try runs a query and rolls it back.
func (db *database) try(q query, k kind) outcome {
	db.exec("BEGIN")
	defer db.exec("ROLLBACK")
	db.exec("SET LOCAL ROLE " + cmp.Or(db.role, "NONE"))
	params := make([][]byte, len(q.params))
	for i, value := range q.params {
		params[i] = paramText(value)
	}

	var o outcome
	reader := db.conn.PgConn().ExecParams(db.t.Context(), q.sql, params, nil, nil, nil)
	var types []uint32
	for _, field := range reader.FieldDescriptions() {
		o.columns, types = append(o.columns, column{name: field.Name}), append(types, field.DataTypeOID)
	}
	for ; reader.NextRow(); o.rows++ {
		for i, value := range reader.Values() {
			var text *string
			if value != nil {
				text = new(string(value))
			}
			o.columns[i].texts = append(o.columns[i].texts, text)
		}
	}
	_, err := reader.Close()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return outcome{err: failure}
	}
	must(db.t, err)
	db.exec("SET LOCAL ROLE NONE")

	for i := range o.columns {
		c := &o.columns[i]
		c.columnType = db.describe(types[i])
		c.values = db.spell(*c)
	}
	if k == write {
		o.after = db.state()
	}
	return o
}

func (db *database) describe(oid uint32) columnType {
	described, ok := db.types[oid]
	if !ok {
		const sql = `SELECT format_type(oid, NULL), format_type(oid, -1), typtype = 'c' FROM pg_type WHERE oid = $1`
		must(db.t, db.conn.QueryRow(db.t.Context(), sql, oid).Scan(&described.typeName, &described.cast, &described.composite))
		db.types[oid] = described
	}
	return described
}

func (db *database) spell(c column) []any {
	if c.typeName == "record" || len(c.texts) == 0 {
		return c.records()
	}
	sql := `SELECT json_agg(v::` + c.cast + ` ORDER BY n) FROM unnest($1::text[]) WITH ORDINALITY u (v, n)`
	var list []byte
	must(db.t, db.conn.QueryRow(db.t.Context(), sql, c.texts).Scan(&list))
	return fromJSON(db.t, list).([]any)
}

func (c column) records() []any {
	values := make([]any, len(c.texts))
	for i, text := range c.texts {
		values[i] = anonymousRecord(text)
	}
	return values
}
