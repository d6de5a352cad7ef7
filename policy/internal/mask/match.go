package mask

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A Token column is tested for equality with real values. In a write's target, that is
// done as it is written. Anywhere else the column is a hash, so the value is hashed too. Where it
// changes no result, the table's subquery also gets the real test, and so uses an index.

// A narrowing is a test of the real values of a mention's column, as SQL after the column.
type narrowing struct {
	columnUse
	// columnType is the one that the test is for. A view may have cast the column.
	columnType, test string
}

// match handles a comparison of a Token column with values. It returns those that are
// left to compare with hashes, as they have the form of one.
func (r *rewriter) match(c lineage.Comparison) (rest []*pg.Node, err error) {
	column := r.column(c.Reads[0])
	if c.Test == nil || len(c.Test.Name) != 1 || !column.isToken() {
		return c.Values, nil
	}
	var values []given
	for _, node := range c.Values {
		if g, ok := r.given(node, c.Array); ok && !slices.ContainsFunc(g.Texts, hashForm.MatchString) {
			values = append(values, g)
		} else {
			rest = append(rest, node)
		}
	}
	inTarget := r.readsTarget(c)
	// A view's own mask may lie on top of another, which its stored row lacks.
	if inTarget && (rest != nil || c.Column.GetColumnRef() == nil || column.Origin != "" && column.Transform.Kind != "") {
		return c.Values, nil
	}
	var reals []string
	for _, g := range values {
		if g.null {
			continue
		}
		value, err := r.bind(g, column)
		if err != nil {
			return nil, err
		} else if !inTarget {
			r.substitute(g, column.hashOf(value, g.List))
			r.Keyed = true
		}
		if g.List {
			// Or it would be parsed for each row. The cast keeps ANY from taking it for a list of rows.
			value = "(SELECT " + value + ")::" + column.operandType() + "[]"
		}
		if reals = append(reals, value); inTarget {
			r.substitute(g, value)
		}
	}
	// Any other cast is made as the statement is planned. This one would fail on the first row
	// that needs it, which may be a hidden one.
	failsLate := c.Array && !isText(typeName(column.Type))
	switch {
	case inTarget:
		r.matched[c.Column.GetColumnRef()] = columnTest{column: column.Name, equals: true, computed: failsLate}
	case rest != nil || reals == nil || column.Ungroupable || !slices.Contains(r.requiredOf(c.Test), c.Reads[0].Mention):
	case failsLate && (r.shapes[c.Reads[0].Mention].Fenced || r.shapes[c.Reads[0].Mention].IsView):
	case c.Array:
		err = r.narrow(narrowing{use(c.Reads[0]), column.Type, "= ANY (" + reals[0] + ")"})
	default:
		err = r.narrow(narrowing{use(c.Reads[0]), column.Type, "IN (" + strings.Join(reals, ", ") + ")"})
	}
	return rest, err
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

// readsTarget reports whether a comparison has the stored row of a write, and not what that returns.
func (r *rewriter) readsTarget(c lineage.Comparison) bool {
	mention := c.Reads[0].Mention
	if !r.isTarget(mention) {
		return false
	}
	return anyReference(c.Column, func(ref *pg.ColumnRef) bool {
		return slices.ContainsFunc(r.reads[mention], func(read lineage.Read) bool { return read.Ref == ref && !read.Returned })
	})
}

func (r *rewriter) isTarget(mention *pg.RangeVar) bool {
	return slices.ContainsFunc(r.relations, func(m usage.Relation) bool { return m.Node == mention && m.Use == usage.Write })
}

// isMatched reports whether a reference is that of a write's target in a test of real values.
func (r *rewriter) isMatched(read lineage.Read) bool {
	test, ok := r.matched[read.Ref]
	return ok && test.column == read.Column
}

// requiredOf returns the relations whose rows count only if they pass a test. No test holds for NULL,
// so that includes the optional side of an outer join.
func (r *rewriter) requiredOf(test *pg.A_Expr) []*pg.RangeVar {
	kinds := []pg.A_Expr_Kind{pg.A_Expr_Kind_AEXPR_OP, pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_IN}
	if !isEquals(test.Name) || !slices.Contains(kinds, test.Kind) {
		return nil
	} else if r.required != nil {
		return r.required[test]
	}
	r.required = map[*pg.A_Expr][]*pg.RangeVar{}
	var visit func(proto.Message)
	visit = func(message proto.Message) {
		c := conditionOf(message)
		if join, ok := message.(*pg.JoinExpr); ok {
			c.node, c.from = join.Quals, map[pg.JoinType][]*pg.Node{
				pg.JoinType_JOIN_INNER: {join.Larg, join.Rarg}, pg.JoinType_JOIN_LEFT: {join.Rarg}, pg.JoinType_JOIN_RIGHT: {join.Larg},
			}[join.Jointype]
		}
		if mentions := named(c.from...); c.node != nil {
			for _, part := range conjuncts(c.node) {
				r.required[part.GetAExpr()] = mentions
			}
		}
		syntax.Children(message, visit)
	}
	visit(r.statement.Tree)
	return r.required[test]
}

// narrow adds a test to a mention's subquery, or to that of the table beneath a view.
func (r *rewriter) narrow(n narrowing) error {
	shape := r.shapes[n.mention]
	c := shape.Column(n.column)
	if c.Type != n.columnType {
		return nil
	} else if c.Transform.Kind == Token {
		r.narrowed[n.mention] = append(r.narrowed[n.mention], sqlquote.Identifier(shape.Name.Name, n.column)+" "+n.test)
		return nil
	} else if c.source.Mention == nil || !passesRows(shape.definition.Tree.GetSelectStmt(), c.source.Mention) {
		return nil
	}
	next, _, err := r.reshape(n.columnUse)
	if err != nil {
		return err
	}
	next.asked.narrowings = append(slices.Clip(next.asked.narrowings), narrowing{use(c.source), n.columnType, n.test})
	return next.Inline(next.definition, r.catalog)
}

// passesRows reports whether each row of a query comes from one row of a relation, whatever its others.
func passesRows(q *pg.SelectStmt, mention *pg.RangeVar) bool {
	windowed := false
	var visit func(proto.Message)
	visit = func(message proto.Message) {
		_, isWindow := message.(*pg.WindowDef)
		windowed = windowed || isWindow
		syntax.Children(message, visit)
	}
	visit(q)
	return !windowed && len(q.DistinctClause)+len(q.GroupClause) == 0 && q.LimitCount == nil && q.LimitOffset == nil &&
		slices.Contains(named(q.FromClause...), mention)
}
