package lineage

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// query resolves a SELECT. With a view, what only its result columns read is
// kept there, apart from the rest.
func (r *resolver) query(q *pg.SelectStmt, outer *scope, view *View) row {
	outer = r.ctes(q.WithClause, outer)
	level := outer.with()
	defer r.enter(q != r.result && r.choosing)()
	// Comparing result rows reads their columns.
	if len(q.DistinctClause) > 0 || q.Larg != nil && (q.Op != pg.SetOperation_SETOP_UNION || !q.All || len(q.SortClause) > 0) {
		view = nil
	}
	r.keepKeys(slices.Concat(q.GroupClause, q.SortClause, q.DistinctClause))
	r.from(q.FromClause, level)
	start := len(r.reads)
	r.compare(level, q.WhereClause, q.LimitCount, q.LimitOffset)
	for ; start < len(r.reads); start++ {
		r.reads[start].Filters = true
	}
	var result row
	switch {
	case q.Larg != nil:
		left := r.query(q.Larg, outer, view)
		if seed := r.seeds[q]; seed != nil {
			seed(left)
		}
		right := r.query(q.Rarg, outer, view)
		if q.Op != pg.SetOperation_SETOP_UNION || !q.All {
			r.equateRows(left, right)
		}
		result = r.combined(left, right)
	case len(q.ValuesLists) > 0:
		r.expressions(level, q.ValuesLists...)
		values, behind := q.ValuesLists[0].GetList().GetItems(), r.readsSince(start)
		result.columns = slices.Repeat([]column{{behind: behind}}, len(values))
		if slices.ContainsFunc(values, IsStar) {
			result = row{open: true, behind: behind}
		}
	default:
		result = r.targets(q.TargetList, level, view)
	}
	if len(q.DistinctClause)+len(q.GroupClause) > 0 || q.Larg != nil && (q.Op != pg.SetOperation_SETOP_UNION || !q.All) {
		merge(result.columns...)
		for _, it := range level.items {
			merge(it.columns...)
		}
	}
	r.compare(level, q.HavingClause)
	r.compare(level, q.WindowClause...)
	if len(q.DistinctClause) == 1 && q.DistinctClause[0].GetNode() == nil {
		r.compareRow(result)
	}
	for _, key := range slices.Concat(q.SortClause, q.DistinctClause) {
		if key = cmp.Or(key.GetSortBy().GetNode(), key); !r.resultKey(key, result, view) {
			r.compare(level, key)
		}
	}
	r.grouping(q, level, result, r.reads[start:])
	for _, key := range q.GroupClause {
		// GROUP BY prefers an input column, and ORDER BY a result column.
		r.resultKey(key, result, view)
		r.compareGroupKey(key, result)
		r.compare(level, key)
	}
	if q.IntoClause != nil {
		r.store(result)
	}
	return result
}

// combined is the result of a set operation, which has the names of its left arm.
func (r *resolver) combined(left, right row) row {
	if !r.flows || !r.spend(len(left.columns)) {
		return left
	}
	start := len(r.reads)
	if left.open || right.open || len(left.columns) != len(right.columns) {
		r.readAll(left)
		r.readAll(right)
		left.open, left.behind, left.columns = true, r.readsSince(start), slices.Clone(left.columns)
		for i := range left.columns {
			left.columns[i].exact = Read{}
		}
		return left
	}
	left.columns = slices.Clone(left.columns)
	for i, c := range right.columns {
		r.reread(slices.Concat(left.columns[i].behind, c.reads()))
		left.columns[i].strand, left.columns[i].constant = joinStrands(left.columns[i], c), left.columns[i].constant && c.constant
		left.columns[i].doubted = left.columns[i].doubted || c.doubted
		left.columns[i].behind, left.columns[i].exact, r.reads = r.readsSince(start), Read{}, r.reads[:start]
	}
	return left
}

// resultKey reports whether key is a result column's name or number.
func (r *resolver) resultKey(key *pg.Node, result row, view *View) bool {
	i := int(key.GetAConst().GetIval().GetIval()) - 1
	if fields := key.GetColumnRef().GetFields(); len(fields) == 1 && fields[0].GetString_() != nil && r.spend(len(result.columns)) {
		i = slices.IndexFunc(result.columns, func(c column) bool { return c.name == fields[0].GetString_().Sval })
	}
	if i >= 0 && view != nil && i < len(view.Columns) {
		r.reads = append(r.reads, view.Columns[i]...)
	}
	if i >= 0 && i < len(result.columns) {
		r.compareRow(row{columns: result.columns[i : i+1], behind: result.behind})
	}
	return i >= 0
}

