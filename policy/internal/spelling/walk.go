package spelling

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

// visit goes by reflection, so that no clause can be overlooked.
func (w *walker) visit(message proto.Message, at *level) {
	switch m := message.(type) {
	case *pg.ColumnRef:
		w.reference(m, at)
	case *pg.SelectStmt:
		w.query(m, at, false)
	case *pg.InsertStmt:
		w.write(m, m.Relation, nil, m.ReturningList, at)
	case *pg.UpdateStmt:
		w.write(m, m.Relation, m.FromClause, m.ReturningList, at)
	case *pg.DeleteStmt:
		w.write(m, m.Relation, m.UsingClause, m.ReturningList, at)
	case *pg.MergeStmt:
		w.write(m, m.Relation, []*pg.Node{m.SourceRelation}, m.ReturningList, at)
	default:
		syntax.Children(message, func(child proto.Message) { w.visit(child, at) })
	}
}

// query numbers the result columns of the statement's own SELECT, which is top.
func (w *walker) query(q *pg.SelectStmt, outer *level, top bool) {
	top = top && len(q.DistinctClause) == 0 && (q.Larg == nil || q.Op == pg.SetOperation_SETOP_UNION && q.All && len(q.SortClause) == 0)
	at, done := w.from(q.FromClause, outer), setOf(q.FromClause)
	for i, target := range q.TargetList {
		if done[target] = true; top {
			w.result = i + 1
		}
		w.visit(target, at)
	}
	if top {
		w.result = 0
	}
	for _, key := range slices.Concat(q.SortClause, q.DistinctClause) {
		// Such a key is a result column before it is anything else.
		fields := cmp.Or(key.GetSortBy().GetNode(), key).GetColumnRef().GetFields()
		done[key] = len(fields) == 1 && w.hasResult(q, fields[0].GetString_().GetSval())
	}
	syntax.Children(q, func(child proto.Message) {
		switch c := child.(type) {
		case *pg.WithClause:
			w.visit(c, outer)
		case *pg.SelectStmt:
			w.query(c, outer, top)
		default:
			if !done[c] {
				w.visit(c, at)
			}
		}
	})
}

func (w *walker) write(statement proto.Message, target *pg.RangeVar, from, returning []*pg.Node, outer *level) {
	item := &pg.Node{Node: &pg.Node_RangeVar{RangeVar: target}}
	own := []candidate{{target, item}}
	// Postgres keeps FROM from the target, but a preview's SELECT might not.
	source := w.from(from, &level{outer: outer, maybe: own})
	at := &level{outer: outer, maybe: slices.Concat(own, source.maybe), sure: append([]*pg.Node{item}, from...)}
	done := setOf(slices.Concat(from, returning))
	syntax.Children(statement, func(child proto.Message) {
		node, _ := child.(*pg.Node)
		_, isWith := child.(*pg.WithClause)
		when := node.GetMergeWhenClause()
		switch {
		case done[child]:
		case isWith, node.GetSelectStmt() != nil:
			// Neither a CTE nor an INSERT's rows see the target.
			w.visit(child, outer)
		case when.GetMatchKind() == pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET:
			w.visit(child, source)
		case when.GetMatchKind() == pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE:
			w.visit(child, &level{outer: outer, maybe: at.maybe})
		default:
			w.visit(child, at)
		}
	})
	w.implied(statement, target)
	for _, name := range syntax.RowVersions() {
		version := &pg.RangeVar{Relname: name}
		w.tables[version] = w.tables[target]
		at.maybe = append(at.maybe, candidate{target, &pg.Node{Node: &pg.Node_RangeVar{RangeVar: version}}})
	}
	w.returning = target
	for _, node := range returning {
		w.visit(node, at)
	}
	w.returning = nil
}

// implied adds the columns of its target that a write reads without a reference.
func (w *walker) implied(statement proto.Message, target *pg.RangeVar) {
	var assignments []*pg.Node
	switch s := statement.(type) {
	case *pg.UpdateStmt:
		assignments = s.TargetList
	case *pg.InsertStmt:
		assignments = s.OnConflictClause.GetTargetList()
		for _, node := range s.OnConflictClause.GetInfer().GetIndexElems() {
			if name := node.GetIndexElem().GetName(); name != "" {
				w.column(target, name, nil)
			}
		}
	case *pg.MergeStmt:
		for _, node := range s.MergeWhenClauses {
			if when := node.GetMergeWhenClause(); when.CommandType == pg.CmdType_CMD_UPDATE {
				assignments = append(assignments, when.TargetList...)
			}
		}
	}
	for _, node := range assignments {
		if set := node.GetResTarget(); len(set.GetIndirection()) > 0 {
			w.read(target, set.Name, nil)
			w.reads[len(w.reads)-1].Partial = true
		}
	}
}

// from walks a FROM list, and returns the level that the rest of its query sees.
func (w *walker) from(list []*pg.Node, outer *level) *level {
	at := &level{outer: outer}
	for i, item := range list {
		found := w.item(item, at)
		at = &level{outer: outer, maybe: append(at.maybe, found...), sure: list[:i+1]}
	}
	return at
}

// item walks a FROM item and returns its relations. left has the items before it.
func (w *walker) item(item *pg.Node, left *level) (found []candidate) {
	// Only a lateral item is sure to see them.
	unsure := &level{outer: left.outer, maybe: left.maybe}
	switch n := item.GetNode().(type) {
	case *pg.Node_RangeVar:
		if _, ok := w.tables[n.RangeVar]; ok {
			return []candidate{{n.RangeVar, item}}
		}
	case *pg.Node_RangeTableSample:
		w.visit(item, unsure)
		return w.item(n.RangeTableSample.Relation, left)
	case *pg.Node_JoinExpr:
		return w.join(item, left)
	default:
		if item.GetRangeFunction() != nil || item.GetRangeSubselect().GetLateral() {
			w.visit(item, left)
		} else {
			w.visit(item, unsure)
		}
	}
	return nil
}

func (w *walker) join(item *pg.Node, left *level) []candidate {
	join := item.GetJoinExpr()
	found := w.item(join.Larg, left)
	if !w.spend((1 + len(join.UsingClause)) * (len(left.maybe) + len(left.sure) + len(found))) {
		return nil
	}
	found = slices.Concat(found, w.item(join.Rarg, &level{
		outer: left.outer, maybe: slices.Concat(left.maybe, found), sure: append(slices.Clip(left.sure), join.Larg),
	}))
	if join.Quals != nil {
		w.visit(join.Quals, &level{outer: left.outer, maybe: found, sure: []*pg.Node{join.Larg, join.Rarg}})
	}
	for i, c := range found {
		for j := 0; j < len(join.UsingClause) && w.spend(1); j++ {
			w.column(c.mention, join.UsingClause[j].GetString_().GetSval(), nil)
		}
		// No columns are matched up or counted here.
		if join.IsNatural || len(join.Alias.GetColnames()) > 0 {
			w.read(c.mention, lineage.All, nil)
		}
		if join.Alias != nil {
			found[i].item = item
		}
	}
	return found
}

func setOf(nodes []*pg.Node) map[proto.Message]bool {
	set := make(map[proto.Message]bool, len(nodes))
	for _, node := range nodes {
		set[node] = true
	}
	return set
}
