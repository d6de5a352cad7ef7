package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/policy"
)

const describeQuery = `SELECT pg_catalog.row_to_json(t) FROM (
	SELECT n.nspname AS schema, c.relname AS name, ` + kindOfRelation + ` AS kind,
		pg_catalog.obj_description(c.oid, 'pg_class') AS comment,
		ARRAY(SELECT pg_catalog.json_build_object(
				'name', a.attname, 'type', pg_catalog.format_type(a.atttypid, a.atttypmod),
				'nullable', NOT (a.attnotnull OR y.typnotnull),
				'default', CASE a.attgenerated WHEN '' THEN pg_catalog.pg_get_expr(d.adbin, d.adrelid) END,
				'generated', CASE WHEN a.attgenerated <> '' THEN pg_catalog.pg_get_expr(d.adbin, d.adrelid) END,
				'identity', CASE a.attidentity WHEN 'a' THEN 'always' WHEN 'd' THEN 'by default' END,
				'comment', pg_catalog.col_description(c.oid, a.attnum),
				'enum_values', ARRAY(SELECT enumlabel FROM pg_catalog.pg_enum
					WHERE enumtypid IN (y.oid, y.typelem, y.typbasetype) ORDER BY enumsortorder))
			FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type y ON y.oid = a.atttypid
			LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
			WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum) AS columns,
		(SELECT pg_catalog.json_object_agg(attname, ` + catalog.TableOfType + `) FROM pg_catalog.pg_attribute
			WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS "rowTypes",
		ARRAY(SELECT pg_catalog.json_build_object(
				'name', k.conname, 'type', k.contype::text,
				'columns', ARRAY(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = k.conrelid
					AND attnum = ANY (k.conkey) ORDER BY pg_catalog.array_position(k.conkey, attnum)),
				'references', pg_catalog.json_build_object('schema', fn.nspname, 'table', f.relname,
					'columns', ARRAY(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = k.confrelid
						AND attnum = ANY (k.confkey) ORDER BY pg_catalog.array_position(k.confkey, attnum))))
			FROM pg_catalog.pg_constraint k LEFT JOIN pg_catalog.pg_class f ON f.oid = k.confrelid
			LEFT JOIN pg_catalog.pg_namespace fn ON fn.oid = f.relnamespace
			WHERE k.conrelid = c.oid AND k.contype IN ('p', 'u', 'f')
				-- Postgres repeats a foreign key for each partition of the table that it points to.
				AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE oid = k.conparentid AND conrelid = c.oid)
			ORDER BY k.conname) AS constraints,
		ARRAY(SELECT pg_catalog.json_build_object('name', i.relname, 'unique', x.indisunique,
				'definition', pg_catalog.pg_get_indexdef(x.indexrelid))
			FROM pg_catalog.pg_index x JOIN pg_catalog.pg_class i ON i.oid = x.indexrelid
			WHERE x.indrelid = c.oid AND x.indisvalid ORDER BY i.relname) AS indexes
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
	WHERE n.nspname = $1::text AND c.relname = $2::text AND c.relkind IN ('r', 'p', 'f', 'v', 'm')
) t`

func describeTableTool() definition {
	return definition{
		name:  "describe_table",
		title: "Describe a table",
		description: "Show the columns of a table or view, with their types, defaults, comments, enum values and masks, " +
			"and its keys, foreign keys and indexes. Use it before you write a query or a join.",
		arguments: map[string]property{
			"table":  textProperty(maxNameLength, "The table's name as list_tables shows it, without quotes."),
			"schema": textProperty(maxNameLength, "The table's schema. Without it, the table is looked up as in a query."),
		},
		required: []string{"table"},
		database: "The database that has the table.", needsDatabase: true,
		prepare: prepareDescribe,
	}
}

type column struct {
	Name       string   `json:"name"`
	Type       string   `json:"type"`
	Nullable   bool     `json:"nullable"`
	Default    *string  `json:"default"`
	Generated  string   `json:"generated,omitempty"`
	Identity   string   `json:"identity,omitempty"`
	Comment    string   `json:"comment,omitempty"`
	EnumValues []string `json:"enum_values,omitempty"`
	Mask       string   `json:"mask,omitempty"`
	Note       string   `json:"note,omitempty"`
}

type foreignKey struct {
	Name       string   `json:"name"`
	Columns    []string `json:"columns"`
	References struct {
		Schema  string   `json:"schema"`
		Table   string   `json:"table"`
		Columns []string `json:"columns"`
	} `json:"references"`
}

type index struct {
	Name       string `json:"name"`
	Unique     bool   `json:"unique"`
	Definition string `json:"definition"`
}

type description struct {
	Allowed bool   `json:"allowed"`
	Profile string `json:"profile,omitempty"`
	listedTable
	// The notes are the policy's.
	Note         string `json:"note,omitempty"`
	DatabaseNote string `json:"database_note,omitempty"`

	Columns     []column     `json:"columns"`
	PrimaryKey  []string     `json:"primary_key"`
	UniqueKeys  [][]string   `json:"unique_keys"`
	ForeignKeys []foreignKey `json:"foreign_keys"`
	Indexes     []index      `json:"indexes"`
	RowFilter   string       `json:"row_filter,omitempty"`
	AuditID     string       `json:"auditId"`
}

