package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/tenancy"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// ScopesTenant reports whether any table needs Request.Tenant.
func (p *Policy) ScopesTenant() bool {
	for _, column := range p.rules.Tenant.Tables {
		if column != "" {
			return true
		}
	}
	return p.rules.Tenant.Column != ""
}

// TenantColumn is the column that a statement must filter a relation by, or
// empty if the relation is not scoped.
func (p *Policy) TenantColumn(catalog *Catalog, name Name) string {
	return p.tenantColumnOf(catalog, catalog.resolve(name), map[Name]bool{})
}

// tenantEntry returns the entry of a relation, or else of its nearest ancestor.
func (p *Policy) tenantEntry(catalog *Catalog, name Name) (column string, ok bool) {
	for queue := []Name{name}; len(queue) > 0; queue = queue[1:] {
		for _, key := range []string{queue[0].String(), queue[0].Name} {
			if column, ok = p.rules.Tenant.Tables[key]; ok {
				return column, true
			}
		}
		if relation := catalog.relation(queue[0]); relation != nil {
			queue = append(queue, relation.Parents...)
		}
	}
	return "", false
}

// tenantColumnOf may return a column that the relation lacks: it then shows scoped
// rows, and can't be filtered. seen stops views that read each other.
func (p *Policy) tenantColumnOf(catalog *Catalog, name Name, seen map[Name]bool) string {
	relation := catalog.relation(name)
	if isSystem(name) || relation.isIndex() || seen[name] {
		return ""
	}
	seen[name] = true
	column, named := p.tenantEntry(catalog, name)
	if !named {
		column = p.rules.Tenant.Column
	}
	if relation == nil || relation.isView() && named || !relation.isView() && column != "" {
		return column
	}
	// A view or an unscoped parent is scoped by the tables whose rows it shows.
	lacking := ""
	for _, shown := range slices.Concat(relation.Reads, catalog.children[name]) {
		inner := p.tenantColumnOf(catalog, shown, seen)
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
	if !d.policy.ScopesTenant() || d.usage.Refusal != "" || d.usage.ChangesSchema && d.policy.rules.Guardrails.BlockDDL {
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
