package mask

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
)

// Postgres takes `a.id = 7 AND b.a_id = a.id` to imply `b.a_id = 7`, but not through a
// fence. This file does, so that a lookup by key reaches the rows that belong to it.

// A reference is `table.column`.
type reference struct{ table, column string }

func referenceOf(node *pg.Node) reference {
	if len(node.GetColumnRef().GetFields()) != 2 {
		return reference{}
	}
	_, table, column := lineage.Parts(node.GetColumnRef())
	return reference{table, column}
}

// implied keeps to the types of keys, whose equality is the same as that of any type they
// join to. As in filterOf, no NULL passes, so the kind of join doesn't matter.
func (r *rewriter) implied(mention *pg.RangeVar, c condition, parts []*pg.Node) (filters []filter) {
	for _, part := range parts {
		e := part.GetAExpr()
		known := referenceOf(e.GetLexpr())
		value := constant(e.GetRexpr(), r.parameters())
		if e.GetKind() != pg.A_Expr_Kind_AEXPR_OP || !isEquals(e.Name) || known.column == "" || value == "" || !isSteady(e.Rexpr, r.parameters(), false) ||
			!hasItem(known.table, c.from...) {
			continue
		}
		for _, name := range slices.Concat(equated(mention, known, parts), joined(mention, known, c.from...)) {
			// The other column may be the wider one.
			column := r.shapes[mention].Column(name)
			if widest := map[string]string{"smallint": "int8", "integer": "int8", "bigint": "int8", "uuid": "uuid"}[column.Type]; widest != "" && column.Plain && !column.Hidden() {
				filters = append(filters, filter{columnTest{column: name, equals: true}, "= " + cast("("+value+")", widest)})
			}
		}
	}
	return filters
}

func hasItem(name string, from ...*pg.Node) bool {
	return slices.ContainsFunc(named(from...), func(mention *pg.RangeVar) bool { return aliasOf(mention) == name })
}

// equated returns the columns of a mention that one of some ANDs sets equal to another.
func equated(mention *pg.RangeVar, other reference, parts []*pg.Node) (columns []string) {
	for _, part := range parts {
		if e := part.GetAExpr(); e.GetKind() == pg.A_Expr_Kind_AEXPR_OP && isEquals(e.Name) {
			for _, side := range [][2]*pg.Node{{e.Lexpr, e.Rexpr}, {e.Rexpr, e.Lexpr}} {
				if own := referenceOf(side[0]); own.table == aliasOf(mention) && referenceOf(side[1]) == other {
					columns = append(columns, own.column)
				}
			}
		}
	}
	return columns
}

// joined is equated for the join that has the mention on one side, and the other on its other.
func joined(mention *pg.RangeVar, other reference, from ...*pg.Node) (columns []string) {
	for _, item := range from {
		join := item.GetJoinExpr()
		switch {
		case join == nil || !hasItem(aliasOf(mention), item) || !hasItem(other.table, item):
		case hasItem(aliasOf(mention), join.Larg) == hasItem(other.table, join.Larg):
			columns = joined(mention, other, join.Larg, join.Rarg)
		case slices.ContainsFunc(join.UsingClause, func(name *pg.Node) bool { return name.GetString_().GetSval() == other.column }):
			columns = []string{other.column}
		default:
			columns = equated(mention, other, conjuncts(join.Quals))
		}
	}
	return columns
}
