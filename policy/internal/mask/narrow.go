package mask

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A test of a Token column can't use an index. Where it changes no result, the table also gets a
// test of the real column that can.

// A narrowing is that test.
type narrowing struct {
	columnUse
	// columnType is the one that it is for. A view may have cast the column.
	columnType string
	// test is the SQL after the column. several says that it has more than one value.
	test    string
	several bool
}

// narrowBy takes a test whose values are all real, and the SQL for those.
func (r *rewriter) narrowBy(test *lineage.Test, c Column, values []given, reals []string, inTarget bool) error {
	source := test.Sources[0]
	if len(values) == 0 || c.Ungroupable || !slices.Contains(r.requiredOf(test.Expr), source.Mention) {
		return nil
	}
	n := narrowing{columnUse: use(source), columnType: c.Type, test: "IN (" + strings.Join(reals, ", ") + ")", several: len(values) > 1}
	if values[0].List {
		n.test, n.several = "= ANY ("+reals[0]+")", len(values[0].Texts) > 1
	}
	switch shape := r.shapes[source.Mention]; {
	case n.several && r.analyzes:
		// The count of an index's pages would tell which values are neighbours.
	case (n.several || values[0].List) && !isText(typeName(c.Type)) && (shape.Fenced || shape.IsView):
		// The cast of a lone value is made as the statement is planned. Any other would fail on the
		// first row that needs it, which may be a hidden one.
	case inTarget:
		r.narrowTarget(n)
	default:
		return r.narrow(n)
	}
	return nil
}

// on spells a narrowing for an item of a shape, or is empty. An index would give the rows of several
// values in the order of those values, from which a token's could be worked out. So they are found by their key.
func (n narrowing) on(item string, shape *Shape) string {
	if !n.several {
		return sqlquote.Identifier(item, n.column) + " " + n.test
	}
	var tests []string
	for _, key := range shape.Key {
		if c := shape.Column(key); !shape.IsView && !shape.IsInherited && !c.Hidden() && !strings.HasSuffix(c.Type, "]") {
			tests = append(tests, sqlquote.Identifier(item, key)+" = ANY (ARRAY(SELECT "+sqlquote.Identifier("gatehouse_found", key)+" FROM "+
				qualified(shape.Name)+" AS gatehouse_found WHERE "+sqlquote.Identifier("gatehouse_found", n.column)+" "+n.test+"))")
		}
	}
	return strings.Join(tests, " AND ")
}

// narrow adds a test to a mention's subquery, or to that of the table beneath a view.
func (r *rewriter) narrow(n narrowing) error {
	shape := r.shapes[n.mention]
	c := shape.Column(n.column)
	switch {
	case c.Type != n.columnType:
		return nil
	case c.Transform.Kind == Token:
		if test := n.on(shape.Name.Name, shape); test != "" {
			r.narrowed[n.mention] = append(r.narrowed[n.mention], test)
		}
		return nil
	case c.source.Mention == nil || !slices.Contains(rowSources(shape.definition.Tree.GetSelectStmt(), nil), c.source.Mention):
		return nil
	}
	next, _, err := r.reshape(n.columnUse)
	if err != nil {
		return err
	}
	n.columnUse = use(c.source)
	next.asked.narrowings = append(slices.Clip(next.asked.narrowings), n)
	return next.Inline(next.definition, r.catalog)
}

// narrowTarget puts a test before the other ANDs of a write.
func (r *rewriter) narrowTarget(n narrowing) {
	eachWrite(r.statement.Tree, func(write proto.Message, target *pg.RangeVar) {
		switch test := n.on(aliasOf(n.mention), r.shapes[n.mention]); {
		case target != n.mention, test == "":
		case conditionOf(write).merge:
			on, _ := r.statement.Merge(target)
			r.insert(on.Start, " "+test+" AND ")
		default:
			r.insert(r.statement.Where(target).Start, " "+test+" AND ")
		}
	})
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
	ctes := r.ctesReadOnce()
	walk(r.statement.Tree, func(message proto.Message) {
		c := conditionOf(message)
		if join, ok := message.(*pg.JoinExpr); ok {
			c.node, c.from = join.Quals, map[pg.JoinType][]*pg.Node{
				pg.JoinType_JOIN_INNER: {join.Larg, join.Rarg}, pg.JoinType_JOIN_LEFT: {join.Rarg}, pg.JoinType_JOIN_RIGHT: {join.Larg},
			}[join.Jointype]
		}
		if c.node != nil {
			mentions := append(itemSources(ctes, c.from...), c.write)
			for _, part := range conjuncts(c.node) {
				r.required[part.GetAExpr()] = mentions
			}
		}
	})
	return r.required[test]
}

// ctesReadOnce has the query of each CTE whose name the statement has twice: where it is defined, and where it is read.
func (r *rewriter) ctesReadOnce() map[*pg.RangeVar]*pg.SelectStmt {
	defined, read := map[string][]*pg.SelectStmt{}, map[string][]*pg.RangeVar{}
	walk(r.statement.Tree, func(message proto.Message) {
		if cte, ok := message.(*pg.CommonTableExpr); ok {
			defined[cte.Ctename] = append(defined[cte.Ctename], cte.Ctequery.GetSelectStmt())
		} else if mention, ok := message.(*pg.RangeVar); ok && !slices.ContainsFunc(r.relations, func(m usage.Relation) bool { return m.Node == mention }) {
			read[mention.Relname] = append(read[mention.Relname], mention)
		}
	})
	ctes := map[*pg.RangeVar]*pg.SelectStmt{}
	for name, queries := range defined {
		if len(queries) == 1 && len(read[name]) == 1 {
			ctes[read[name][0]] = queries[0]
		}
	}
	return ctes
}

// itemSources returns the relations of which each row of some FROM items has at most one row, whatever their others.
func itemSources(ctes map[*pg.RangeVar]*pg.SelectStmt, from ...*pg.Node) (mentions []*pg.RangeVar) {
	for _, item := range from {
		switch mention, join := item.GetRangeVar(), item.GetJoinExpr(); {
		case join != nil:
			mentions = append(mentions, itemSources(ctes, join.Larg, join.Rarg)...)
		case ctes[mention] != nil:
			query := ctes[mention]
			// A recursive one may name itself.
			delete(ctes, mention)
			mentions, ctes[mention] = append(mentions, rowSources(query, ctes)...), query
		case mention != nil:
			mentions = append(mentions, mention)
		default:
			mentions = append(mentions, rowSources(item.GetRangeSubselect().GetSubquery().GetSelectStmt(), ctes)...)
		}
	}
	return mentions
}

// rowSources is itemSources for a query.
func rowSources(q *pg.SelectStmt, ctes map[*pg.RangeVar]*pg.SelectStmt) []*pg.RangeVar {
	if q == nil || len(q.DistinctClause)+len(q.GroupClause) > 0 || q.LimitCount != nil || q.LimitOffset != nil {
		return nil
	}
	windowed := false
	for _, node := range slices.Concat(q.TargetList, q.SortClause) {
		walk(node, func(message proto.Message) {
			_, isWindow := message.(*pg.WindowDef)
			windowed = windowed || isWindow
		})
	}
	if windowed {
		return nil
	}
	return itemSources(ctes, q.FromClause...)
}
