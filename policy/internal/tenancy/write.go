package tenancy

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// holdsTenant reports whether a value is the tenant, or the tenant column of a
// table in space. Check refuses the statement if that table is not filtered.
func (c *checker) holdsTenant(value *pg.Node, space namespace) bool {
	found := space.find(value)
	return c.isTenant(value) || len(found) > 0 && !slices.ContainsFunc(found, func(m *mention) bool { return m.optional })
}

// valueAt returns nil if the list is too short, or a `*` makes the place unknown.
func valueAt(values []*pg.Node, at int) (value *pg.Node) {
	if at < 0 || at >= len(values) {
		return nil
	}
	for _, value = range values[:at+1] {
		if target := value.GetResTarget(); target != nil {
			value = target.Val
		}
		if slices.ContainsFunc(slices.Concat(value.GetColumnRef().GetFields(), value.GetAIndirection().GetIndirection()), isStar) {
			return nil
		}
	}
	return value
}

func isStar(node *pg.Node) bool { return node.GetAStar() != nil }

// assignments checks the SET list of a change to target, which may be nil.
func (c *checker) assignments(target *mention, list []*pg.Node, visible []*mention) {
	if target == nil {
		return
	}
	space := newNamespace(visible)
	for _, node := range list {
		set := node.GetResTarget()
		value := set.Val
		if several := value.GetMultiAssignRef(); several != nil {
			value = valueAt(several.Source.GetRowExpr().GetArgs(), int(several.Colno)-1)
		}
		if set.Name == target.Column && (len(set.Indirection) > 0 || !c.holdsTenant(value, space)) {
			c.fail("it changes `%s`, which holds the tenant of %s. Leave that column out of SET", target.Column, target)
		}
	}
}

// place finds the tenant column in an INSERT's column list, or gives -1.
func (m *mention) place(columns []*pg.Node) int {
	if len(columns) == 0 {
		return slices.Index(m.Columns, m.Column)
	}
	return slices.IndexFunc(columns, func(n *pg.Node) bool {
		return n.GetResTarget().GetName() == m.Column && len(n.GetResTarget().GetIndirection()) == 0
	})
}

func (c *checker) failInsert(target *mention) {
	c.fail("it inserts into %s without setting this tenant. Name `%s` in the column list, and give it %s in every row, "+
		"written out and not as a parameter", target, target.Column, sqlquote.Literal(c.tenant))
}

func (c *checker) insert(insert *pg.InsertStmt) {
	target := c.mentions[insert.Relation]
	if target == nil {
		return
	}
	target.filtered = true
	if !c.yieldsTenant(insert.SelectStmt.GetSelectStmt(), target.place(insert.Cols)) {
		c.failInsert(target)
	}
	conflict := insert.OnConflictClause
	if conflict.GetAction() != pg.OnConflictAction_ONCONFLICT_UPDATE {
		return
	}
	sameTenant := slices.ContainsFunc(conflict.Infer.GetIndexElems(), func(n *pg.Node) bool { return n.GetIndexElem().GetName() == target.Column })
	if !sameTenant && !c.keptBy(conflict.WhereClause, []*mention{target})[target] {
		c.fail("the row of %s that it conflicts with may be another tenant's. Add `WHERE %s` to DO UPDATE", target, c.condition(target))
	}
	excluded := &mention{alias: "excluded", column: target.Column, aliased: true}
	c.assignments(target, conflict.TargetList, []*mention{target, excluded})
}

// yieldsTenant reports whether every row of a query has the tenant at a place.
func (c *checker) yieldsTenant(query *pg.SelectStmt, at int) bool {
	switch {
	case query == nil || at < 0:
		return false
	case query.Larg != nil:
		return c.yieldsTenant(query.Larg, at) && c.yieldsTenant(query.Rarg, at)
	case len(query.ValuesLists) > 0:
		return !slices.ContainsFunc(query.ValuesLists, func(row *pg.Node) bool { return !c.isTenant(valueAt(row.GetList().GetItems(), at)) })
	case slices.ContainsFunc(query.GroupClause, func(n *pg.Node) bool { return n.GetGroupingSet() != nil }):
		// The rows of totals have NULL for what they group by.
		return false
	}
	if len(query.FromClause) == 1 && len(query.TargetList) > 0 {
		source, first := c.mentions[query.FromClause[0].GetRangeVar()], query.TargetList[0].GetResTarget().GetVal()
		if source != nil && slices.ContainsFunc(first.GetColumnRef().GetFields(), isStar) {
			return source.place(nil) == at
		}
	}
	return c.holdsTenant(valueAt(query.TargetList, at), newNamespace(c.sources[query]))
}

func (c *checker) merge(merge *pg.MergeStmt) {
	target, sources := c.mentions[merge.Relation], c.from(merge.SourceRelation)
	visible := slices.Concat(sources, c.table(merge.Relation))
	joined := c.keptBy(merge.JoinCondition, visible)
	for _, node := range merge.MergeWhenClauses {
		when := node.GetMergeWhenClause()
		if when.CommandType == pg.CmdType_CMD_NOTHING {
			continue
		}
		// ON drops no row of the side that a NOT MATCHED clause acts on.
		seen, unmatched := visible, []*mention(nil)
		switch when.MatchKind {
		case pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET:
			seen, unmatched = sources, sources
		case pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE:
			seen = c.table(merge.Relation)
			unmatched = seen
		}
		kept := c.keptBy(when.Condition, seen)
		for _, m := range unmatched {
			if !m.filtered && !kept[m] {
				c.fail("WHEN NOT MATCHED also acts on the other tenants' rows of %s. Add `AND %s` to that clause", m, c.condition(m))
			}
		}
		if when.CommandType != pg.CmdType_CMD_INSERT {
			c.assignments(target, when.TargetList, seen)
		} else if target != nil && !c.holdsTenant(valueAt(when.Values, target.place(when.TargetList)), newNamespace(seen)) {
			c.failInsert(target)
		}
	}
	for _, m := range visible {
		m.filtered = m.filtered || joined[m]
	}
}