func (r *resolver) targets(list []*pg.Node, level *scope, view *View) (result row) {
	r.keepResults(list)
	for i, node := range list {
		target, start := node.GetResTarget(), len(r.reads)
		if ref := target.Val.GetColumnRef(); ref != nil && endsInStar(ref.Fields) {
			all := r.reference(ref, level)
			if r.spend(len(all.columns)) {
				result.columns, result.open = append(result.columns, all.columns...), result.open || all.open
			}
			if all.open {
				result.behind = append(result.behind, r.readsSince(start)...)
			}
			if len(r.reads) > start && r.reads[start].Ref == ref && (len(ref.Fields) > 1 || len(level.items) == 1) {
				r.reads[start].Spread = true
			}
			view = nil
			continue
		}
		value := r.value(target.Val, level)
		if r.used {
			value.strand = nil
		}
		if r.choosing && value.exact.Mention == nil {
			// A function can return any number of rows for it.
			r.compareRow(row{columns: []column{value}})
		}
		if IsStar(target.Val) {
			result.open, result.behind, view = true, append(result.behind, r.readsSince(start)...), nil
			continue
		}
		result.columns = append(result.columns, column{
			name: cmp.Or(target.Name, impliedName(target.Val)), source: r.plain(target.Val, level), behind: r.readsSince(start), exact: value.exact, asText: value.asText,
			strand: value.strand, doubted: value.doubted, constant: target.Val.GetAConst() != nil,
		})
		if view != nil {
			if i == len(view.Columns) {
				view.Columns = append(view.Columns, nil)
			}
			view.Columns[i], r.reads = append(view.Columns[i], r.reads[start:]...), r.reads[:start]
		}
	}
	return result
}

// IsStar reports whether an item of a list stands for any number of columns.
func IsStar(value *pg.Node) bool {
	return endsInStar(value.GetColumnRef().GetFields()) || endsInStar(value.GetAIndirection().GetIndirection())
}

func endsInStar(parts []*pg.Node) bool {
	return len(parts) > 0 && parts[len(parts)-1].GetAStar() != nil
}

// impliedName is empty unless it is certain, as a wrong name could hide a
// column of an outer query.
func impliedName(value *pg.Node) string {
	var parts []*pg.Node
	switch n := value.GetNode().(type) {
	case *pg.Node_TypeCast:
		return impliedName(n.TypeCast.Arg)
	case *pg.Node_ColumnRef:
		parts = n.ColumnRef.Fields
	case *pg.Node_FuncCall:
		parts = n.FuncCall.Funcname
	default:
		return ""
	}
	return parts[len(parts)-1].GetString_().GetSval()
}

// ctes returns the scope that has them. A CTE sees those before it; under
// RECURSIVE it sees itself and the later ones too.
func (r *resolver) ctes(with *pg.WithClause, outer *scope) *scope {
	if with == nil {
		return outer
	}
	s := &scope{outer: outer, ctes: make(map[string]row, len(with.Ctes))}
	if with.Recursive && r.wanted {
		r.compareRecursive(with, s)
		return s
	} else if with.Recursive {
		for _, node := range with.Ctes {
			cte := node.GetCommonTableExpr()
			unknown := r.renamed(row{open: true}, cte.Aliascolnames)
			unknown.early = new(bool)
			s.ctes[cte.Ctename] = unknown
		}
	}
	for _, node := range with.Ctes {
		cte := node.GetCommonTableExpr()
		start := len(r.reads)
		result, _ := r.statement(cte.Ctequery, s)
		if with.Recursive {
			// A value can move to another column on each round.
			result.behind = r.readsSince(start)
			if early := s.ctes[cte.Ctename].early; early == nil || *early {
				tie(result.columns...)
			}
		}
		result.open = result.open || cte.SearchClause != nil || cte.CycleClause != nil
		s.ctes[cte.Ctename] = r.renamed(result, cte.Aliascolnames)
	}
	return s
}
