package spelling

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

// This file says which names a FROM item evidently has. In doubt, it has none.

type itemColumn struct {
	item   *pg.Node
	column string
}

func (w *walker) findCTEs(message proto.Message) {
	if cte, ok := message.(*pg.CommonTableExpr); ok {
		w.ctes[cte.Ctename] = append(w.ctes[cte.Ctename], cte)
	}
	syntax.Children(message, w.findCTEs)
}

func aliasOf(item *pg.Node) *pg.Alias {
	return cmp.Or(item.GetRangeVar().GetAlias(), item.GetRangeSubselect().GetAlias(), item.GetRangeFunction().GetAlias(),
		item.GetJoinExpr().GetAlias(), item.GetRangeTableFunc().GetAlias(), item.GetJsonTable().GetAlias())
}

func nameOf(item *pg.Node) string {
	item = cmp.Or(item.GetRangeTableSample().GetRelation(), item)
	return cmp.Or(aliasOf(item).GetAliasname(), item.GetRangeVar().GetRelname())
}

func (w *walker) named(item *pg.Node, name string) bool {
	if join := item.GetJoinExpr(); join != nil && join.Alias == nil {
		return w.spend(1) && (w.named(join.Larg, name) || w.named(join.Rarg, name))
	}
	return nameOf(item) == name
}

func (w *walker) anyHas(items []*pg.Node, column string) bool {
	return w.spend(len(items)) && slices.ContainsFunc(items, func(item *pg.Node) bool { return w.has(item, column) })
}

func (w *walker) has(item *pg.Node, column string) bool {
	q := itemColumn{item, column}
	if _, ok := w.known[q]; !ok && w.spend(8) {
		// A recursive CTE asks again before it has the answer.
		w.known[q] = false
		w.known[q] = w.surelyHas(cmp.Or(item.GetRangeTableSample().GetRelation(), item), column)
	}
	return w.known[q]
}

func (w *walker) surelyHas(item *pg.Node, column string) bool {
	renamed := aliasOf(item).GetColnames()
	if t, ok := w.tables[item.GetRangeVar()]; ok {
		return w.lists(renamed, column) || slices.Index(t.columns, column) >= len(renamed)
	} else if len(renamed) > 0 {
		// Which other names the list leaves would take counting.
		return w.lists(renamed, column)
	}
	switch n := item.GetNode().(type) {
	case *pg.Node_RangeVar:
		// It is one of the CTEs of that name, so all must agree.
		ctes := w.ctes[n.RangeVar.Relname]
		return len(ctes) > 0 && w.spend(len(ctes)) && !slices.ContainsFunc(ctes, func(cte *pg.CommonTableExpr) bool {
			if len(cte.Aliascolnames) > 0 {
				return !w.lists(cte.Aliascolnames, column)
			}
			return !w.hasResult(cte.Ctequery.GetSelectStmt(), column)
		})
	case *pg.Node_RangeSubselect:
		return w.hasResult(n.RangeSubselect.Subquery.GetSelectStmt(), column)
	case *pg.Node_JoinExpr:
		return w.has(n.JoinExpr.Larg, column) || w.has(n.JoinExpr.Rarg, column)
	case *pg.Node_RangeFunction:
		return w.lists(n.RangeFunction.Coldeflist, column)
	}
	return false
}

func (w *walker) lists(names []*pg.Node, column string) bool {
	return w.spend(len(names)) && slices.ContainsFunc(names, func(name *pg.Node) bool {
		return cmp.Or(name.GetString_().GetSval(), name.GetColumnDef().GetColname()) == column
	})
}

// hasResult reports whether a query, which may be nil, has a result of that name.
func (w *walker) hasResult(q *pg.SelectStmt, column string) bool {
	for q.GetLarg() != nil {
		q = q.Larg
	}
	return w.spend(len(q.GetTargetList())) && slices.ContainsFunc(q.GetTargetList(), func(node *pg.Node) bool {
		target := node.GetResTarget()
		ref := target.GetVal().GetColumnRef()
		if ref == nil || target.Name != "" && !lineage.IsStar(target.Val) {
			return target.Name == column && !lineage.IsStar(target.Val)
		}
		schema, qualifier, name := lineage.Parts(ref)
		if name != "" {
			return name == column
		}
		return schema == "" && w.spend(len(q.FromClause)) && slices.ContainsFunc(q.FromClause, func(item *pg.Node) bool {
			return (qualifier == "" || nameOf(item) == qualifier) && w.has(item, column)
		})
	})
}
