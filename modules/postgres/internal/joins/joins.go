// Package joins finds how tables join: by their foreign keys, and where a column has
// none, by what its name implies.
package joins

import (
	"slices"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/policy"
)

// A Join leads from the columns of one table to the key of another.
type Join struct {
	Columns    []string
	To         *visible.Table
	References []string
	// Implied says that no foreign key declares it.
	Implied bool
}

// Of has the joins that start at each table. Every foreign key must lead to one of the tables.
func Of(tables []*visible.Table) map[*visible.Table][]Join {
	byName, bySchema := map[policy.Name]*visible.Table{}, map[string][]*visible.Table{}
	for _, t := range tables {
		if byName[t.Name] = t; !t.Partition {
			bySchema[t.Schema] = append(bySchema[t.Schema], t)
		}
	}
	joins := make(map[*visible.Table][]Join, len(tables))
	for _, t := range tables {
		for _, key := range t.ForeignKeys {
			joins[t] = append(joins[t], Join{Columns: key.Columns, To: byName[key.Table], References: key.References})
		}
	}
	flat := flatNames{}
	for _, schema := range bySchema {
		keys := newKeys(schema, flat)
		for _, t := range schema {
			for _, join := range keys.impliedBy(t) {
				if !slices.ContainsFunc(joins[t], func(declared Join) bool { return slices.Contains(declared.Columns, join.Columns[0]) }) {
					joins[t] = append(joins[t], join)
				}
			}
		}
	}
	return joins
}
