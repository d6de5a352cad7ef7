package mask

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// A Token column is tested for equality with real values. In a write's target, that is
// done as it is written. Anywhere else the column is a hash, so the value is hashed too.

// match handles a test of a Token column against values. It returns whether that now holds for the
// same rows as it would without masks, and the values that are left to compare with hashes.
func (r *rewriter) match(test *lineage.Test) (exact bool, rest []*pg.Node, err error) {
	column, inTarget := r.column(test.Sources[0]), r.readsTarget(test)
	differs := func(read lineage.Read) bool {
		other := r.column(read)
		return !other.isToken() || other.operandType() != column.operandType() || other.Folds != column.Folds
	}
	list, listCast := uncast(test.Values)
	nodes := slices.Concat(list.GetList().GetItems(), list.GetAArrayExpr().GetElements())
	if nodes == nil {
		nodes, listCast = []*pg.Node{test.Values}, nil
	}
	if len(test.Expr.Name) != 1 || slices.ContainsFunc(test.Sources, differs) {
		return false, nodes, nil
	}
	if test.AsText && typeName(column.Type) != "character varying" {
		column.Type, column.Citext = "text", false
	}
	var values []given
	hashes := false
	for _, node := range nodes {
		g, ok := r.given(node, test.OfArray && nodes[0] == test.Values)
		if hashes = hashes || !ok || g.hashes != nil; ok {
			values = append(values, g)
		}
		if !ok || g.hashes != nil && g.Texts == nil {
			rest = append(rest, node)
		}
	}
	if inTarget && (hashes || !r.isOwnCondition(test)) {
		return false, nodes, nil
	}
	reals, err := r.bindAll(values, column, inTarget, listCast)
	if inTarget && err == nil {
		r.matchTarget(test.Column.GetColumnRef(), column)
	}
	if !hashes && err == nil && len(test.Sources) == 1 {
		err = r.narrowBy(test, column, slices.DeleteFunc(values, func(g given) bool { return g.Texts == nil }), reals, inTarget)
	}
	// The hash of citext ignores case, also where that is cast to text.
	return inTarget || spelledAlike(column, column) && column.Folds == IsCitext(column.Type), rest, err
}

// bindAll puts the values in their places, and returns the SQL for the real ones.
func (r *rewriter) bindAll(values []given, c Column, inTarget bool, listCast *pg.TypeName) (reals []string, _ error) {
	ofType := c.operandType()
	if !inTarget && !c.Citext {
		ofType = "pg_catalog.text"
	}
	for _, g := range values {
		r.recast(listCast, ofType+"[]")
		if r.recast(g.castTo, g.typed(ofType)); g.Texts == nil {
			continue
		}
		value, err := r.bind(g, c)
		if err != nil {
			return nil, err
		}
		sql := c.hashOf(value, g.List)
		if g.List {
			// Or it would be parsed for each row. The cast keeps ANY from taking it for a list of rows.
			value = "(SELECT " + value + ")::" + g.typed(c.operandType())
		}
		if reals = append(reals, value); inTarget {
			sql = value
		}
		if others := g.hashes; g.List && (g.null || others != nil) {
			if g.null {
				others = append(others, "NULL")
			}
			sql = call("array_cat", "("+sql+")::"+g.typed(ofType), "'{"+strings.Join(others, ",")+"}'::"+g.typed(ofType))
		}
		r.substitute(g, sql)
		r.Keyed = r.Keyed || !inTarget
	}
	return reals, nil
}

// hashOf gives the SQL for the hash that the column would have for a value, or for each of a list.
func (c Column) hashOf(value string, list bool) string {
	c.searched = nil
	hash := Transform{Kind: ConsistentHash}
	if list {
		return "ARRAY(SELECT " + hash.apply("gatehouse_item.value", c) + " FROM (SELECT " + call("unnest", value) + ") AS gatehouse_item (value))"
	}
	return "(SELECT " + hash.apply(value, c) + ")"
}

// readsTarget reports whether a test may have the stored row of a write, and not what that returns.
func (r *rewriter) readsTarget(test *lineage.Test) bool {
	mention := test.Sources[0].Mention
	return r.isTarget(mention) && anyReference(test.Column, func(ref *pg.ColumnRef) bool {
		return slices.ContainsFunc(r.reads[mention], func(read lineage.Read) bool { return read.Ref == ref && !read.Returned })
	})
}

func (r *rewriter) isTarget(mention *pg.RangeVar) bool {
	return slices.ContainsFunc(r.relations, func(m usage.Relation) bool { return m.Node == mention && m.Use == usage.Write })
}

// isOwnCondition reports whether a test of a bare column is a part of its write's own conditions. There the
// name means the target's column, or Postgres refuses it. In a subquery, it could be one of the sender's making.
func (r *rewriter) isOwnCondition(test *lineage.Test) (found bool) {
	var has func(*pg.Node) bool
	has = func(node *pg.Node) bool {
		return node.GetAExpr() == test.Expr || slices.ContainsFunc(node.GetBoolExpr().GetArgs(), has)
	}
	eachWrite(r.statement.Tree, func(write proto.Message, target *pg.RangeVar) {
		conditions := []*pg.Node{conditionOf(write).node}
		switch n := write.(type) {
		case *pg.InsertStmt:
			conditions = append(conditions, n.OnConflictClause.GetWhereClause())
		case *pg.MergeStmt:
			for _, node := range n.MergeWhenClauses {
				if when := node.GetMergeWhenClause(); when.MatchKind != pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET {
					conditions = append(conditions, when.Condition)
				}
			}
		}
		found = found || target == test.Sources[0].Mention && slices.ContainsFunc(conditions, has)
	})
	return found && test.Column.GetColumnRef() != nil
}

// eachWrite visits a statement and those of its WITH, which is the only place for another write.
func eachWrite(tree *pg.Node, visit func(write proto.Message, target *pg.RangeVar)) {
	syntax.Children(tree, func(message proto.Message) {
		if explain, ok := message.(*pg.ExplainStmt); ok {
			eachWrite(explain.Query, visit)
		}
		if query, ok := message.(interface{ GetWithClause() *pg.WithClause }); ok {
			for _, cte := range query.GetWithClause().GetCtes() {
				eachWrite(cte.GetCommonTableExpr().Ctequery, visit)
			}
		}
		if write, ok := message.(interface{ GetRelation() *pg.RangeVar }); ok {
			visit(message, write.GetRelation())
		}
	})
}

// matchTarget lets a reference read the target's real value. It keeps the test from an index, which
// would give the rows of several values in the order of those values.
func (r *rewriter) matchTarget(ref *pg.ColumnRef, c Column) {
	start, end := int(ref.Location), r.statement.NameEnd(ref.Location)
	r.edit(start, end, " "+unlessNull(r.statement.Text[start:end], r.statement.Text[start:end])+" ")
	r.matched[ref] = c.Name
}

// isMatched reports whether a read is that of a write's target in a test of real values.
func (r *rewriter) isMatched(read lineage.Read) bool {
	return read.Ref != nil && r.matched[read.Ref] == read.Column
}
