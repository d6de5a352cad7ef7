package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// unchecked is the witness of a write whose rows could not be shown.
const unchecked = "unchecked"

// targetQuery gives a writeTarget.
const targetQuery = `SELECT json_build_object('schema', n.nspname, 'name', c.relname,
	'stored', c.relkind IN ('r', 'p'),
	'indirect', c.relkind IN ('r', 'p') AND c.relhasrules
		OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgenabled <> 'D'),
	'cascades', ARRAY(SELECT DISTINCT conrelid::regclass::text FROM pg_constraint
		WHERE confrelid = c.oid AND confdeltype IN ('c', 'n', 'd') AND conparentid = 0),
	'columns', (SELECT json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod),
			'default', pg_get_expr(adbin, adrelid), 'generated', attgenerated <> '') ORDER BY attnum)
		FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
		WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
	'key', (SELECT array_agg(attname ORDER BY k) FROM pg_index, generate_series(0, indnkeyatts - 1) k, pg_attribute
		WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
			AND (attrelid, attnum) = (indrelid, indkey[k])
		GROUP BY indexrelid, indisprimary HAVING bool_and(attnotnull) ORDER BY indisprimary DESC, indexrelid LIMIT 1),
	'uniques', (SELECT json_agg(json_build_object('name', i.relname, 'predicate', pg_get_expr(indpred, indrelid),
			'nullsEqual', pg_get_indexdef(indexrelid) LIKE '%) NULLS NOT DISTINCT%',
			'expressions', ARRAY(SELECT pg_get_indexdef(indexrelid, k, false) FROM generate_series(1, indnkeyatts) k)))
		FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = c.oid AND indisunique AND indisvalid),
	'volatile', ARRAY(SELECT DISTINCT proname FROM pg_proc WHERE provolatile = 'v'))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = $1::regclass`

type writeTarget struct {
	policy.Table
	// Indirect says that it has triggers or rules.
	Indirect bool
	// Cascades are the tables that a delete from it changes too.
	Cascades []string
}

// A writePreview is what a write would do, as seen in one transaction.
type writePreview struct {
	policy.Preview
	target writeTarget
	rows   previewRows
}

// previewRows is the result of policy.Preview.Rows.
type previewRows struct {
	Counts                  map[string]int64
	Sample                  [][]*string
	Witness, Tables, Places string
}

// A previewError is the failure of our SELECT, for a write that Postgres planned.
type previewError struct{ *pgexec.ServerError }

func (e previewError) Unwrap() error { return e.ServerError }

func (q *queryCall) readPreview(tx *pgexec.Tx) (p writePreview, err error) {
	params, err := tx.Params(q.statement)
	if err != nil {
		return p, err
	}
	if name := q.verdict.Target; name != (policy.Name{}) {
		if err := readJSON(tx, targetQuery, pgexec.Texts(sqlquote.Identifier(name.Schema, name.Name)), &p.target); err != nil {
			return p, err
		}
	}
	if p.Preview, err = q.db.policy.Preview(q.verdict, p.target.Table); err != nil {
		return p, err
	}
	if p.Plan != "" {
		_, err = tx.Value(p.Plan, params)
	}
	planned := err == nil
	if planned && p.Rows != "" {
		err = readJSON(tx, p.Rows, params, &p.rows)
	}
	if e, ok := errors.AsType[*pgexec.ServerError](err); ok {
		// It points into a text that the agent didn't write.
		e.Position = 0
		withhold(e, q.verdict.ErrorRisk)
		// Cardinality, data and constraint errors would end the write too, and a
		// lock may soon be free.
		if planned && !e.EndsLongTransaction() && !slices.Contains([]string{"21", "22", "23", "40", "55"}, e.Class()) {
			return p, previewError{e}
		}
	}
	return p, err
}

func readJSON(tx *pgexec.Tx, sql string, params pgexec.Params, into any) error {
	text, err := tx.Value(sql, params)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func (p writePreview) count() int64 {
	return p.rows.Counts["insert"] + p.rows.Counts["update"] + p.rows.Counts["delete"]
}

func (p writePreview) witness() string {
	if p.Unknown != "" {
		return unchecked
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, p.rows.Counts, p.rows.Witness)))
}

func (q *queryCall) preview(ctx context.Context) (tool.Effect, error) {
	var p writePreview
	err := q.db.pool.Use(func(pool *pgexec.Pool) error {
		return pool.Examine(ctx, q.session, func(tx *pgexec.Tx) (err error) {
			p, err = q.readPreview(tx)
			return err
		})
	})
	if e, ok := errors.AsType[previewError](err); ok {
		p.Unknown = "Its rows can't be counted or checked beforehand. Read the statement. Postgres said of the preview: " + e.Error()
	} else if err != nil {
		return tool.Effect{}, q.db.failed(err)
	}
	return q.effect(p)
}
