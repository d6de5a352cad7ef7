package mask

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/spelling"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// Postgres may run a statement's filters before a row filter or those of a view, where
// they can fail on a hidden row, and quote it. A fence keeps them behind.
// A statement that is harmless needs none. As with a security barrier, a
// comparison with constants may pass it, so that a lookup still uses its index.

// ErrFenced is part of an error about the rows that a view hides.
var ErrFenced = errors.New("hides rows of a denied table")

// A filter is a comparison of a column with what is the same for every row, as in `= 7`.
type filter struct{ column, test string }

// A condition is a WHERE, or the ON of a MERGE, with the items in its scope.
type condition struct {
	node  *pg.Node
	from  []*pg.Node
	write *pg.RangeVar
	merge bool
}

func conditionOf(message proto.Message) condition {
	switch n := message.(type) {
	case *pg.SelectStmt:
		return condition{node: n.WhereClause, from: n.FromClause}
	case *pg.UpdateStmt:
		return condition{node: n.WhereClause, from: n.FromClause, write: n.Relation}
	case *pg.DeleteStmt:
		return condition{node: n.WhereClause, from: n.UsingClause, write: n.Relation}
	case *pg.MergeStmt:
		return condition{node: n.JoinCondition, write: n.Relation, merge: true}
	}
	return condition{}
}

func eachCondition(message proto.Message, visit func(condition)) {
	if c := conditionOf(message); c.node != nil {
		visit(c)
	}
	syntax.Children(message, func(child proto.Message) { eachCondition(child, visit) })
}

// named returns the relations of a FROM list that go by their own column names.
func named(from ...*pg.Node) (mentions []*pg.RangeVar) {
	for _, item := range from {
		if join := item.GetJoinExpr(); join != nil && join.Alias == nil {
			mentions = append(mentions, named(join.Larg, join.Rarg)...)
		} else if mention := item.GetRangeVar(); mention != nil && len(mention.GetAlias().GetColnames()) == 0 {
			mentions = append(mentions, mention)
		}
	}
	return mentions
}

func conjuncts(node *pg.Node) (all []*pg.Node) {
	if node.GetBoolExpr().GetBoolop() != pg.BoolExprType_AND_EXPR {
		return []*pg.Node{node}
	}
	for _, part := range node.GetBoolExpr().Args {
		all = append(all, conjuncts(part)...)
	}
	return all
}

// findFences works out whether the statement needs them, and the filters that pass.
func (r *rewriter) findFences(u *usage.Usage, mentions []usage.Relation, own bool) {
	if !slices.ContainsFunc(mentions, func(m usage.Relation) bool { return r.shapes[m.Node].Fenced }) {
		return
	}
	// A view's query doesn't know the statement around it, unless that will fence the view.
	if h := r.harmless(u, mentions); (own || r.fenced) && h != nil && h.statement(r.statement.Tree) {
		return
	}
	r.fences, r.filters = true, map[*pg.RangeVar][]filter{}
	eachCondition(r.statement.Tree, func(c condition) {
		// This is enough for a lookup, and bounds the work.
		const most = 16
		fenced := slices.DeleteFunc(named(c.from...), func(mention *pg.RangeVar) bool { return !r.isFenced(mention) })
		parts := conjuncts(c.node)
		for _, mention := range fenced[:min(len(fenced), most)] {
			for _, part := range parts[:min(len(parts), most)] {
				if f := cmp.Or(r.filterOf(part.GetAExpr(), mention), r.correlation(part.GetAExpr(), mention, c)); f.test != "" {
					r.filters[mention] = append(r.filters[mention], f)
				}
			}
		}
	})
}

func (r *rewriter) isFenced(mention *pg.RangeVar) bool {
	return r.fences && r.shapes[mention] != nil && r.shapes[mention].Fenced
}

// plainColumn returns the column of mention that node names, if comparing it can't fail.
func (r *rewriter) plainColumn(node *pg.Node, mention *pg.RangeVar) string {
	if node.GetColumnRef() == nil {
		return ""
	}
	schema, table, name := lineage.Parts(node.GetColumnRef())
	if c := r.shapes[mention].Column(name); schema == "" && (table == "" || table == aliasOf(mention)) && c.Plain && !c.Hidden() {
		return c.Name
	}
	return ""
}

