package policyfile

import "github.com/gatehouse/gatehouse/policy/internal/yamltree"

func (d *decoder) tenantScope(section yamltree.Node) TenantScope {
	scope, enabled := TenantScope{Tables: map[string]string{}}, true
	keys := d.mapping(section)
	for _, n := range keys {
		switch n.Key {
		case "enabled":
			enabled = d.boolean(n)
		case "column":
			scope.Column = d.tenantColumn(n)
		case "overrides", "mappings":
			if _, both := keys.Get("overrides"); both && n.Key == "mappings" {
				d.fail(n, "`mappings` is the older name of `overrides`; keep one of them")
			}
			for _, table := range d.mapping(n) {
				scope.Tables[d.tableKey(table, table.Key)] = d.tenantColumn(table)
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
		scope.Tables[d.tableKey(item, key)] = ""
	}
	if !enabled {
		return TenantScope{}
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
