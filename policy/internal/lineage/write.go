package lineage

import pg "github.com/pganalyze/pg_query_go/v6"

// statement resolves a query of any kind, and returns its result's columns.
func (r *resolver) statement(tree *pg.Node, outer *scope) (result row, ok bool) {
	switch n := tree.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return r.query(n.SelectStmt, outer, nil), true
	case *pg.Node_InsertStmt:
		return r.insert(n.InsertStmt, outer), true
	case *pg.Node_UpdateStmt:
		update := n.UpdateStmt
		level := r.target(update.WithClause, update.Relation, update.FromClause, outer)
		r.expressions(level, update.TargetList...)
		r.expressions(level, update.WhereClause)
		return r.targets(update.ReturningList, level, nil), true
	case *pg.Node_DeleteStmt:
		del := n.DeleteStmt
		level := r.target(del.WithClause, del.Relation, del.UsingClause, outer)
		r.expressions(level, del.WhereClause)
		return r.targets(del.ReturningList, level, nil), true
	case *pg.Node_MergeStmt:
		return r.merge(n.MergeStmt, outer), true
	case *pg.Node_ExplainStmt:
		return r.statement(n.ExplainStmt.Query, outer)
	case *pg.Node_CreateTableAsStmt:
		return r.statement(n.CreateTableAsStmt.Query, outer)
	}
	return row{open: true}, false
}

// target opens the scope of a write. Its table comes first, and is never a CTE.
func (r *resolver) target(with *pg.WithClause, table *pg.RangeVar, from []*pg.Node, outer *scope) *scope {
	level := r.ctes(with, outer).with(r.relation(table))
	r.from(from, level)
	return level
}

func (r *resolver) insert(insert *pg.InsertStmt, outer *scope) row {
	level := r.target(insert.WithClause, insert.Relation, nil, outer)
	r.expressions(level.outer.with(), insert.Cols...)
	r.expressions(level.outer, insert.SelectStmt)
	if conflict := insert.OnConflictClause; conflict != nil {
		table := level.items[0]
		for _, node := range conflict.GetInfer().GetIndexElems() {
			if name := node.GetIndexElem().GetName(); name != "" {
				r.readColumn(table.row, name)
			}
			r.expressions(level, node)
		}
		r.expressions(level, conflict.GetInfer().GetWhereClause())
		// excluded holds the statement's own values.
		both := level.outer.with(table, item{name: "excluded", row: row{open: true}})
		r.expressions(both, conflict.TargetList...)
		r.expressions(both, conflict.WhereClause)
	}
	return r.targets(insert.ReturningList, level, nil)
}

func (r *resolver) merge(merge *pg.MergeStmt, outer *scope) row {
	level := r.target(merge.WithClause, merge.Relation, []*pg.Node{merge.SourceRelation}, outer)
	r.expressions(level, merge.JoinCondition)
	for _, node := range merge.MergeWhenClauses {
		switch node.GetMergeWhenClause().GetMatchKind() {
		case pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET:
			r.expressions(level.outer.with(level.items[1:]...), node)
		case pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE:
			r.expressions(level.outer.with(level.items[0]), node)
		default:
			r.expressions(level, node)
		}
	}
	// RETURNING * has the source's columns first.
	return r.targets(merge.ReturningList, level.outer.with(append(level.items[1:], level.items[0])...), nil)
}
