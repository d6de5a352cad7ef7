package policy

import (
	"cmp"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/rowfilter"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A FilterRead is a query that has one row filter and nothing else that could fail.
// It gives no column, and at most one row.
type FilterRead struct {
	RowFilter
	Relation Name
	SQL      string
}

// FilterReads has one for each entry of `row_filters` and each relation that it names, bar
// those that Check finds unusable. If tables are given, as in a Verdict, it has only the entries behind those.
func (p *Policy) FilterReads(catalog *Catalog, tables ...string) (reads []FilterRead) {
	filters, reached := p.resolverFor(catalog).filters, map[string]bool{}
	for _, table := range tables {
		name, _ := catalog.parseName(table)
		for _, entry := range filters.behind(name).entries {
			reached[entry.Table] = true
		}
	}
	// Without the filters of its subqueries, no condition fails for another's fault.
	alone := rowfilter.Catalog{
		Grammar: catalog.grammar(), Lookup: catalog.lookup,
		Nest: func(*syntax.Statement, *usage.Usage) ([]syntax.Edit, error) { return nil, nil },
	}
	for _, name := range filters.named() {
		for _, key := range filters.keysOf(name) {
			if len(tables) > 0 && !reached[key] {
				continue
			}
			condition := filters.conditions[key]
			if filter, _, err := condition.Bind(lineage.Name(name), alone); err == nil {
				sql := "SELECT FROM " + sqlquote.Identifier(name.Schema, name.Name) + " WHERE " + filter.On(name.Name) + " LIMIT 1"
				reads = append(reads, FilterRead{RowFilter{key, condition.Text, condition.Attributes}, name, sql})
			}
		}
	}
	slices.SortStableFunc(reads, func(a, b FilterRead) int { return cmp.Compare(a.Relation.String(), b.Relation.String()) })
	return reads
}
