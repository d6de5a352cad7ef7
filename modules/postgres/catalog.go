package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// catalogTimeout is apart from a policy's statement timeout, which may be too
// short for a large catalog.
const catalogTimeout = 30 * time.Second

// relationsQuery is one statement, so that it sees one moment. Its subqueries
// are index lookups, which stay fast when the planner's statistics are stale.
//
// What a view reads comes from its stored query tree. pg_depend omits the
// system catalogs, so a view over pg_authid would seem to read nothing.
const relationsQuery = `SELECT pg_catalog.row_to_json(r) FROM (
	SELECT c.oid::int8, n.nspname AS schema, c.relname AS name, c.relkind::text AS kind,
		CASE WHEN c.relkind NOT IN ('i', 'I') THEN ARRAY(SELECT attname FROM pg_catalog.pg_attribute
			WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) END AS columns,
		CASE WHEN c.relkind IN ('r', 'p', 'f') THEN ARRAY(SELECT inhparent::int8 FROM pg_catalog.pg_inherits
			WHERE inhrelid = c.oid ORDER BY inhseqno) END AS parents,
		CASE WHEN c.relkind IN ('v', 'm') THEN ARRAY(SELECT DISTINCT m[1]::int8
			FROM pg_catalog.pg_rewrite w, pg_catalog.regexp_matches(w.ev_action::text, ' :relid ([1-9][0-9]*) ', 'g') m
			WHERE w.ev_class = c.oid AND w.ev_type = '1' AND m[1]::int8 <> c.oid::int8) END AS reads,
		CASE WHEN $1 AND c.relkind IN ('v', 'm') AND n.nspname NOT IN ('pg_catalog', 'information_schema')
			THEN pg_catalog.pg_get_viewdef(c.oid) END AS definition,
		CASE WHEN c.relkind IN ('r', 'p', 'f') THEN (SELECT pg_catalog.json_object_agg(g.attname, ARRAY(
				SELECT a.attname FROM pg_catalog.pg_attrdef d, pg_catalog.pg_attribute a,
					pg_catalog.regexp_matches(d.adbin::text, ' :varattno ([0-9]+) ', 'g') m
				WHERE d.adrelid = c.oid AND d.adnum = g.attnum AND a.attrelid = c.oid AND a.attnum = m[1]::int2))
			FROM pg_catalog.pg_attribute g WHERE g.attrelid = c.oid AND g.attgenerated <> '' AND NOT g.attisdropped) END AS generated,
		CASE WHEN c.relkind IN ('i', 'I') THEN (SELECT indrelid::int8 FROM pg_catalog.pg_index
			WHERE indexrelid = c.oid) END AS "table"
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm', 'S', 'i', 'I') AND c.relpersistence <> 't' AND n.nspname <> 'pg_toast'
) r`

type relationRow struct {
	OID, Table         uint32
	Schema, Name, Kind string
	Columns            []string
	Parents, Reads     []uint32
	Definition         string
	Generated          map[string][]string
}

// A snapshot is a database's catalog at one moment.
type snapshot struct {
	catalog *policy.Catalog
	names   map[policy.Name]bool
	taken   time.Time
}

func (t *target) loadSnapshot() (*snapshot, error) {
	// Several calls may wait for this load, so none of them can cancel it.
	ctx, cancel := context.WithTimeout(context.Background(), 2*catalogTimeout)
	defer cancel()
	s := &snapshot{taken: time.Now()}
	session := pgexec.Session{Settings: pgexec.Settings{SearchPath: "pg_catalog", StatementTimeout: catalogTimeout, LockTimeout: time.Second}}
	rows, err := inspect[relationRow](ctx, t, session, relationsQuery, t.definitions.Load())
	if _, refused := errors.AsType[*pgexec.ServerError](err); refused && t.definitions.Load() {
		// Printing a view locks what it reads, which a migration or a refresh may
		// hold. Without definitions, decisions only become more cautious.
		rows, err = inspect[relationRow](ctx, t, session, relationsQuery, false)
	}
	if err != nil {
		return nil, err
	}

	byOID := make(map[uint32]policy.Name, len(rows))
	for _, row := range rows {
		byOID[row.OID] = policy.Name{Schema: row.Schema, Name: row.Name}
	}
	named := func(oids []uint32) (names []policy.Name) {
		for _, oid := range oids {
			// A view also depends on the composite types that it uses.
			if name, ok := byOID[oid]; ok {
				names = append(names, name)
			}
		}
		return names
	}
	s.names = make(map[policy.Name]bool, len(rows))
	relations := make([]policy.Relation, len(rows))
	for i, row := range rows {
		s.names[byOID[row.OID]] = true
		relations[i] = policy.Relation{
			Schema: row.Schema, Name: row.Name, Kind: policy.Kind(row.Kind[0]), Columns: row.Columns,
			Parents: named(row.Parents), Reads: named(row.Reads), Table: byOID[row.Table],
			Definition: row.Definition, Generated: row.Generated,
		}
	}
	s.catalog = policy.NewCatalog([]string{defaultSchema}, relations)
	return s, nil
}