type describedRow struct {
	description
	// RowTypes is nil for a column whose type is not a table's.
	RowTypes    map[string]*policy.Name
	Constraints []struct {
		foreignKey
		Type string
	}
}

// candidateNames lists what a name may mean, the most literal first.
func candidateNames(path []string, schema, table string) (names []policy.Name) {
	if schema != "" || len(path) == 0 {
		path = []string{cmp.Or(schema, catalog.DefaultSchema)}
	}
	if schema == "" && strings.HasPrefix(strings.ToLower(table), "pg_") {
		path = append([]string{"pg_catalog"}, path...)
	}
	for _, candidate := range path {
		names = append(names, policy.Name{Schema: candidate, Name: table})
	}
	if before, after, dotted := strings.Cut(table, "."); dotted && schema == "" {
		names = append(names, policy.Name{Schema: before, Name: after})
	}
	for _, name := range names {
		names = append(names, policy.Name{Schema: strings.ToLower(name.Schema), Name: strings.ToLower(name.Name)})
	}
	return names
}

func prepareDescribe(ctx context.Context, r request) (tool.Step, error) {
	schema, table := r.Text("schema"), r.Text("table")
	r.facts.Attempt = lookupAttempt{Schema: schema, Table: table}
	if strings.ContainsRune(schema+table, 0) {
		return r.deny(tool.RuleInvalidArguments, "The name of a schema or a table can't hold a NUL character."), nil
	}
	var names []policy.Name
	s, err := r.db.catalog.GetIf(ctx, func(s *catalog.Snapshot) bool {
		names = candidateNames(s.Server.Path, schema, table)
		return slices.ContainsFunc(names, func(n policy.Name) bool { return s.Has(n) && n.Name == table })
	})
	if err != nil {
		return tool.Step{Facts: r.facts}, r.db.catalogError(err)
	}
	name := names[max(0, slices.IndexFunc(names, func(n policy.Name) bool { return s.Has(n) }))]
	r.facts.Tables = []string{name.String()}
	access := r.db.access(s, name, r.Caller)
	if access == policy.Deny {
		return r.deny(string(policy.RuleTableAccess), fmt.Sprintf(
			"The policy denies the table `%s`, or one that it is made of. An operator decides that under table_access; list_tables shows what you may use.", name)), nil
	}
	return tool.Step{Facts: r.facts, Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		rows, err := pgexec.InspectJSON[describedRow](ctx, r.db.pool, r.db.session(r.Caller, s), describeQuery, name.Schema, name.Name)
		if err != nil {
			return tool.Result{}, r.db.failed(err)
		}
		if len(rows) == 0 {
			missing := problem{SQLState: "42P01", Message: fmt.Sprintf("There is no table or view `%s`.", name), Hint: "list_tables shows the names."}
			return tool.Result{}, missing.toolError()
		}
		d := rows[0].withKeys()
		// A column that is newer than the snapshot would seem to have no mask.
		s, err := r.db.catalog.GetIf(ctx, func(s *catalog.Snapshot) bool {
			known := s.Columns(name)
			return !slices.ContainsFunc(d.Columns, func(c column) bool { return !slices.Contains(known, c.Name) })
		})
		if err != nil {
			return tool.Result{}, r.db.catalogError(err)
		}
		d.Allowed, d.Profile, d.Access, d.AuditID = true, r.db.policy.Profile(), access, scope.AuditID
		d.ForeignKeys = slices.DeleteFunc(d.ForeignKeys, func(k foreignKey) bool {
			return r.db.access(s, policy.Name{Schema: k.References.Schema, Name: k.References.Table}, r.Caller) == policy.Deny
		})
		d.RowFilter = rowFilterOf(r.db.policy.RowFilters(s.Catalog, name))
		d.Filtered = d.RowFilter != ""
		masks := r.db.policy.Masks(s.Catalog, name)
		note, notes := r.db.policy.Notes(s.Catalog, name)
		d.Note, d.DatabaseNote = note, r.db.policy.DatabaseNote()
		for i, c := range d.Columns {
			d.Columns[i].Mask, d.Columns[i].Note = masks[c.Name], notes[c.Name]
			if table := rows[0].RowTypes[c.Name]; table != nil && r.db.access(s, *table, r.Caller) == policy.Deny {
				d.Columns[i].Type = visible.UnnamedRowType(c.Type)
			}
		}
		return answer(d, len(d.Columns))
	}}, nil
}

// rowFilterOf names the table of each condition, as a view or a subquery can bring in others.
func rowFilterOf(filters []policy.RowFilter) string {
	var each []string
	for _, f := range filters {
		each = append(each, f.Table+": "+f.Condition)
	}
	return strings.Join(each, "; ")
}

func (row describedRow) withKeys() description {
	d := row.description
	d.PrimaryKey, d.UniqueKeys, d.ForeignKeys = []string{}, [][]string{}, []foreignKey{}
	for _, c := range row.Constraints {
		switch c.Type {
		case "p":
			d.PrimaryKey = c.Columns
		case "u":
			d.UniqueKeys = append(d.UniqueKeys, c.Columns)
		case "f":
			d.ForeignKeys = append(d.ForeignKeys, c.foreignKey)
		}
	}
	return d
}
