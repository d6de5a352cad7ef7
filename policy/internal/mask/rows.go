package mask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/rowfilter"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// A write's target can't become a subquery. So this file puts its row filter into each
// condition that chooses rows, and has the rows that it writes checked.

// Rows are the row filters that reach a relation.
type Rows struct {
	// Own is the relation's, with those of its parents. It is zero for a view that
	// only reads filtered tables.
	Own rowfilter.Filter
	// Written also has those beneath a view, on the view's columns. It is zero if
	// they can't be put that way.
	Written rowfilter.Filter
	// Scannable says that the rows which a transaction wrote can be found by a scan.
	Scannable bool
	// Warning is for the operator.
	Warning string
	// Refusal says why the filters can't be applied, and the way out.
	Refusal RowsError
}

// A RowsError is a statement that a row filter can't be written into.
type RowsError string

func (e RowsError) Error() string { return string(e) }

// Checks must hold for the rows that a statement writes.
type Checks struct {
	// Returned is a value for the statement to return, and After are queries to follow
	// it. Each fails with rowfilter.Violation.
	Returned string
	After    []string
}

// filterTargets handles every write of a statement.
func (r *rewriter) filterTargets(u *usage.Usage, mentions []usage.Relation) error {
	if u.ChangesRows {
		r.filterConditions(r.statement.Tree)
	}
	for _, m := range mentions {
		shape := r.shapes[m.Node]
		if m.Use != usage.Write || shape.Rows == nil {
			continue
		}
		filter := shape.Rows.Written
		switch check := filter.Check(aliasOf(m.Node)); {
		case filter.IsZero():
			return RowsError(fmt.Sprintf("it writes to the view `%s`, whose rows can't be checked against the row filter beneath it. "+
				"That takes a view of one table, which shows the filter's columns and has no trigger or rule; write to the table instead", shape))
		case u.OnlyPlans || !m.Change.Inserts && !m.Change.Updates:
		case m.Node == r.statement.Returning(r.catalog.Grammar).Target:
			r.Checks.Returned = check
		case r.checkInWith(m.Node, check):
		case !shape.Rows.Scannable:
			return RowsError(fmt.Sprintf("the rows that it writes to `%s` can't be checked against the row filter; "+
				"send a plain INSERT or UPDATE, or name a column after RETURNING", shape))
		case !slices.Contains(r.Checks.After, filter.CheckWritten(shape.Name)):
			r.Checks.After = append(r.Checks.After, filter.CheckWritten(shape.Name))
		}
	}
	if r.added > maxAdded {
		return errTooLarge
	}
	return nil
}

// checkInWith puts a check into the RETURNING of a write in a WITH, if that can be done
// without a new column. Postgres works out all of that list, whether or not it is read.
func (r *rewriter) checkInWith(target *pg.RangeVar, check string) bool {
	i := slices.IndexFunc(r.trace.Returns, func(write lineage.Return) bool { return write.Target == target })
	if i < 0 || target == r.statement.Tree.GetMergeStmt().GetRelation() {
		return false
	}
	write, shape := r.trace.Returns[i], r.shapes[target]
	if len(write.List) == 0 {
		r.insert(r.statement.WriteEnd(target), " RETURNING "+check)
		return true
	}
	for _, node := range write.List {
		item := node.GetResTarget()
		start, end := int(item.Location), r.statement.ItemEnd(item.Location)
		ref, table, _ := r.star(item.Val, target)
		onlyTarget := table == aliasOf(target) || table == "" && len(write.Star) == 1
		// A subquery gives its column's name to the result.
		switch {
		case !lineage.IsStar(item.Val):
			r.insert(start, " (SELECT ")
			r.insert(end, " WHERE "+check+")")
		case ref != nil && len(ref.Fields) <= 2 && onlyTarget && !shape.Masked() && len(shape.Columns) > 0:
			columns := references(target, shape)
			columns[0] = "(SELECT " + columns[0] + " WHERE " + check + ")"
			r.edit(start, end, " "+strings.Join(columns, ", "))
		default:
			continue
		}
		return true
	}
	return false
}

