package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

const (
	// maxNameLength leaves room for schema.table.
	maxNameLength = 128

	kindOfRelation = `CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized_view'
		WHEN 'f' THEN 'foreign_table' WHEN 'p' THEN 'partitioned_table' ELSE 'table' END`

	// tablesQuery covers the other schemas too, as one is named only if it has a
	// table that the policy shows.
	tablesQuery = `SELECT pg_catalog.row_to_json(t) FROM (
	SELECT n.nspname AS schema, c.relname AS name, ` + kindOfRelation + ` AS kind,
		CASE WHEN n.nspname IN ($1, $2) THEN (SELECT description FROM pg_catalog.pg_description
			WHERE objoid = c.oid AND classoid = 'pg_catalog.pg_class'::regclass AND objsubid = 0) END AS comment
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition AND c.relpersistence <> 't'
		AND (n.nspname IN ($1, $2) OR n.nspname NOT IN ('pg_catalog', 'information_schema'))
		AND pg_catalog.has_schema_privilege(n.oid, 'USAGE')
		AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE')
	ORDER BY n.nspname, c.relname
) t`
)

func (a *activePolicy) listTablesTool() definition {
	return definition{
		name:  "list_tables",
		title: "List tables",
		description: "List the tables and views of one schema, with their comments and your access to each (read or read_write). " +
			"It also names the other schemas.",
		arguments: map[string]property{"schema": textProperty(maxNameLength, "The schema to list. The default is the first on the search path, usually public.")},
		database:  "The database to list. Leave it out to list every database.",
		prepare:   a.prepareListTables,
	}
}

type listedTable struct {
	Schema  string       `json:"schema"`
	Name    string       `json:"name"`
	Kind    string       `json:"kind"`
	Access  policy.Level `json:"access"`
	Comment *string      `json:"comment"`
	// Filtered says that the caller sees only some of its rows.
	Filtered bool `json:"row_filtered,omitempty"`
}

func (t listedTable) name() policy.Name { return policy.Name{Schema: t.Schema, Name: t.Name} }

type tableList struct {
	Allowed   bool          `json:"allowed"`
	Profile   string        `json:"profile,omitempty"`
	Tables    []listedTable `json:"tables"`
	Schemas   []string      `json:"other_schemas"`
	Truncated bool          `json:"truncated"`
	Note      string        `json:"note,omitempty"`
	AuditID   string        `json:"auditId"`
}

// lookupAttempt is the ATTEMPTED payload of the tools that describe.
type lookupAttempt struct {
	Schema string `json:"schema,omitempty"`
	Table  string `json:"table,omitempty"`
}

func (a *activePolicy) prepareListTables(ctx context.Context, r request) (tool.Step, error) {
	schema := r.Text("schema")
	r.facts.Attempt = lookupAttempt{Schema: cmp.Or(schema, catalog.DefaultSchema)}
	if r.db != nil && schema == "" {
		if s, err := r.db.catalog.Get(ctx); err == nil {
			r.facts.Attempt = lookupAttempt{Schema: s.Server.FirstSchema()}
		}
	}
	if strings.ContainsRune(schema, 0) {
		return r.deny(tool.RuleInvalidArguments, "A schema's name can't hold a NUL character."), nil
	}
	return tool.Step{Facts: r.facts, Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		if r.db == nil {
			return a.listEverywhere(ctx, r.Caller, schema, scope)
		}
		list, err := r.db.listTables(ctx, r.Caller, schema, r.db.policy.Limits().MaxBytes, scope)
		if err != nil {
			return tool.Result{}, r.db.failed(err)
		}
		return answer(list, len(list.Tables))
	}}, nil
}

