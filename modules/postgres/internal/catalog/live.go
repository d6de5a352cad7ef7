package catalog

import (
	"context"
	"encoding/json"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// What this file reads is never cached. In each function, owner is who waits for a connection.

// estimatesQuery adds up a table and its descendants. It has no answer where a part was
// never counted, or where row security hides rows from the role.
const estimatesQuery = `SELECT coalesce(json_object_agg(root, estimate), '{}') FROM (
	WITH RECURSIVE family (root, member) AS (SELECT id::oid, id::oid FROM json_array_elements_text($1::text::json) id
		UNION SELECT root, child FROM family, unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = member)) child)
	SELECT root, sum(estimate)::int8 AS estimate FROM family,
		LATERAL (SELECT row_security_active(oid) AS secured, CASE WHEN relkind = 'p' THEN 0 WHEN reltuples > 0 THEN reltuples::float8
			WHEN relkind IN ('r', 'm') THEN coalesce(nullif(pg_stat_get_live_tuples(oid), 0), CASE WHEN reltuples = 0
				AND pg_stat_get_analyze_count(oid) + pg_stat_get_autoanalyze_count(oid) > 0 THEN 0 END) END AS estimate
			FROM pg_class WHERE oid = member OFFSET 0) c
	GROUP BY root HAVING count(estimate) = count(*) AND NOT bool_or(secured)) e`

// Estimates has the number of rows that Postgres takes each table to have, if it has one.
func (c *Cache) Estimates(ctx context.Context, owner string, tables []uint32) (map[uint32]int64, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	oids, _ := json.Marshal(tables) // numbers always encode
	return inspectOne[map[uint32]int64](ctx, c.pool, c.source.roleSession(owner), estimatesQuery, string(oids))
}

const readableTablesQuery = `SELECT json_build_object('schema', n.nspname, 'tables', array_agg(c.relname))
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE NOT c.relispartition AND ` + readableClass + ` GROUP BY n.nspname`

// ReadableTables has the tables and views that the role may read, without partitions, in no order.
func (c *Cache) ReadableTables(ctx context.Context, owner string) (names []policy.Name, err error) {
	rows, err := pgexec.InspectJSON[struct {
		Schema string
		Tables []string
	}](ctx, c.pool, c.source.roleSession(owner), readableTablesQuery)
	for _, row := range rows {
		for _, table := range row.Tables {
			names = append(names, policy.Name{Schema: row.Schema, Name: table})
		}
	}
	return names, err
}

const columnRightsQuery = `SELECT json_build_object('table', json_build_object('schema', n.nspname, 'name', c.relname), 'name', attname,
		'readable', has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, attnum, 'SELECT'))
	FROM json_to_recordset($1::text::json) t ("Schema" name, "Name" name) JOIN pg_namespace n ON n.nspname = t."Schema"
	JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = t."Name" JOIN pg_attribute ON attrelid = c.oid
	WHERE attnum > 0 AND NOT attisdropped ORDER BY n.nspname, c.relname, attnum`

// A ColumnRight says whether the role may read a column.
type ColumnRight struct {
	Table    policy.Name
	Name     string
	Readable bool
}

// ColumnRights has every column of some tables.
func (c *Cache) ColumnRights(ctx context.Context, owner string, tables []policy.Name) ([]ColumnRight, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	names, _ := json.Marshal(tables) // strings always encode
	return pgexec.InspectJSON[ColumnRight](ctx, c.pool, c.source.roleSession(owner), columnRightsQuery, string(names))
}
