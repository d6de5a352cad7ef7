package catalog

import "github.com/gatehouse/gatehouse/policy"

// Details are what a reader wants to know of a table, and a policy doesn't.
type Details struct {
	OID       uint32
	Name      policy.Name
	Partition bool
	Comment   string
	// Readable has the columns that the role may read. It is nil if that is all of them.
	Readable []string
	// Required has the columns that can't be NULL, Defaulted those that an INSERT may
	// leave to the database, and Generated those that it must.
	Required, Defaulted, Generated []string
	// Comments and Enums go by column.
	Comments map[string]string
	Enums    map[string][]string
	// RowTypes has, for a column whose values are rows of a table or arrays of them, that table.
	RowTypes map[string]policy.Name

	UniqueKeys  []UniqueKey
	ForeignKeys []ForeignKey
}

// A UniqueKey is a unique index on plain columns, and all rows.
type UniqueKey struct {
	Primary bool
	Columns []string
}

// A ForeignKey has its columns in the order of those that it references.
type ForeignKey struct {
	Columns    []string
	Table      policy.Name
	References []string
}

// readableClass holds for the rows c of pg_class, in the schemas n, that are the
// database's own tables and views, and that the role may read some of.
const readableClass = `c.relkind IN ('r', 'p', 'f', 'v', 'm') AND c.relpersistence <> 't'
	AND n.nspname NOT IN ('pg_catalog', 'information_schema') AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')`

// TableOfType is an expression on a row of pg_attribute. It gives the policy.Name of the table or
// view that the column's type is named after, or NULL.
const TableOfType = `(SELECT pg_catalog.json_build_object('schema', rn.nspname, 'name', r.relname)
	FROM pg_catalog.pg_class r JOIN pg_catalog.pg_namespace rn ON rn.oid = r.relnamespace
	WHERE r.relkind <> 'c' AND r.oid = (SELECT coalesce((SELECT typrelid FROM pg_catalog.pg_type WHERE oid = own.typelem), own.typrelid)
		FROM pg_catalog.pg_type own WHERE own.oid = atttypid))`

// detailsQuery takes no lock on a table, and its subqueries are index lookups, as in relationsQuery.
// filter is a condition on the rows c of pg_class.
func detailsQuery(filter string) string {
	return `SELECT json_strip_nulls(row_to_json(d)) FROM (
	SELECT c.oid::int8, json_build_object('schema', n.nspname, 'name', c.relname) AS name, c.relispartition AS partition,
		CASE WHEN NOT has_table_privilege(c.oid, 'SELECT') THEN ARRAY(SELECT attname FROM pg_attribute
			WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND has_column_privilege(c.oid, attnum, 'SELECT')) END AS readable,
		a.required, a.defaulted, a.generated, a.enums, a."rowTypes", t.comment, t.comments,
		CASE WHEN c.relhasindex THEN ARRAY(SELECT json_build_object('primary', indisprimary, 'columns',
				ARRAY(SELECT a.names[array_position(a.numbers, k)] FROM unnest(indkey[:indnkeyatts - 1]) k))
			FROM pg_index WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
			ORDER BY indkey::int2[]) END AS "uniqueKeys",
		ARRAY(SELECT json_build_object('columns', ARRAY(SELECT a.names[array_position(a.numbers, k)] FROM unnest(f.conkey) k),
				'table', (SELECT json_build_object('schema', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), 'name', relname)
					FROM pg_class WHERE oid = f.confrelid),
				'references', ARRAY(SELECT (SELECT attname FROM pg_attribute WHERE attrelid = f.confrelid AND attnum = k) FROM unnest(f.confkey) k))
			FROM pg_constraint f WHERE f.conrelid = c.oid AND f.contype = 'f'
				-- Postgres repeats a foreign key for each partition of the table that it points to.
				AND (f.conparentid = 0 OR NOT EXISTS (SELECT FROM pg_constraint WHERE oid = f.conparentid AND conrelid = c.oid))
			ORDER BY f.conname) AS "foreignKeys"
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
	LATERAL (SELECT array_agg(attname) AS names, array_agg(attnum) AS numbers,
			array_agg(attname) FILTER (WHERE attnotnull) AS required,
			array_agg(attname) FILTER (WHERE atthasdef OR attidentity <> '') AS defaulted,
			array_agg(attname) FILTER (WHERE attgenerated <> '' OR attidentity = 'a') AS generated,
			json_object_agg(attname, (SELECT array_agg(enumlabel ORDER BY enumsortorder) FROM pg_type y, pg_enum
				WHERE y.oid = atttypid AND enumtypid = ANY (ARRAY[y.oid, y.typelem, y.typbasetype]))) FILTER (WHERE atttypid >= 16384) AS enums,
			json_object_agg(attname, ` + TableOfType + `) FILTER (WHERE atttypid >= 16384) AS "rowTypes"
		FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a,
	LATERAL (SELECT min(description) FILTER (WHERE objsubid = 0) AS comment,
			json_object_agg(a.names[array_position(a.numbers, objsubid::int2)], description) FILTER (WHERE objsubid = ANY (a.numbers)) AS comments
		FROM pg_description WHERE objoid = c.oid AND classoid = 'pg_class'::regclass) t
	WHERE ` + filter + ` AND ` + readableClass + `
) d`
}
