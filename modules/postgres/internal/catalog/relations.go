package catalog

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/policy"
)

// listedClass holds for the rows of pg_class that a snapshot has.
const listedClass = `relkind IN ('r', 'p', 'f', 'v', 'm', 'S', 'i', 'I') AND relpersistence <> 't'
	AND relnamespace <> 'pg_toast'::regnamespace::oid`

// relationsQuery is one statement, so that it sees one moment. Its subqueries
// are index lookups, which stay fast when the planner's statistics are stale.
// Postgres's own views are checked by name, so their queries are not read.
// filter is a condition on pg_class.
func relationsQuery(filter string) string {
	return `SELECT row_to_json(r) FROM (
	SELECT c.oid::int8, n.nspname AS schema, c.relname AS name, c.relkind::text AS kind, a.columns, a.types, a."baseTypes",
		CASE WHEN c.relkind IN ('r', 'p', 'f') THEN ARRAY(SELECT inhparent::int8 FROM pg_inherits
			WHERE inhrelid = c.oid ORDER BY inhseqno) END AS parents,
		CASE WHEN c.relkind IN ('r', 'p') AND c.relhasindex THEN (SELECT indkey[:indnkeyatts - 1] FROM pg_index
			WHERE indrelid = c.oid AND indisprimary AND indimmediate) END AS key, a.numbers,
		CASE WHEN c.relkind IN ('r', 'p') AND c.relhasindex THEN (SELECT json_object_agg(conname, conkey) FROM pg_constraint
			WHERE conrelid = c.oid AND contype IN ('p', 'u', 'x')) END AS constraints,
		CASE WHEN c.relhasindex THEN ARRAY(SELECT indkey[0] FROM pg_index WHERE indrelid = c.oid AND indkey[0] > 0 AND indpred IS NULL) END AS indexed,
		CASE WHEN c.relkind = 'p' THEN (SELECT partattrs::int2[] || ARRAY(SELECT m[1]::int2
			FROM regexp_matches(partexprs::text, ' :varattno ([0-9]+) ', 'g') m) FROM pg_partitioned_table WHERE partrelid = c.oid) END AS "partitionKey",
		CASE WHEN w.tree IS NOT NULL THEN ` + idsIn("w.tree", "relid") + `::int8[] END AS reads,
		CASE WHEN w.tree IS NOT NULL THEN ` + callsIn("w.tree") + ` END AS calls,
		CASE WHEN w.tree IS NOT NULL THEN ` + castsIn("w.tree") + ` END AS casts,
		CASE WHEN $1 AND w.tree IS NOT NULL THEN pg_get_viewdef(c.oid) END AS definition,
		EXISTS (SELECT FROM pg_options_to_table(c.reloptions)
			WHERE CASE WHEN option_name = 'security_barrier' THEN option_value::bool END) AS barrier,
		coalesce(strpos(w.tree, ' :hasTargetSRFs true') > 0, false) AS "returnsSets",
		c.relhasrules AND EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type <> '1') AS "hasRules", c.relhastriggers AS "hasTriggers",
		CASE WHEN a.generates THEN (SELECT json_object_agg(g.attname, ARRAY(
				SELECT a.attname FROM pg_attrdef d, pg_attribute a, regexp_matches(d.adbin::text, ' :varattno ([0-9]+) ', 'g') m
				WHERE d.adrelid = c.oid AND d.adnum = g.attnum AND a.attrelid = c.oid AND a.attnum = m[1]::int2))
			FROM pg_attribute g WHERE g.attrelid = c.oid AND g.attgenerated <> '' AND NOT g.attisdropped) END AS generated,
		CASE WHEN c.relkind IN ('i', 'I') THEN (SELECT indrelid::int8 FROM pg_index WHERE indexrelid = c.oid) END AS "table",
		json_build_object('class', c.hash, 'columns', a.checksum,
			'parents', (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_inherits WHERE inhrelid = c.oid),
			'children', CASE WHEN c.relhassubclass THEN (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_inherits WHERE inhparent = c.oid) END,
			'rules', CASE WHEN c.relkind IN ('v', 'm') THEN (SELECT coalesce(sum(` + rowHash + `), 0) FROM pg_rewrite WHERE ev_class = c.oid) END
		) AS checksums
	FROM (SELECT *, ` + classHash + ` AS hash FROM pg_class WHERE ` + listedClass + ` AND ` + filter + `) c
	JOIN pg_namespace n ON n.oid = c.relnamespace,
	LATERAL (SELECT CASE WHEN c.relkind IN ('v', 'm') AND n.nspname NOT IN ('pg_catalog', 'information_schema')
		THEN (SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1') END AS tree OFFSET 0) w,
	LATERAL (SELECT sum(hash) AS checksum, bool_or(attgenerated <> '') AS generates,
			array_agg(attname) FILTER (WHERE NOT attisdropped) AS columns,
			array_agg(attnum) FILTER (WHERE NOT attisdropped) AS numbers,
			array_agg(format_type(atttypid, atttypmod)) FILTER (WHERE NOT attisdropped) AS types,
			json_object_agg(attname, (WITH RECURSIVE d (id, modifier, depth) AS (SELECT atttypid, atttypmod, 0 UNION ALL
					SELECT typbasetype, typtypmod, depth + 1 FROM d, LATERAL (SELECT * FROM pg_type WHERE oid = id OFFSET 0) t WHERE typtype = 'd')
				SELECT format_type(id, modifier) FROM d ORDER BY depth DESC LIMIT 1)) FILTER (WHERE atttypid >= 10000) AS "baseTypes"
		FROM (SELECT attname, attnum, atttypid, atttypmod, attisdropped, attgenerated, ` + rowHash + ` AS hash FROM pg_attribute
			WHERE c.relkind NOT IN ('i', 'I') AND attrelid = c.oid AND attnum > 0 ORDER BY attnum) a) a
) r`
}

