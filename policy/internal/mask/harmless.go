package mask

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// A harmless part of a statement only compares columns and constants, and so can't
// fail on a row. Whatever this file doesn't list is not harmless.
type harmless struct {
	// computed has the columns of fenced views that can fail by themselves.
	computed map[string]bool
	// atScans says that only row filters hide rows. None of those gets past its scan, so
	// only a condition can meet one.
	atScans bool
	// parameters counts the uses of each, and mayRead is the rewriter's.
	parameters map[string]int
	mayRead    func(*pg.Node, *pg.RangeVar) bool
}

// harmless is for the whole statement. It is nil if a row is used as one value, or
// passed to a function as in t.f, which can hide any use of a column.
func (r *rewriter) harmless(u *usage.Usage, mentions []usage.Relation) *harmless {
	if u.MakesRows || slices.ContainsFunc(u.Fields, r.catalog.MayCall) {
		return nil
	}
	h, seen := &harmless{computed: map[string]bool{}, atScans: true, parameters: r.parameters(), mayRead: r.mayRead}, map[*Shape]bool{}
	for _, m := range mentions {
		if shape := r.shapes[m.Node]; shape.Fenced && !seen[shape] {
			seen[shape], h.atScans = true, h.atScans && !shape.HidesDenied
			for _, c := range shape.Columns {
				if !c.Plain || c.Hidden() {
					h.computed[c.Name] = true
				}
			}
		}
	}
	return h
}

// statement lets its results, and the values that it writes, be anything. Postgres
// computes those after every filter.
func (h harmless) statement(tree *pg.Node) bool {
	switch n := tree.GetNode().(type) {
	case *pg.Node_ExplainStmt:
		return h.statement(n.ExplainStmt.Query)
	case *pg.Node_SelectStmt:
		return h.query(n.SelectStmt, true)
	case *pg.Node_UpdateStmt:
		u := n.UpdateStmt
		return u.WithClause == nil && h.from(u.FromClause...) && h.condition(u.WhereClause) && h.results(slices.Concat(u.TargetList, u.ReturningList))
	case *pg.Node_DeleteStmt:
		d := n.DeleteStmt
		return d.WithClause == nil && h.from(d.UsingClause...) && h.condition(d.WhereClause) && h.results(d.ReturningList)
	}
	return false
}

// results has only the queries and windows in them be harmless. Those have filters
// and orders of their own.
func (h harmless) results(list []*pg.Node) bool {
	ok := true
	var visit func(proto.Message)
	visit = func(message proto.Message) {
		switch n := message.(type) {
		case *pg.SelectStmt:
			// Postgres makes no join of a query here.
			ok = ok && h.query(n, h.atScans)
		case *pg.WindowDef, *pg.SortBy:
			if ok = ok && h.atScans; ok {
				syntax.Children(n, visit)
			}
		case *pg.FuncCall:
			if ok = ok && (h.atScans || !n.AggDistinct); ok {
				syntax.Children(n, visit)
			}
		default:
			syntax.Children(message, visit)
		}
	}
	for _, node := range list {
		visit(node)
	}
	return ok
}

func (h harmless) query(q *pg.SelectStmt, top bool) bool {
	switch {
	case q == nil, q.Larg != nil, len(q.ValuesLists) > 0, q.WithClause != nil, !h.from(q.FromClause...),
		!h.condition(q.WhereClause) && (!top || !h.loneLookup(q)):
		return false
	case top && h.atScans:
		return h.having(q.HavingClause) && h.results(slices.Concat(q.TargetList, q.SortClause, q.GroupClause, q.DistinctClause, q.WindowClause,
			[]*pg.Node{q.HavingClause, q.LimitCount, q.LimitOffset}))
	case len(q.WindowClause) > 0, !h.condition(q.HavingClause):
		return false
	}
	for _, limit := range []*pg.Node{q.LimitCount, q.LimitOffset} {
		if count := limit.GetAConst().GetIval(); limit != nil && (top && constant(limit, nil) == "" || !top && (count == nil || count.Ival < 0)) {
			return false
		}
	}
	// A result that is sorted or grouped by may be computed before a join.
	keys := map[string]bool{}
	for _, key := range slices.Concat(q.SortClause, q.GroupClause, q.DistinctClause) {
		if by := key.GetSortBy(); by != nil && len(by.UseOp) == 0 {
			key = by.Node
		}
		if keys[word(key)] = true; !h.column(key) {
			return false
		}
	}
	for _, node := range q.TargetList {
		target := node.GetResTarget()
		isStar := target.Val.GetColumnRef() != nil && lineage.IsStar(target.Val)
		late := top && (len(keys) == 0 || isStar || target.Name != "" && !keys[target.Name] ||
			target.Name == "" && target.Val.GetColumnRef() != nil)
		if late && !h.results([]*pg.Node{node}) || !late && !h.value(target.Val) && (!isStar || len(h.computed) > 0) {
			return false
		}
	}
	return true
}

