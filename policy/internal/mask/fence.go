package mask

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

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

func walk(message proto.Message, visit func(proto.Message)) {
	visit(message)
	syntax.Children(message, func(child proto.Message) { walk(child, visit) })
}

func eachCondition(tree proto.Message, visit func(condition)) {
	walk(tree, func(message proto.Message) {
		if c := conditionOf(message); c.node != nil {
			visit(c)
		}
	})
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
			r.filters[mention] = r.filtersOf(mention, c, parts[:min(len(parts), most)])
		}
	})
}

func (r *rewriter) isFenced(mention *pg.RangeVar) bool {
	return r.fences && r.shapes[mention] != nil && r.shapes[mention].Fenced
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
	if tests = append(tests, r.narrowed[mention]...); tests != nil {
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

// mayRead holds for any reference in a statement that is too large to follow.
func (r *rewriter) mayRead(node *pg.Node, mention *pg.RangeVar) bool {
	if r.possible == nil {
		reads, ok := spelling.Reads(r.statement.Tree, r.relations, r.catalog.Lookup)
		r.possible, r.unfollowed = map[possibleReference]bool{}, !ok
		for _, read := range reads {
			r.possible[possibleReference{read.Ref, read.Mention}] = true
		}
	}
	return anyReference(node, func(ref *pg.ColumnRef) bool { return r.unfollowed || r.possible[possibleReference{ref, mention}] })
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