func (a *activePolicy) listEverywhere(ctx context.Context, c tool.Caller, schema string, scope tool.Scope) (tool.Result, error) {
	databases := a.readable(c)
	lists, errs := make([]tableList, len(databases)), make([]error, len(databases))
	var running sync.WaitGroup
	for i, db := range databases {
		running.Go(func() {
			lists[i], errs[i] = db.listTables(ctx, c, schema, db.policy.Limits().MaxBytes/len(databases), scope)
		})
	}
	running.Wait()

	byName, rows := map[string]any{}, 0
	for i, db := range databases {
		byName[db.name] = lists[i]
		rows += len(lists[i].Tables)
		if errs[i] == nil {
			continue
		}
		p := db.problemOf(errs[i])
		if p == nil {
			return tool.Result{}, errs[i]
		}
		byName[db.name] = struct {
			Allowed bool   `json:"allowed"`
			Error   string `json:"error"`
		}{Error: p.Message}
	}
	return answer(struct {
		Databases map[string]any `json:"databases"`
		AuditID   string         `json:"auditId"`
	}{byName, scope.AuditID}, rows)
}

func (db *database) listTables(ctx context.Context, c tool.Caller, schema string, maxBytes int, scope tool.Scope) (tableList, error) {
	s, err := db.catalog.GetIf(ctx, func(s *catalog.Snapshot) bool {
		return !db.outdated(ctx, decision{check: s.Check(policy.Dependencies{}, true), snapshot: s})
	})
	if err != nil {
		return tableList{}, err
	}
	schema = cmp.Or(schema, s.Server.FirstSchema())
	folded := strings.ToLower(schema)
	tables, err := pgexec.InspectJSON[listedTable](ctx, db.pool, db.session(c, s), tablesQuery, schema, folded)
	if err != nil {
		return tableList{}, err
	}
	s, err = db.catalog.GetIf(ctx, func(s *catalog.Snapshot) bool {
		return !slices.ContainsFunc(tables, func(t listedTable) bool { return !s.Has(t.name()) })
	})
	if err != nil {
		return tableList{}, err
	}
	if !slices.ContainsFunc(tables, func(t listedTable) bool { return t.Schema == schema }) {
		schema = folded
	}

	list := tableList{Allowed: true, Profile: db.policy.Profile(), Tables: []listedTable{}, Schemas: []string{}, AuditID: scope.AuditID}
	for _, t := range tables {
		switch t.Access = db.access(s, t.name(), c); {
		case t.Access == policy.Deny:
		case t.Schema != schema:
			if n := len(list.Schemas); n == 0 || list.Schemas[n-1] != t.Schema {
				list.Schemas = append(list.Schemas, t.Schema)
			}
		case t.size() > maxBytes || list.Truncated:
			list.Truncated, list.Note = true, "There are more tables than fit. Search them with describe_schema."
		default:
			t.Filtered = len(db.policy.RowFilters(s.Catalog, t.name())) > 0
			maxBytes -= t.size()
			list.Tables = append(list.Tables, t)
		}
	}
	if why := s.Server.WhyReadOnly(); why != "" {
		list.Note = strings.TrimSpace("The database " + why + ". It is read-only, so no table can be written. " + list.Note)
	}
	return list, nil
}

// size is about that of the table's JSON.
func (t listedTable) size() int {
	size := len(`{"schema":"","name":"","kind":"","access":"","comment":null},`) + len(t.Schema) + len(t.Name) + len(t.Kind) + len(t.Access)
	if t.Filtered {
		size += len(`,"row_filtered":true`)
	}
	if t.Comment != nil {
		size += len(*t.Comment)
	}
	return size
}

// access is what this caller may do with a table.
func (db *database) access(s *catalog.Snapshot, name policy.Name, c tool.Caller) policy.Level {
	return db.levelFor(db.policy.Level(s.Catalog, name), s, c)
}

// levelFor lowers the policy's level to what this caller may do.
func (db *database) levelFor(level policy.Level, s *catalog.Snapshot, c tool.Caller) policy.Level {
	if level == policy.ReadWrite && (!db.mayWrite(c) || db.policy.Guardrails().BlockDML || s.Server.WhyReadOnly() != "") {
		return policy.Read
	}
	return level
}