// loneLookup holds for a query of one relation whose only test is `column = value`, where
// the relation has no part in the value. If that fails, it does so whatever the rows.
func (h harmless) loneLookup(q *pg.SelectStmt) bool {
	e := q.WhereClause.GetAExpr()
	return h.atScans && len(q.FromClause) == 1 && q.FromClause[0].GetRangeVar() != nil && q.HavingClause == nil &&
		e.GetKind() == pg.A_Expr_Kind_AEXPR_OP && isEquals(e.Name) && h.column(e.Lexpr) &&
		!h.mayRead(e.Rexpr, q.FromClause[0].GetRangeVar()) && h.results([]*pg.Node{e.Rexpr})
}

// having is for a HAVING, whose ANDs Postgres moves to the WHERE unless they have an aggregate.
func (h harmless) having(node *pg.Node) bool {
	return !slices.ContainsFunc(conjuncts(node), func(part *pg.Node) bool {
		// Of an aggregate with arguments, those decide which query it belongs to.
		call := part.GetAExpr().GetLexpr().GetFuncCall()
		return !h.condition(part) && (!isComparison(part.GetAExpr()) || !call.GetAggStar() || call.AggFilter != nil)
	})
}

func (h harmless) from(items ...*pg.Node) bool {
	return !slices.ContainsFunc(items, func(item *pg.Node) bool {
		switch n := item.GetNode().(type) {
		case *pg.Node_RangeVar:
			return len(n.RangeVar.GetAlias().GetColnames()) > 0
		case *pg.Node_RangeSubselect:
			return !h.query(n.RangeSubselect.Subquery.GetSelectStmt(), false)
		case *pg.Node_JoinExpr:
			join := n.JoinExpr
			// Beneath an outer join, a computed column may be worked out early.
			plain := join.Jointype == pg.JoinType_JOIN_INNER && join.Alias == nil && !join.IsNatural && len(join.UsingClause) == 0
			return !plain && len(h.computed) > 0 || !h.from(join.Larg, join.Rarg) || !h.condition(join.Quals)
		}
		return true
	})
}

func (h harmless) condition(node *pg.Node) bool {
	switch n := node.GetNode().(type) {
	case nil:
		return true
	case *pg.Node_BoolExpr:
		return !slices.ContainsFunc(n.BoolExpr.Args, func(part *pg.Node) bool { return !h.condition(part) })
	case *pg.Node_NullTest:
		return h.value(n.NullTest.Arg)
	case *pg.Node_AExpr:
		return isComparison(n.AExpr) && h.value(n.AExpr.Lexpr) && h.value(n.AExpr.Rexpr)
	case *pg.Node_SubLink:
		link := n.SubLink
		isIn := link.SubLinkType == pg.SubLinkType_ANY_SUBLINK && len(link.OperName) == 0 && h.value(link.Testexpr)
		return (isIn || link.SubLinkType == pg.SubLinkType_EXISTS_SUBLINK) && h.query(link.Subselect.GetSelectStmt(), false)
	}
	return h.value(node)
}

func (h harmless) value(node *pg.Node) bool {
	if link := node.GetSubLink(); link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		// A second row would be an error.
		q := link.Subselect.GetSelectStmt()
		return q.LimitCount.GetAConst().GetIval().GetIval() == 1 && q.LimitOption == pg.LimitOption_LIMIT_OPTION_COUNT && h.query(q, false)
	}
	return h.column(node) || constant(node, nil) != "" && isSteady(node, h.parameters, false)
}

func (h harmless) column(node *pg.Node) bool {
	if node.GetColumnRef() == nil {
		return false
	}
	_, _, name := lineage.Parts(node.GetColumnRef())
	return name != "" && !h.computed[name]
}

// isComparison holds for =, <, IN, ANY, BETWEEN and their like.
func isComparison(e *pg.A_Expr) bool {
	return len(e.GetName()) == 1 && e.Lexpr != nil && e.Kind != pg.A_Expr_Kind_AEXPR_NULLIF &&
		slices.Contains([]string{"=", "<>", "<", "<=", ">", ">=", "BETWEEN"}, e.Name[0].GetString_().GetSval())
}