type relationRow struct {
	OID, Table            uint32
	Schema, Name, Kind    string
	Columns, Types, Casts []string
	// Numbers has the number of each column. The keys and constraints list such
	// numbers, with 0 for an expression.
	Numbers, Key, PartitionKey, Indexed         []int
	Constraints                                 map[string][]int
	BaseTypes                                   map[string]string
	Parents, Reads                              []uint32
	Calls                                       []policy.Name
	Definition                                  string
	Barrier, ReturnsSets, HasRules, HasTriggers bool
	Generated                                   map[string][]string
	Checksums                                   relationChecksums
}

func (row relationRow) name() policy.Name { return policy.Name{Schema: row.Schema, Name: row.Name} }

func (row relationRow) entry() *entry {
	return &entry{
		id: row.OID, oid: strconv.FormatUint(uint64(row.OID), 10), relationChecksums: row.Checksums,
		numbers: row.Numbers, usesOwnTypes: len(row.BaseTypes)+len(row.Casts) > 0,
	}
}

func (row relationRow) relation(byOID map[uint32]policy.Name) policy.Relation {
	named := func(oids []uint32) (names []policy.Name) {
		for _, oid := range oids {
			// Before Postgres 16, the query of a view also names the view.
			if name, ok := byOID[oid]; ok && oid != row.OID {
				names = append(names, name)
			}
		}
		return names
	}
	r := policy.Relation{
		Schema: row.Schema, Name: row.Name, Kind: policy.Kind(row.Kind[0]),
		Columns: row.Columns, Types: row.Types, BaseTypes: slices.Clone(row.Types),
		Parents: named(row.Parents), Reads: named(row.Reads), Table: byOID[row.Table],
		Definition: row.Definition, Barrier: row.Barrier, ReturnsSets: row.ReturnsSets, HasRules: row.HasRules,
		Calls: row.Calls, Casts: row.Casts, Generated: row.Generated, HasTriggers: row.HasTriggers, Indexed: row.columnsOf(row.Indexed),
	}
	for i, column := range row.Columns {
		r.BaseTypes[i] = cmp.Or(row.BaseTypes[column], row.Types[i])
	}
	r.PrimaryKey, r.PartitionKey = row.columnsOf(row.Key), row.columnsOf(row.PartitionKey)
	for name, numbers := range row.Constraints {
		if r.Constraints == nil {
			r.Constraints = map[string][]string{}
		}
		if !slices.Contains(numbers, 0) {
			r.Constraints[name] = row.columnsOf(numbers)
		}
	}
	return r
}

func (row relationRow) columnsOf(numbers []int) (columns []string) {
	for i, column := range row.Columns {
		if slices.Contains(numbers, row.Numbers[i]) {
			columns = append(columns, column)
		}
	}
	return columns
}
