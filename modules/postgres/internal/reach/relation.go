package reach

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// events are kinds of change, as bits of pg_trigger.tgtype.
type events int

const (
	inserts events = 1 << (iota + 2)
	deletes
	updates
)

// A Relation is a table or a view, as the role of the session finds it.
type Relation struct {
	OID          uint32
	Schema, Name string
	Kind         string
	Columns      []Column
	// Numbers has the attnum of each column, and sources the origins of a view's.
	Numbers []int
	sources map[int]source
	// Key is the primary key, or else a unique one that can't be null.
	Key []string
	// Uniques has the plain columns of each unique index.
	Uniques [][]string

	MaySelect, MayInsert, MayUpdate, MayDelete bool
	RowSecurity, HasRules                      bool

	// Root is the top of a partition's tree, and else the relation itself.
	Root policy.Name
	// Parent is set for a partition. Beneath has what a view reads, or else the
	// partitions and children.
	Parent    uint32
	Beneath   []uint32
	Referrers []foreignKey

	// Triggers are the changes that fire a trigger or a rule. Functions are those that call a
	// volatile function of the database's own, as a default, a check or row security may.
	Triggers, Functions events

	// Version changes with the definition.
	Version int64
}

// A Column has its Type and its Default as SQL.
type Column struct {
	Name, Type, Default string
	Generated           bool
	// Identity is "a" for GENERATED ALWAYS, and "d" for BY DEFAULT.
	Identity string
}

// A foreignKey of Table has actions as pg_constraint spells them.
type foreignKey struct {
	Table               uint32
	Columns, Referenced []string
	OnDelete, OnUpdate  string
}

func acts(action string) bool { return action == "c" || action == "n" || action == "d" }

var (
	quotedText     = regexp.MustCompile(`'[^']*'`)
	varyingDefault = regexp.MustCompile(`\b(nextval|now|random|random_normal|\w+_timestamp|timeofday)\(|\b(CURRENT_DATE|CURRENT_TIME|LOCALTIME)`)
)

// DefaultVaries reports whether the default draws on a sequence, the clock or chance.
func (c Column) DefaultVaries() bool {
	return c.Identity != "" || !c.Generated && varyingDefault.MatchString(quotedText.ReplaceAllString(c.Default, ""))
}

// QualifiedName is the one that a policy knows it by.
func (r *Relation) QualifiedName() policy.Name { return policy.Name{Schema: r.Schema, Name: r.Name} }

// ActsOn has the columns of a table that foreign keys set when one of this one's keys changes.
func (r *Relation) ActsOn(table *Relation) (columns []string) {
	for _, key := range r.Referrers {
		if key.Table == table.OID && acts(key.OnUpdate) {
			columns = append(columns, key.Columns...)
		}
	}
	return columns
}

// Identifier is its name in SQL.
func (r *Relation) Identifier() string { return sqlquote.Identifier(r.Schema, r.Name) }

// Partitioned reports whether its rows are in partitions.
func (r *Relation) Partitioned() bool { return r.Kind == string(policy.KindPartitionedTable) }

// Item names a table in FROM, with its partitions and without its inheritance children,
// which have columns of their own.
func (r *Relation) Item() string {
	if r.Partitioned() {
		return r.Identifier()
	}
	return "ONLY " + r.Identifier()
}

// Position is that of a column, or -1.
func (r *Relation) Position(column string) int {
	return slices.IndexFunc(r.Columns, func(c Column) bool { return c.Name == column })
}

// VersionOf is SQL for the sum of the Version of an array of relations. Each row that defines
// one adds a hash of the transaction that wrote it. A foreign key comes with triggers.
func VersionOf(oids string) string {
	return fmt.Sprintf(`(SELECT coalesce(sum(hashtext(xmin::text)), 0) FROM (
		SELECT xmin FROM pg_class WHERE oid = ANY (%s)
		UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY (%[1]s) AND attnum > 0
		UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid = ANY (%[1]s)
		UNION ALL SELECT xmin FROM pg_inherits WHERE inhparent = ANY (%[1]s)
		UNION ALL SELECT xmin FROM pg_rewrite WHERE ev_class = ANY (%[1]s)) AS definition (xmin))`, oids)
}

func columnNames(relation, numbers string) string {
	return `ARRAY(SELECT attname FROM unnest(` + numbers + `) WITH ORDINALITY k (number, n)
		JOIN pg_attribute ON attrelid = ` + relation + ` AND attnum = number ORDER BY n)`
}

// callsVolatile takes a query for objects, as pg_depend has them. The extensions that
// defaults use most only make random values.
func callsVolatile(objects string) string {
	return `EXISTS (SELECT FROM (` + objects + `) o (class, id) JOIN pg_depend d ON (d.classid, d.objid) = (o.class, o.id)
		JOIN pg_proc f ON d.refclassid = 'pg_proc'::regclass AND f.oid = d.refobjid AND f.provolatile = 'v'
		WHERE NOT EXISTS (SELECT FROM pg_depend m JOIN pg_extension e ON e.oid = m.refobjid
			WHERE (m.classid, m.objid, m.deptype) = (d.refclassid, f.oid, 'e') AND extname IN ('uuid-ossp', 'pgcrypto')))`
}

