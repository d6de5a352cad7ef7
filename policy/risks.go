package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Risks returns a sentence for each setting that allows more than its author may
// have meant. With a catalog, that includes names that match nothing.
func (p *Policy) Risks(catalog *Catalog) (warnings []string) {
	warnings = p.Omissions()
	warn := func(applies bool, sentence string) {
		if applies {
			warnings = append(warnings, sentence)
		}
	}
	writable := p.rules.DefaultLevel == ReadWrite || slices.Contains(slices.Collect(maps.Values(p.rules.Tables)), ReadWrite)
	g, held := p.rules.Guardrails, p.rules.Approvals
	warn(p.rules.DefaultLevel == ReadWrite, "`table_access.default` is read_write, so agents can change every table, new ones too")
	warn(writable && !g.BlockDDL && !held.SchemaChanges,
		"`guardrails.block_ddl` is off, so agents can alter and drop tables unasked; consider `approvals.schema_changes: true`")
	warn(writable && !g.BlockDML && !g.BlockUnqualifiedDML && !held.WholeTableWrites && !held.RowChanges,
		"`guardrails.block_unqualified_dml` is off, so a missing WHERE changes a whole table; consider `approvals.whole_table_writes: true`")
	warn(len(p.rules.Functions) > 0, "`functions.allow` trusts the body of each function that it lists, which can read and write past the policy")
	warn(p.rules.Tenant.Tables != nil && !p.ScopesTenant(), "`tenant_scope` has neither `column` nor `overrides`, so it checks nothing")
	for _, m := range p.rules.Masks {
		warn(m.Column == p.TenantColumn(catalog, Name{m.Schema, m.Table}),
			"`"+m.Table+"."+m.Column+"` holds the tenant and is masked, so the filter that `tenant_scope` demands matches no row")
	}
	warn(slices.Contains(p.rules.SearchPath, ownSchema), "`search_path` names `"+ownSchema+"`, which is never on it")
	if catalog == nil {
		return warnings
	}
	for _, schema := range p.rules.SearchPath {
		warn(!slices.Contains(catalog.searchPath, schema) && !slices.Contains([]string{ownSchema, "$user", "pg_temp"}, schema),
			"`search_path` names `"+schema+"`, which doesn't exist or which the role may not use")
	}

	exists := map[string]bool{}
	var unfilterable []string
	for name, relation := range catalog.relations {
		exists[name.String()], exists[name.Name] = true, true
		if !p.ScopesTenant() || relation.Kind == KindSequence || len(relation.Parents) > 0 || p.Level(catalog, name) == Deny {
			continue
		}
		if column := p.TenantColumn(catalog, name); column != "" && !slices.Contains(relation.Columns, column) {
			unfilterable = append(unfilterable,
				fmt.Sprintf("`%s` has no column `%s`, so no statement can use it; list it under `tenant_scope.overrides` or `exempt`", name, column))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(p.rules.Tables)) {
		warn(!exists[key], "`table_access.tables` names `"+key+"`, which doesn't exist; correct or remove it")
	}
	for _, key := range slices.Sorted(maps.Keys(p.rules.Tenant.Tables)) {
		warn(!exists[key], "`tenant_scope` names `"+key+"`, which doesn't exist; correct or remove it")
	}
	for _, key := range p.rules.Functions {
		warn(catalog.routines != nil && !catalog.routines.defines(key), "`functions.allow` names `"+key+"`, which the database doesn't define; correct or remove it")
	}
	slices.Sort(unfilterable)
	return append(warnings, unfilterable...)
}

// Omissions are those of the Risks that come from a key which was left out, and not from a choice.
func (p *Policy) Omissions() []string {
	if !p.rules.DropsDefaultDeny {
		return nil
	}
	return []string{"its `table_access` replaces the base's whole and has no `default`, so every table that it doesn't name is readable, " +
		"though the base's default is deny; write the `default` that you mean"}
}

// defines reports whether an entry of `functions.allow` matches a function.
func (r *routines) defines(key string) bool {
	bare := key[strings.IndexByte(key, '.')+1:]
	return slices.ContainsFunc(r.functions[bare], func(f *function) bool { return key == bare || key == f.Schema+"."+bare })
}