func (r *rewriter) filterConditions(message proto.Message) {
	syntax.Children(message, r.filterConditions)
	write, ok := message.(interface{ GetRelation() *pg.RangeVar })
	if !ok || r.shapes[write.GetRelation()] == nil || r.shapes[write.GetRelation()].Rows == nil {
		return
	}
	target := write.GetRelation()
	filter, alias := r.shapes[target].Rows.Written, aliasOf(target)
	switch n := message.(type) {
	case *pg.InsertStmt:
		// As with row security, it is an error to propose a row outside the filter, or to meet one.
		if n.OnConflictClause.GetAction() == pg.OnConflictAction_ONCONFLICT_UPDATE {
			r.restrict(r.statement.ConflictWhere(n.OnConflictClause), filter.Check("excluded")+" AND "+filter.Check(alias), nil)
		}
	case *pg.UpdateStmt, *pg.DeleteStmt:
		r.restrict(r.statement.Where(target), filter.On(alias), r.passing(conditionOf(n)))
	case *pg.MergeStmt:
		on, bySource := r.statement.Merge(target)
		r.restrict(on, filter.On(alias), r.passing(conditionOf(n)))
		for _, clause := range bySource {
			r.restrict(clause, filter.On(alias), nil)
		}
	}
}

// restrict adds a test to a condition. Each of the condition's ANDs runs only on a row
// that passes the test, unless it passes itself.
func (r *rewriter) restrict(clause syntax.Clause, test string, passes func(syntax.Span) bool) {
	if clause.Keyword != "" {
		r.insert(clause.End, " "+clause.Keyword+" "+test+" ")
		return
	}
	r.insert(clause.Start, " "+test+" AND ( ")
	for _, span := range clause.Conjuncts {
		if passes == nil || !passes(span) {
			r.insert(span.Start, " CASE WHEN "+test+" THEN (")
			r.insert(span.End, " ) END ")
		}
	}
	r.insert(clause.End, " ) ")
}

// passing says which ANDs of a write may run on hidden rows, and so use an index or make a join.
func (r *rewriter) passing(c condition) func(syntax.Span) bool {
	if !r.fences || c.node == nil {
		return func(syntax.Span) bool { return true }
	}
	parts := conjuncts(c.node)
	tests := make([]columnTest, len(parts))
	for i, part := range parts {
		tests[i] = cmp.Or(r.filterOf(part.GetAExpr(), c.write).columnTest, r.lookupOf(part, c.write))
	}
	passes := r.shapes[c.write].mayPass(tests)
	var held []int
	for i, part := range parts {
		if !passes[i] {
			held = append(held, syntax.Location(part))
		}
	}
	slices.Sort(held)
	return func(span syntax.Span) bool { return !holdsAny(span, held) }
}

func holdsAny(span syntax.Span, sorted []int) bool {
	i, _ := slices.BinarySearch(sorted, span.Start)
	return i < len(sorted) && sorted[i] < span.End
}

// lookupOf finds a test of a plain column of a write's target, with = or IN, against
// something in which the target has no part.
func (r *rewriter) lookupOf(part *pg.Node, target *pg.RangeVar) columnTest {
	var sides [][2]*pg.Node
	link, e := part.GetSubLink(), part.GetAExpr()
	switch {
	case link.GetSubLinkType() == pg.SubLinkType_ANY_SUBLINK && (link.OperName == nil || isEquals(link.OperName)):
		sides = [][2]*pg.Node{{link.Testexpr, link.Subselect}}
	case e.GetKind() == pg.A_Expr_Kind_AEXPR_OP_ANY && isEquals(e.Name):
		sides = [][2]*pg.Node{{e.Lexpr, e.Rexpr}}
	case e.GetKind() == pg.A_Expr_Kind_AEXPR_OP && isEquals(e.Name):
		sides = [][2]*pg.Node{{e.Lexpr, e.Rexpr}, {e.Rexpr, e.Lexpr}}
	}
	for _, side := range sides {
		if column := r.plainColumn(side[0], target); column != "" && !r.mayRead(side[1], target) {
			return columnTest{column: column, equals: true, computed: true}
		}
	}
	return columnTest{}
}

func isEquals(operator []*pg.Node) bool {
	return len(operator) == 1 && operator[0].GetString_().GetSval() == "="
}
