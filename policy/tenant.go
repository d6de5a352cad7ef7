package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/tenancy"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

// tenantScope says which column holds the tenant in each table. The zero value
// scopes nothing.
type tenantScope struct {
	column string
	// tables maps a key to its column, or to "" if it is exempt. It is nil if the
	// scope is off.
	tables map[string]string
}

func (d *decoder) tenantScope(section yamltree.Node) tenantScope {
	scope, enabled := tenantScope{tables: map[string]string{}}, true
	keys := d.mapping(section)
	for _, n := range keys {
		switch n.Key {
		case "enabled":
			enabled = d.boolean(n)
		case "column":
			scope.column = d.tenantColumn(n)
		case "overrides", "mappings":
			if _, both := keys.Get("overrides"); both && n.Key == "mappings" {
				d.fail(n, "`mappings` is the older name of `overrides`; keep one of them")
			}
			for _, table := range d.mapping(n) {
				scope.tables[d.tableKey(table, table.Key)] = d.tenantColumn(table)
			}
		case "exempt":
		default:
			d.unknown(n, "enabled", "column", "overrides", "exempt")
		}
	}
	exempt, _ := keys.Get("exempt")
	items, isList := exempt.Value.(yamltree.List)
	if !isList && exempt.Value != nil {
		d.fail(exempt, "`exempt` must be a list of tables, such as [regions]")
	}
	for _, item := range items {
		key, _ := item.Value.(string)
		scope.tables[d.tableKey(item, key)] = ""
	}
	if !enabled {
		return tenantScope{}
	}
	return scope
}

func (d *decoder) tenantColumn(n yamltree.Node) string {
	column, _ := n.Value.(string)
	if column == "" {
		d.fail(n, "`%s` must name the column that holds the tenant", n.Key)
	}
	return column
}

// ScopesTenant reports whether any table needs Request.Tenant.
func (p *Policy) ScopesTenant() bool {
	for _, column := range p.tenant.tables {
		if column != "" {
			return true
		}
	}
	return p.tenant.column != ""
}

// TenantColumn is the column that a statement must filter a relation by, or
// empty if the relation is not scoped.
func (p *Policy) TenantColumn(catalog *Catalog, name Name) string {
	return p.tenant.columnOf(catalog, catalog.resolve(name), map[Name]bool{})
}

// named returns the entry of a relation, or else of its nearest ancestor.
func (s tenantScope) named(catalog *Catalog, name Name) (column string, ok bool) {
	for queue := []Name{name}; len(queue) > 0; queue = queue[1:] {
		for _, key := range []string{queue[0].String(), queue[0].Name} {
			if column, ok = s.tables[key]; ok {
				return column, true
			}
		}
		if relation := catalog.relation(queue[0]); relation != nil {
			queue = append(queue, relation.Parents...)
		}
	}
	return "", false
}

// columnOf may return a column that the relation lacks: it then shows scoped
// rows, and can't be filtered. seen stops views that read each other.
func (s tenantScope) columnOf(catalog *Catalog, name Name, seen map[Name]bool) string {
	relation := catalog.relation(name)
	if isSystem(name) || relation.isIndex() || seen[name] {
		return ""
	}
	seen[name] = true
	column, named := s.named(catalog, name)
	if !named {
		column = s.column
	}
	if relation == nil || relation.isView() && named || !relation.isView() && column != "" {
		return column
	}
	// A view or an unscoped parent is scoped by the tables whose rows it shows.
	lacking := ""
	for _, shown := range slices.Concat(relation.Reads, catalog.children[name]) {
		inner := s.columnOf(catalog, shown, seen)
		if slices.Contains(relation.Columns, inner) {
			return inner
		}
		lacking = cmp.Or(lacking, inner)
	}
	if slices.Contains(relation.Columns, column) {
		return column
	}
	return lacking
}

func unscoped(format string, args ...any) *denial {
	return &denial{rule: RuleTenantScope, reason: fmt.Sprintf(format, args...)}
}

func (d *decision) tenantScope() *denial {
	// No filter would help a statement that a later rule refuses for its kind.
	if !d.policy.ScopesTenant() || d.usage.Refusal != "" || d.usage.ChangesSchema && d.policy.guardrails.BlockDDL {
		return nil
	}
	tree := d.statement.Tree
	var tables []tenancy.Table
	columns := map[Name]string{}
	for _, mention := range d.usage.Relations {
		// LIKE, REFERENCES and CREATE INDEX neither show nor change rows.
		definesOnly := tree.GetIndexStmt() != nil || mention.Use == usage.Read && (tree.GetCreateStmt() != nil || tree.GetAlterTableStmt() != nil)
		if definesOnly || mention.Use == usage.Create || mention.Use == usage.CreateChild {
			continue
		}
		name := d.resolver.catalog.resolve(Name{mention.Node.Schemaname, mention.Node.Relname})
		if _, known := columns[name]; !known {
			columns[name] = d.policy.TenantColumn(d.resolver.catalog, name)
		}
		table := tenancy.Table{Node: mention.Node, Schema: name.Schema, Name: name.Name, Column: columns[name]}
		relation := d.resolver.catalog.relation(name)
		if relation != nil {
			table.Columns = relation.Columns
		}
		switch {
		case table.Column == "":
			continue
		case d.request.Tenant == "":
			return unscoped("%s is scoped to a tenant, and the gateway has none. Its operator must set GATEHOUSE_TENANT_ID", table)
		case mention.Use == usage.Alter:
			return unscoped("it changes %s for every tenant. Use UPDATE or DELETE, or list the table under `tenant_scope.exempt`", table)
		case relation != nil && !slices.Contains(relation.Columns, table.Column):
			return unscoped("%s is scoped to a tenant, but has no column `%s` to filter by. To allow it, "+
				"name its tenant column under `tenant_scope.overrides`, or list it under `tenant_scope.exempt`", table, table.Column)
		}
		tables = append(tables, table)
	}
	if len(tables) > 0 {
		if reason := tenancy.Check(tree, tables, d.request.Tenant); reason != "" {
			return unscoped("%s", reason)
		}
	}
	return nil
}