// filterOf takes one of the ANDs of a WHERE. No filter holds for NULL, so it may
// also go to the optional side of an outer join.
func (r *rewriter) filterOf(e *pg.A_Expr, mention *pg.RangeVar) filter {
	column, operator, other := r.comparisonOf(e, mention)
	if column == "" {
		return filter{}
	}
	value, parameters, test := []*pg.Node{other}, r.parameters(), ""
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_OP:
		test = constants(value, parameters, operator+" ", "", "")
	case pg.A_Expr_Kind_AEXPR_OP_ANY:
		test = constants(value, parameters, operator+" ANY (", "", ")")
	case pg.A_Expr_Kind_AEXPR_IN:
		test = constants(value, parameters, map[string]string{"=": "IN ", "<>": "NOT IN "}[operator], "", "")
	case pg.A_Expr_Kind_AEXPR_BETWEEN:
		test = constants(other.GetList().GetItems(), parameters, "BETWEEN ", " AND ", "")
	default:
	}
	if test == "" {
		return filter{}
	}
	return filter{column, test}
}

// comparisonOf takes apart a comparison of a plain column of mention, which it puts on the left.
func (r *rewriter) comparisonOf(e *pg.A_Expr, mention *pg.RangeVar) (column, operator string, other *pg.Node) {
	if !isComparison(e) {
		return "", "", nil
	}
	operator = e.Name[0].GetString_().GetSval()
	if column = r.plainColumn(e.Lexpr, mention); column != "" || e.Kind != pg.A_Expr_Kind_AEXPR_OP {
		return column, operator, e.Rexpr
	}
	return r.plainColumn(e.Rexpr, mention), cmp.Or(map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<="}[operator], operator), e.Lexpr
}

// correlation is a filter that compares with a column of an outer query. Without it, a
// subquery would read all of a fenced relation for each outer row.
func (r *rewriter) correlation(e *pg.A_Expr, mention *pg.RangeVar, c condition) filter {
	column, operator, other := r.comparisonOf(e, mention)
	if column == "" || e.Kind != pg.A_Expr_Kind_AEXPR_OP || len(other.GetColumnRef().GetFields()) != 2 || c.write != nil {
		return filter{}
	}
	_, table, name := lineage.Parts(other.GetColumnRef())
	if name == "" || table == r.shapes[mention].Name.Name || mayBeAmong(table, c.from...) {
		return filter{}
	}
	return filter{column, operator + " " + sqlquote.Identifier(table, name)}
}

// mayBeAmong reports whether an item of a FROM list may have a name.
func mayBeAmong(name string, from ...*pg.Node) bool {
	return slices.ContainsFunc(from, func(item *pg.Node) bool {
		if join := item.GetJoinExpr(); join != nil {
			return join.Alias.GetAliasname() == name || join.JoinUsingAlias.GetAliasname() == name || mayBeAmong(name, join.Larg, join.Rarg)
		} else if mention := item.GetRangeVar(); mention != nil {
			return aliasOf(mention) == name
		}
		alias := cmp.Or(item.GetRangeSubselect().GetAlias(), item.GetRangeFunction().GetAlias())
		return alias == nil || alias.Aliasname == name
	})
}

// choosing spells the clauses by which the subquery of a mention chooses its rows.
func (r *rewriter) choosing(mention *pg.RangeVar) (clauses string) {
	shape := r.shapes[mention]
	var tests []string
	if shape.Rows != nil && !shape.Rows.Own.IsZero() {
		tests = append(tests, shape.Rows.Own.On(shape.Name.Name))
	}
	for _, f := range r.filters[mention] {
		tests, r.CopiesConstants = append(tests, sqlquote.Identifier(shape.Name.Name, f.column)+" "+f.test), true
	}
	if tests != nil {
		clauses = " WHERE " + strings.Join(tests, " AND ")
	}
	if r.isFenced(mention) || shape.Barrier && shape.Query.SQL != "" {
		// Postgres moves no filter of the agent's past an OFFSET.
		clauses += " OFFSET 0"
	}
	return clauses
}

// fenceTargets handles the target of a write, which can't become a subquery.
func (r *rewriter) fenceTargets(u *usage.Usage, mentions []usage.Relation) (err error) {
	if !slices.ContainsFunc(mentions, func(m usage.Relation) bool { return m.Use == usage.Write && r.isFenced(m.Node) }) {
		return nil
	}
	reads, ok := spelling.Reads(r.statement.Tree, u.Relations, r.catalog.Lookup)
	if !ok {
		return errTooLarge
	}
	r.possible = map[possibleReference]bool{}
	for _, read := range reads {
		r.possible[possibleReference{read.Ref, read.Mention}] = true
	}
	h := r.harmless(u, mentions)
	eachCondition(r.statement.Tree, func(c condition) {
		if !r.isFenced(c.write) || !r.shapes[c.write].HidesDenied {
			return
		}
		var risky []int
		for _, part := range conjuncts(c.node) {
			if (h == nil || !h.condition(part)) && r.mayFailOnTarget(part, c.write) {
				risky = append(risky, syntax.Location(part))
			}
		}
		if len(risky) > 0 {
			err = cmp.Or(err, r.guardConditions(c, risky))
		}
	})
	return err
}

// A possibleReference is a reference, and a relation that it may mean.
type possibleReference struct {
	ref     *pg.ColumnRef
	mention *pg.RangeVar
}

// mayFailOnTarget is false for a condition on other items alone, and for
// `column IN (a query that doesn't use the target)`. Postgres makes joins of those.
func (r *rewriter) mayFailOnTarget(part *pg.Node, target *pg.RangeVar) bool {
	if link := part.GetSubLink(); link != nil && len(link.OperName) == 0 && r.plainColumn(link.Testexpr, target) != "" {
		part = link.Subselect
	}
	return r.mayRead(part, target) || part.GetSelectStmt() == nil && !anyReference(part, func(*pg.ColumnRef) bool { return true })
}

func (r *rewriter) mayRead(node *pg.Node, target *pg.RangeVar) bool {
	return anyReference(node, func(ref *pg.ColumnRef) bool { return r.possible[possibleReference{ref, target}] })
}

func anyReference(message proto.Message, fits func(*pg.ColumnRef) bool) (found bool) {
	if ref, ok := message.(*pg.ColumnRef); ok {
		return fits(ref)
	}
	syntax.Children(message, func(child proto.Message) { found = found || anyReference(child, fits) })
	return found
}

// guardConditions has the ANDs at the given places run only on a row that the view
// shows. It goes by the key, which stays the same when Postgres tries a row again
// after a concurrent change.
func (r *rewriter) guardConditions(c condition, places []int) error {
	shape := r.shapes[c.write]
	if c.merge || len(shape.Key) == 0 || slices.ContainsFunc(shape.Key, func(name string) bool { return shape.Column(name).Hidden() }) {
		return fmt.Errorf("the view `%s` %w, and this condition could fail on one of them. Only compare its plain columns there, "+
			"and pick the rows in a subquery, as in WHERE id IN (SELECT id FROM …)", shape, ErrFenced)
	}
	matches := make([]string, len(shape.Key))
	for i, name := range shape.Key {
		matches[i] = "gatehouse_shown." + sqlquote.Identifier(name) + " = " + sqlquote.Identifier(aliasOf(c.write)) + "." + sqlquote.Identifier(name)
	}
	guard := " CASE WHEN EXISTS (SELECT FROM " + qualified(shape.Name) + " AS gatehouse_shown WHERE " + strings.Join(matches, " AND ") + ") THEN ("
	slices.Sort(places)
	for _, span := range r.statement.Where(c.write).Conjuncts {
		if holdsAny(span, places) {
			r.insert(span.Start, guard)
			r.insert(span.End, ") END ")
		}
	}
	if r.added > maxAdded {
		return errTooLarge
	}
	return nil
}