const (
	beneath = `SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid
		UNION SELECT refobjid FROM pg_rewrite w JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = w.oid
			WHERE ev_class = c.oid AND ev_type = '1' AND refclassid = 'pg_class'::regclass AND refobjid <> c.oid`

	// A foreign key has a trigger on the table that it refers to, by which an index finds it.
	referrers = `SELECT DISTINCT ON (k.oid) k.* FROM pg_trigger g JOIN pg_constraint k ON k.oid = tgconstraint
		WHERE tgrelid = c.oid AND confrelid = c.oid`
	acting = `confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')`

	// Before version 15, tgisinternal also marks a partition's copy of its parent's trigger.
	ownTrigger = `NOT EXISTS (SELECT FROM pg_constraint k WHERE k.oid = tgconstraint AND contype <> 't')`

	uniqueIndexes = `FROM pg_index WHERE indrelid = c.oid AND indisunique AND indisvalid`
	indexColumns  = `(indkey::int2[])[:indnkeyatts - 1]`

	defaults = `SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = c.oid
		UNION ALL SELECT 'pg_type'::regclass::oid, atttypid FROM pg_attribute WHERE attrelid = c.oid`
	checks = `SELECT tableoid, oid FROM pg_constraint WHERE conrelid = c.oid
		UNION ALL SELECT k.tableoid, k.oid FROM pg_attribute JOIN pg_constraint k ON contypid = atttypid WHERE attrelid = c.oid`
	policies = `SELECT tableoid, oid FROM pg_policy WHERE polrelid = c.oid`
)

// relationsQuery describes a relation, and all that a write to it can go on to.
func relationsQuery() string {
	return `WITH RECURSIVE reached (oid) AS (
		SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2
		UNION
		SELECT next FROM reached c, LATERAL (` + beneath + ` UNION SELECT conrelid FROM (` + referrers + `) k WHERE ` + acting + `) AS s (next))
	SELECT json_build_object('oid', c.oid::int8, 'schema', nspname, 'name', relname, 'kind', relkind,
		'columns', ARRAY(SELECT json_build_object('name', attname, 'type', format_type(atttypid, atttypmod), 'identity', attidentity,
				'generated', attgenerated <> '', 'default', coalesce(pg_get_expr(adbin, adrelid), (SELECT typdefault FROM pg_type WHERE oid = atttypid)))
			FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
			WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
		'numbers', ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
		'key', (SELECT ` + columnNames("c.oid", indexColumns) + uniqueIndexes + ` AND indpred IS NULL AND indexprs IS NULL
			AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (` + indexColumns + `) AND NOT attnotnull)
			ORDER BY indisprimary DESC, indexrelid LIMIT 1),
		'uniques', ARRAY(SELECT to_json(` + columnNames("c.oid", indexColumns) + `) ` + uniqueIndexes + `),
		'maySelect', has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
		'mayInsert', has_any_column_privilege(c.oid, 'INSERT'), 'mayUpdate', has_any_column_privilege(c.oid, 'UPDATE'),
		'mayDelete', has_table_privilege(c.oid, 'DELETE'), 'rowSecurity', row_security_active(c.oid), 'hasRules', rules.events > 0,
		'root', (SELECT json_build_object('schema', s.nspname, 'name', top.relname) FROM pg_class top JOIN pg_namespace s ON s.oid = top.relnamespace
			WHERE top.oid = coalesce(pg_partition_root(c.oid), c.oid)),
		'parent', (SELECT inhparent::int8 FROM pg_inherits WHERE relispartition AND inhrelid = c.oid),
		'beneath', ARRAY(` + beneath + `)::int8[],
		'referrers', ARRAY(SELECT json_build_object('table', conrelid::int8, 'onDelete', confdeltype, 'onUpdate', confupdtype,
			'columns', ` + columnNames("conrelid", "conkey") + `, 'referenced', ` + columnNames("confrelid", "confkey") + `) FROM (` + referrers + `) k),
		'triggers', rules.events | (SELECT coalesce(bit_or(tgtype), 0) FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled <> 'D' AND ` + ownTrigger + `),
		'functions', ` + callsVolatile(defaults) + `::int * 4 | ` + callsVolatile(checks) + `::int * 20 | ` + callsVolatile(policies) + `::int * 28,
		'version', ` + VersionOf("ARRAY[c.oid]") + `),
		coalesce((SELECT ev_action::text FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1'), '')
	FROM reached JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace,
		LATERAL (SELECT coalesce(bit_or(CASE ev_type WHEN '3' THEN 4 WHEN '4' THEN 8 WHEN '2' THEN 16 END), 0) AS events
			FROM pg_rewrite WHERE ev_class = c.oid) AS rules
	WHERE relkind IN ('r', 'p', 'v', 'f')`
}

// A family is a relation, and all that a write to it can go on to. root is nil if it doesn't exist.
type family struct {
	root  *Relation
	byOID map[uint32]*Relation
}

func readFamily(tx *pgexec.Tx, name policy.Name) (family, error) {
	// The planner expects many rows of a recursive query, and would have it compiled.
	rows, err := tx.Rows(pgexec.Query{SQL: `SELECT current_setting('jit'), set_config('jit', 'off', true)`})
	if err != nil {
		return family{}, err
	}
	jit := rows[0][0]
	if rows, err = tx.Rows(pgexec.Query{SQL: relationsQuery(), Params: []string{name.Schema, name.Name}, KeepPlan: true}); err != nil {
		return family{}, err
	}
	tx.Queue(pgexec.Query{SQL: `SELECT set_config('jit', $1, true)`, Params: []string{jit}})
	f := family{byOID: make(map[uint32]*Relation, len(rows))}
	for _, row := range rows {
		r := new(Relation)
		if err := json.Unmarshal([]byte(row[0]), r); err != nil {
			return family{}, fmt.Errorf("read the definition of %s: %w", name, err)
		}
		r.sources = sourcesIn(row[1])
		if f.byOID[r.OID] = r; r.QualifiedName() == name {
			f.root = r
		}
	}
	return f, nil
}
