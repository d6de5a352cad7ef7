package policy

import (
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

func hasNoEffect(key string) bool { return key == "requires_features" || key == "mask_source_rewrite" }

// policy reads the sections of one database.
func (d *decoder) policy(sections yamltree.Mapping) *Policy {
	p := defaultPolicy(d.large)
	for _, n := range sections {
		switch n.Key {
		case "table_access":
			d.tableAccess(n, p)
		case "guardrails":
			d.guardrails(n, &p.guardrails)
		case "limits":
			d.limits(n, &p.limits)
		case "tenant_scope":
			d.tenantScope(n)
		case "approvals", "column_masks", "functions", "labels", "role":
			d.unenforced(n)
		default:
			if !hasNoEffect(n.Key) {
				d.unknown(n, "table_access", "guardrails", "limits")
			}
		}
	}
	return p
}

func (d *decoder) unenforced(n yamltree.Node) {
	d.fail(n, "this version of Gatehouse doesn't enforce `%s`; remove it, and deny the tables that depend on it", n.Key)
}

func (d *decoder) tableAccess(section yamltree.Node, p *Policy) {
	for _, n := range d.mapping(section) {
		switch n.Key {
		case "default":
			p.defaultLevel = d.level(n)
		case "tables":
			p.tables = map[string]Level{}
			for _, table := range d.mapping(n) {
				// A key that can match nothing would leave its table at the default.
				parts := strings.Split(table.Key, ".")
				if len(parts) > 2 || slices.Contains(parts, "") || strings.ContainsAny(table.Key, `*"`) {
					d.fail(table, "`%s` must be `table` or `schema.table`, without wildcards or SQL quotes", table.Key)
				}
				p.tables[table.Key] = d.level(table)
			}
		default:
			d.unknown(n, "default", "tables")
		}
	}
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
			d.unenforced(n)
		default:
			d.unknown(n, "statement_timeout_ms", "lock_timeout_ms", "max_rows", "max_bytes")
		}
	}
}

// tenantScope accepts the section only when it is switched off in so many words.
func (d *decoder) tenantScope(section yamltree.Node) {
	enabled := true
	for _, n := range d.mapping(section) {
		switch n.Key {
		case "enabled":
			enabled = d.boolean(n)
		case "column", "overrides", "exempt", "mappings":
		default:
			d.unknown(n, "enabled", "column", "overrides", "exempt")
		}
	}
	if enabled {
		d.unenforced(section)
	}
}
