package policyfile

import (
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

// maxNameBytes is the longest name that Postgres keeps.
const maxNameBytes = 63

func hasNoEffect(key string) bool { return key == "requires_features" || key == "mask_source_rewrite" }

// rules reads the sections of a base or a profile. beside is the other key that may stand there.
func (d *decoder) rules(sections yamltree.Mapping, beside string) Rules {
	r := defaultRules()
	for _, n := range sections {
		switch n.Key {
		case "table_access":
			d.tableAccess(n, &r)
		case "guardrails":
			d.guardrails(n, &r.Guardrails)
		case "limits":
			d.limits(n, &r.Limits)
		case "tenant_scope":
			r.Tenant = d.tenantScope(n)
		case "approvals":
			d.approvals(n, &r)
		case "undo":
			r.UndoDays = d.undo(n)
		case "labels":
			d.labels(n, &r)
		case "column_masks":
			r.Masks, r.Reviewed = d.masks(n)
		case "functions":
			r.Functions = d.functions(n)
		case "role":
			r.Role = d.role(n)
		case "search_path":
			r.SearchPath = d.searchPath(n)
		case "row_filters":
			r.RowFilters = d.rowFilters(n)
		case "claims":
			r.Claims = d.claims(n)
		case "budgets":
			r.Budgets = d.budgets(n)
		case "notes":
			r.Notes = d.notes(n)
		case "diagnostics":
			r.Diagnostics = d.boolean(n)
		case "unreviewed_columns":
			if r.WithholdsUnreviewed = n.Value == "withhold"; !r.WithholdsUnreviewed && n.Value != "show" {
				d.fail(n, "`unreviewed_columns` must be show or withhold")
			}
		default:
			if !hasNoEffect(n.Key) {
				d.unknown(n, "table_access", "guardrails", "approvals", "undo", "column_masks", "tenant_scope", "limits", "functions", "labels", "role", "search_path",
					"row_filters", "claims", "budgets", "diagnostics", "unreviewed_columns", "notes", beside)
			}
		}
	}
	return r
}

func (d *decoder) role(n yamltree.Node) string {
	name, _ := n.Value.(string)
	// Postgres takes "none" for no role, and cuts a longer name to another role's.
	if name == "" || name == "none" || len(name) > maxNameBytes || strings.ContainsRune(name, 0) {
		d.fail(n, "`role` must be the name of a database role; leave it out to use the one in the URL")
	}
	return name
}

func (d *decoder) tableAccess(section yamltree.Node, r *Rules) {
	for _, n := range d.mapping(section) {
		switch n.Key {
		case "default":
			r.DefaultLevel = d.level(n)
		case "tables":
			r.Tables = map[string]Level{}
			for _, table := range d.mapping(n) {
				r.Tables[d.tableKey(table, table.Key)] = d.level(table)
			}
		default:
			d.unknown(n, "default", "tables")
		}
	}
}

// tableKey refuses a key that can match nothing, which would leave its table at
// the default.
func (d *decoder) tableKey(n yamltree.Node, key string) string {
	parts := strings.Split(key, ".")
	if len(parts) > 2 || slices.Contains(parts, "") || strings.ContainsAny(key, `*"`) {
		d.fail(n, "`%s` must be `table` or `schema.table`, without wildcards or SQL quotes", key)
	}
	return key
}

func (d *decoder) guardrails(section yamltree.Node, g *Guardrails) {
	for _, n := range d.mapping(section) {
		switch n.Key {
		case "block_unqualified_dml":
			g.BlockUnqualifiedDML = d.boolean(n)
		case "block_ddl":
			g.BlockDDL = d.boolean(n)
		case "block_dml":
			g.BlockDML = d.boolean(n)
		default:
			d.unknown(n, "block_unqualified_dml", "block_ddl", "block_dml")
		}
	}
}

func (d *decoder) limits(section yamltree.Node, l *Limits) {
	for _, n := range d.mapping(section) {
		switch n.Key {
		case "statement_timeout_ms":
			l.StatementTimeout = time.Duration(d.positive(n)) * time.Millisecond
		case "lock_timeout_ms":
			l.LockTimeout = time.Duration(d.positive(n)) * time.Millisecond
		case "max_rows":
			l.MaxRows = d.positive(n)
		case "max_bytes":
			l.MaxBytes = d.positive(n)
		case "max_affected_rows":
			l.MaxAffectedRows = d.positive(n)
		default:
			d.unknown(n, "statement_timeout_ms", "lock_timeout_ms", "max_rows", "max_bytes", "max_affected_rows")
		}
	}
}

func (d *decoder) approvals(section yamltree.Node, r *Rules) {
	keys, a := d.mapping(section), &r.Approvals
	if n, ok := keys.Get("writes"); ok && d.boolean(n) {
		*a = Approvals{true, true, true}
	}
	for _, n := range keys {
		switch n.Key {
		case "writes":
		case "row_changes":
			a.RowChanges = d.boolean(n)
		case "whole_table_writes":
			a.WholeTableWrites = d.boolean(n)
		case "schema_changes":
			a.SchemaChanges = d.boolean(n)
		case "trial_runs":
			r.TrialsWait = !d.boolean(n)
		default:
			d.unknown(n, "writes", "row_changes", "whole_table_writes", "schema_changes", "trial_runs")
		}
	}
}

func (d *decoder) undo(section yamltree.Node) (days int) {
	const maxDays = 3650
	for _, n := range d.mapping(section) {
		value, whole := n.Value.(uint64)
		switch {
		case n.Key != "keep_days":
			d.unknown(n, "keep_days")
		case !whole || value > maxDays:
			d.fail(n, "`keep_days` must be a whole number from 0, which keeps nothing, to %d", maxDays)
		default:
			days = int(value)
		}
	}
	return days
}
