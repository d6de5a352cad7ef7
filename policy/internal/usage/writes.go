package usage

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

func (w *walker) change(target *pg.RangeVar, change Change, qualified bool, returning []*pg.Node) {
	w.ChangesRows, w.Target = true, target
	w.changes++
	w.mark(Relation{Node: target, Use: Write, Change: change})
	if !qualified && w.Unqualified == nil {
		w.Unqualified = target
	}
	if len(returning) > 0 {
		for _, name := range syntax.RowVersions() {
			w.addSource(name, nil, source{table: target})
		}
	}
}

func assigned(list []*pg.Node) (columns []string) {
	for _, node := range list {
		columns = append(columns, node.GetResTarget().GetName())
	}
	return columns
}

func insertChange(insert *pg.InsertStmt) Change {
	conflict := insert.OnConflictClause
	upserts := conflict.GetAction() == pg.OnConflictAction_ONCONFLICT_UPDATE
	return Change{Inserts: true, Updates: upserts, Upserts: upserts, Constraint: conflict.GetInfer().GetConname()}
}

func mergeChange(merge *pg.MergeStmt) (change Change) {
	for _, node := range merge.MergeWhenClauses {
		switch when := node.GetMergeWhenClause(); when.CommandType {
		case pg.CmdType_CMD_INSERT:
			change.Inserts = true
		case pg.CmdType_CMD_UPDATE:
			change.Updates, change.Sets = true, append(change.Sets, assigned(when.TargetList)...)
		case pg.CmdType_CMD_DELETE:
			change.Deletes = true
		default:
		}
	}
	return change
}

func namesColumn(condition *pg.Node) bool {
	found := false
	var visit func(proto.Message)
	visit = func(message proto.Message) {
		if column, ok := message.(*pg.ColumnRef); ok {
			found = found || column.Fields[len(column.Fields)-1].GetAStar() == nil
		} else if !found {
			syntax.Children(message, visit)
		}
	}
	if condition != nil {
		visit(condition)
	}
	return found
}

func mergeIsQualified(merge *pg.MergeStmt) bool {
	if namesColumn(merge.JoinCondition) {
		return true
	}
	for _, node := range merge.MergeWhenClauses {
		when := node.GetMergeWhenClause()
		changesOldRows := when.CommandType == pg.CmdType_CMD_UPDATE || when.CommandType == pg.CmdType_CMD_DELETE
		if changesOldRows && !namesColumn(when.Condition) {
			return false
		}
	}
	return true
}

// locks marks the tables whose rows FOR UPDATE or FOR SHARE would lock.
func (w *walker) locks(query *pg.SelectStmt) {
	if len(query.LockingClause) == 0 {
		return
	}
	w.LocksRows = true
	only := map[string]bool{}
	for _, node := range query.LockingClause {
		names := node.GetLockingClause().GetLockedRels()
		if len(names) == 0 {
			only = nil
			break
		}
		for _, name := range names {
			only[name.GetRangeVar().GetRelname()] = true
		}
	}
	w.lockQuery(query, only)
}

// lockQuery locks the FROM items named in only, or all if only is nil. A lock
// passes into a subquery in FROM, but not into a CTE or an expression.
func (w *walker) lockQuery(query *pg.SelectStmt, only map[string]bool) {
	if query == nil {
		return
	}
	w.lockQuery(query.Larg, only)
	w.lockQuery(query.Rarg, only)
	for _, item := range query.FromClause {
		w.lockItem(item, only)
	}
}

func (w *walker) lockItem(item *pg.Node, only map[string]bool) {
	switch n := item.GetNode().(type) {
	case *pg.Node_RangeVar:
		name := n.RangeVar.Relname
		if n.RangeVar.Alias != nil {
			name = n.RangeVar.Alias.Aliasname
		}
		if only == nil || only[name] {
			w.mark(Relation{Node: n.RangeVar, Use: Lock})
		}
	case *pg.Node_RangeTableSample:
		w.lockItem(n.RangeTableSample.Relation, only)
	case *pg.Node_JoinExpr:
		w.lockItem(n.JoinExpr.Larg, only)
		w.lockItem(n.JoinExpr.Rarg, only)
	case *pg.Node_RangeSubselect:
		if only == nil || only[n.RangeSubselect.GetAlias().GetAliasname()] {
			w.lockQuery(n.RangeSubselect.Subquery.GetSelectStmt(), nil)
		}
	}
}
