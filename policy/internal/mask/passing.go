package mask

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// This file finds the comparisons that may pass a fence, and so use an index.

// A columnTest compares a plain column with a value in which its relation has no part.
type columnTest struct {
	column string
	// equals is false for <, <> and their like. computed says that the value is no constant.
	equals, computed bool
}

// A filter is a columnTest, and its SQL after the column, as in `= 7`.
type filter struct {
	columnTest
	test string
}

// mayPass says which of the ANDs of a condition may run on hidden rows. A computed value
// can fail when it is first needed, which would show that a hidden row had passed another
// test. So it passes alone, or only beside tests of the key.
func (s *Shape) mayPass(tests []columnTest) []bool {
	ofKey := func(t columnTest) bool { return t.equals && slices.Contains(s.Key, t.column) }
	computed, keyed := slices.IndexFunc(tests, func(t columnTest) bool { return t.computed }), slices.ContainsFunc(tests, ofKey)
	passes := make([]bool, len(tests))
	for i, t := range tests {
		switch {
		case computed < 0:
			passes[i] = t.column != ""
		case keyed:
			passes[i] = ofKey(t)
		default:
			passes[i] = i == computed
		}
	}
	return passes
}

// filtersOf takes the ANDs of the WHERE that a mention is in the scope of.
func (r *rewriter) filtersOf(mention *pg.RangeVar, c condition, parts []*pg.Node) (passing []filter) {
	filters := r.implied(mention, c, parts)
	for _, part := range parts {
		filters = append(filters, cmp.Or(r.filterOf(part.GetAExpr(), mention), r.correlation(part.GetAExpr(), mention, c)))
	}
	tests := make([]columnTest, len(filters))
	for i, f := range filters {
		tests[i] = f.columnTest
	}
	for i, passes := range r.shapes[mention].mayPass(tests) {
		if passes {
			passing = append(passing, filters[i])
		}
	}
	return passing
}

// plainColumn returns the column of mention that node names, if comparing it can't fail.
func (r *rewriter) plainColumn(node *pg.Node, mention *pg.RangeVar) string {
	if node.GetColumnRef() == nil {
		return ""
	}
	schema, table, name := lineage.Parts(node.GetColumnRef())
	if c := r.shapes[mention].Column(name); schema == "" && (table == "" || table == aliasOf(mention)) && c.Plain && !c.Hidden() {
		return c.Name
	}
	return ""
}

// filterOf takes one of the ANDs of a WHERE. No filter holds for NULL, so it may
// also go to the optional side of an outer join.
func (r *rewriter) filterOf(e *pg.A_Expr, mention *pg.RangeVar) filter {
	column, operator, other := r.comparisonOf(e, mention)
	if column == "" || !isSteady(other, r.parameters(), true) {
		return filter{}
	}
	value, parameters, test := []*pg.Node{other}, r.parameters(), ""
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_OP:
		test = constants(value, parameters, operator+" ", "", "")
	case pg.A_Expr_Kind_AEXPR_OP_ANY:
		test = constants(value, parameters, operator+" ANY (", "", ")")
	case pg.A_Expr_Kind_AEXPR_IN:
		test = constants(value, parameters, map[string]string{"=": "IN ", "<>": "NOT IN "}[operator], "", "")
	case pg.A_Expr_Kind_AEXPR_BETWEEN:
		test = constants(other.GetList().GetItems(), parameters, "BETWEEN ", " AND ", "")
	default:
	}
	if test == "" {
		return filter{}
	}
	return filter{columnTest{column: column, equals: operator == "="}, test}
}

// comparisonOf takes apart a comparison of a plain column of mention, which it puts on the left.
func (r *rewriter) comparisonOf(e *pg.A_Expr, mention *pg.RangeVar) (column, operator string, other *pg.Node) {
	if !isComparison(e) {
		return "", "", nil
	}
	operator = e.Name[0].GetString_().GetSval()
	if column = r.plainColumn(e.Lexpr, mention); column != "" || e.Kind != pg.A_Expr_Kind_AEXPR_OP {
		return column, operator, e.Rexpr
	}
	return r.plainColumn(e.Rexpr, mention), cmp.Or(map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<="}[operator], operator), e.Lexpr
}

// correlation is a filter that tests for equality with a column of an outer query. Without it, a
// subquery would read all of a fenced relation for each outer row. Without an index, it
// would make Postgres do that in place of one join.
func (r *rewriter) correlation(e *pg.A_Expr, mention *pg.RangeVar, c condition) filter {
	column, operator, other := r.comparisonOf(e, mention)
	outer := referenceOf(other)
	if !slices.Contains(r.shapes[mention].Indexed, column) || operator != "=" || e.Kind != pg.A_Expr_Kind_AEXPR_OP || c.write != nil ||
		outer.column == "" || outer.table == r.shapes[mention].Name.Name || mayBeAmong(outer.table, c.from...) {
		return filter{}
	}
	return filter{columnTest{column, true, true}, "= " + sqlquote.Identifier(outer.table, outer.column)}
}

// mayBeAmong reports whether an item of a FROM list may have a name.
func mayBeAmong(name string, from ...*pg.Node) bool {
	return slices.ContainsFunc(from, func(item *pg.Node) bool {
		if join := item.GetJoinExpr(); join != nil {
			return join.Alias.GetAliasname() == name || join.JoinUsingAlias.GetAliasname() == name || mayBeAmong(name, join.Larg, join.Rarg)
		} else if mention := item.GetRangeVar(); mention != nil {
			return aliasOf(mention) == name
		}
		alias := cmp.Or(item.GetRangeSubselect().GetAlias(), item.GetRangeFunction().GetAlias())
		return alias == nil || alias.Aliasname == name
	})
}
