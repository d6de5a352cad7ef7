package policyfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

func (d *decoder) labels(section yamltree.Node, r *Rules) {
	for _, n := range d.mapping(section) {
		switch n.Key {
		case "untrusted_columns":
			r.Untrusted = d.untrustedColumns(d.list(n, "[public.tickets.body]"))
		case "secret_tables":
			r.SecretTables = d.tableKeys(d.list(n, "[public.salaries]"))
		default:
			d.unknown(n, "untrusted_columns", "secret_tables")
		}
	}
}

func (d *decoder) untrustedColumns(items yamltree.List) (keys []ColumnKey) {
	for _, item := range items {
		text, _ := item.Value.(string)
		parts := strings.Split(text, ".")
		if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") || strings.ContainsAny(text, `*"`) {
			d.fail(item, "an untrusted column must be `table.column` or `schema.table.column`, without wildcards or SQL quotes")
			continue
		}
		if len(parts) == 2 {
			parts = slices.Insert(parts, 0, "")
		}
		keys = append(keys, ColumnKey{parts[0], parts[1], parts[2]})
	}
	slices.SortFunc(keys, func(a, b ColumnKey) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Column, b.Column))
	})
	return slices.Compact(keys)
}

func (d *decoder) tableKeys(items yamltree.List) (keys []string) {
	for _, item := range items {
		key, _ := item.Value.(string)
		keys = append(keys, d.tableKey(item, key))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
