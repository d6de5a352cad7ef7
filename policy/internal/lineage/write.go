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
		r.assign(level, update.TargetList)
		r.compare(level, update.WhereClause)
		return r.returning(update.Relation, update.ReturningList, level), true
	case *pg.Node_DeleteStmt:
		del := n.DeleteStmt
		level := r.target(del.WithClause, del.Relation, del.UsingClause, outer)
		r.compare(level, del.WhereClause)
		return r.returning(del.Relation, del.ReturningList, level), true
	case *pg.Node_MergeStmt:
		return r.merge(n.MergeStmt, outer), true
	case *pg.Node_ExplainStmt:
		return r.statement(n.ExplainStmt.Query, outer)
	case *pg.Node_CreateTableAsStmt:
		result, ok = r.statement(n.CreateTableAsStmt.Query, outer)
		r.store(result)
		return result, ok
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
	if source := insert.SelectStmt.GetSelectStmt(); source != nil {
		r.store(r.query(source, level.outer, nil))
	}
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
		r.assign(both, conflict.TargetList)
		r.compare(both, conflict.WhereClause)
	}
	return r.returning(insert.Relation, insert.ReturningList, level)
}

func (r *resolver) merge(merge *pg.MergeStmt, outer *scope) row {
	level := r.target(merge.WithClause, merge.Relation, []*pg.Node{merge.SourceRelation}, outer)
	r.compare(level, merge.JoinCondition)
	for _, node := range merge.MergeWhenClauses {
		when, sees := node.GetMergeWhenClause(), level
		switch when.MatchKind {
		case pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET:
			sees = level.outer.with(level.items[1:]...)
		case pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE:
			sees = level.outer.with(level.items[0])
		default:
		}
		r.compare(sees, when.Condition)
		r.assign(sees, when.TargetList)
		r.assign(sees, when.Values)
	}
	// RETURNING * has the source's columns first.
	return r.returning(merge.Relation, merge.ReturningList, level.outer.with(append(level.items[1:], level.items[0])...))
}
