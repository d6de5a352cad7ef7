package tenancy

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// A mention is a Table as the query around it sees it.
type mention struct {
	Table
	// alias and column name the tenant column here. column is empty if an alias's
	// column list hides it.
	alias, column string
	aliased       bool
	// merged is shared by the mentions whose tenant columns USING has made one.
	merged *mention
	// optional means that an outer join may put NULL in its place.
	optional bool
	filtered bool
}

func newMention(table Table) *mention {
	m := &mention{Table: table, alias: table.Node.Relname, column: table.Column}
	m.merged = m
	alias := table.Node.Alias
	if alias == nil {
		return m
	}
	m.alias, m.aliased = alias.Aliasname, true
	renamed := names(alias.Colnames)
	switch at := slices.Index(table.Columns, table.Column); {
	case at >= 0 && at < len(renamed):
		m.column = renamed[at]
	case at < 0 && len(renamed) > 0, slices.Contains(renamed, table.Column):
		m.column = ""
	}
	return m
}

// names gives "" for a `*`.
func names(nodes []*pg.Node) []string {
	all := make([]string, len(nodes))
	for i, node := range nodes {
		all[i] = node.GetString_().GetSval()
	}
	return all
}

func (c *checker) table(node *pg.RangeVar) []*mention {
	if m := c.mentions[node]; m != nil {
		return []*mention{m}
	}
	return nil
}

// from applies the join conditions among items, and returns their scoped tables.
func (c *checker) from(items ...*pg.Node) (all []*mention) {
	for _, item := range items {
		switch n := item.GetNode().(type) {
		case *pg.Node_RangeVar:
			all = append(all, c.table(n.RangeVar)...)
		case *pg.Node_RangeTableSample:
			all = append(all, c.from(n.RangeTableSample.Relation)...)
		case *pg.Node_JoinExpr:
			all = append(all, c.join(n.JoinExpr)...)
		}
	}
	return all
}

func (c *checker) join(join *pg.JoinExpr) []*mention {
	left, right := c.from(join.Larg), c.from(join.Rarg)
	both := slices.Concat(left, right)
	// An outer join keeps every row of its outer side, whatever ON says.
	var filtered, optional []*mention
	switch join.Jointype {
	case pg.JoinType_JOIN_INNER:
		filtered = both
	case pg.JoinType_JOIN_LEFT:
		filtered, optional = right, right
	case pg.JoinType_JOIN_RIGHT:
		filtered, optional = left, left
	default:
		optional = both
	}
	c.filter(join.Quals, both, filtered)
	for _, m := range optional {
		m.optional = true
	}

	using, first := names(join.UsingClause), map[string]*mention{}
	for _, m := range both {
		if join.IsNatural || slices.Contains(using, m.column) {
			if first[m.column] == nil {
				first[m.column] = m
			}
			m.merged = first[m.column]
		}
		if join.Alias != nil {
			m.alias, m.aliased = join.Alias.Aliasname, true
			if len(join.Alias.Colnames) > 0 {
				m.column = ""
			}
		}
	}
	return both
}

// A namespace finds mentions by each way of writing their tenant column.
type namespace map[reference][]*mention

type reference struct{ schema, table, column string }

func newNamespace(visible []*mention) namespace {
	space := namespace{}
	for _, m := range visible {
		if m.column == "" {
			continue
		}
		spellings := []reference{{column: m.column}, {table: m.alias, column: m.column}}
		if !m.aliased {
			spellings = append(spellings, reference{m.Schema, m.Name, m.column})
		}
		for _, spelling := range spellings {
			// Unless they are merged, two tables make a spelling ambiguous for good.
			if others, taken := space[spelling]; !taken || others != nil && others[0].merged == m.merged {
				space[spelling] = append(others, m)
			} else {
				space[spelling] = nil
			}
		}
	}
	return space
}

// find returns the mentions whose tenant column an expression is.
func (space namespace) find(expression *pg.Node) []*mention {
	switch parts := names(expression.GetColumnRef().GetFields()); len(parts) {
	case 1:
		return space[reference{column: parts[0]}]
	case 2:
		return space[reference{table: parts[0], column: parts[1]}]
	case 3:
		return space[reference{parts[0], parts[1], parts[2]}]
	}
	return nil
}
