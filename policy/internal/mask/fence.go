package mask

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/spelling"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// Postgres may run a statement's filters before those of a view, where they can
// fail on a row that the view hides, and quote it. A fence keeps them behind the
// view's. As with a security barrier, a comparison that can't fail may pass it,
// so that a lookup still uses its index.

// ErrFenced is part of an error about the rows that a view hides.
var ErrFenced = errors.New("hides rows of a denied table")

// A filter is a comparison of a column with constants, as in `= 7`.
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

// findFilters looks among the ANDs of each WHERE. None of its filters holds for
// NULL, so they may also go to the optional side of an outer join.
func (r *rewriter) findFilters(mentions []usage.Relation) {
	if !slices.ContainsFunc(mentions, func(m usage.Relation) bool { return r.shapes[m.Node].Fenced }) {
		return
	}
	r.filters = map[*pg.RangeVar][]filter{}
	parameters := r.statement.Parameters()
	eachCondition(r.statement.Tree, func(c condition) {
		// One lookup's worth is enough for an index, and bounds the work.
		const most = 16
		parts := conjuncts(c.node)
		for _, mention := range append(named(c.from...), c.write) {
			if shape := r.shapes[mention]; shape == nil || !shape.Fenced {
				continue
			}
			for _, part := range parts[:min(len(parts), most)] {
				e := part.GetAExpr()
				if column, test := r.comparable(e.GetLexpr(), mention), testOf(e, parameters); column != "" && test != "" {
					r.filters[mention] = append(r.filters[mention], filter{column, test})
				}
			}
		}
	})
}

// comparable returns the column of mention that node names, if comparing it can't fail.
func (r *rewriter) comparable(node *pg.Node, mention *pg.RangeVar) string {
	if node.GetColumnRef() == nil {
		return ""
	}
	schema, table, name := lineage.Parts(node.GetColumnRef())
	c := r.shapes[mention].Column(name)
	kind := typeName(c.Type)
	if schema == "" && (table == "" || table == aliasOf(mention)) && c.Plain && !c.Hidden() &&
		(isInteger(kind) || isText(kind) || strings.HasPrefix(kind, "timestamp") || slices.Contains([]string{"uuid", "date", "boolean"}, kind)) {
		return c.Name
	}
	return ""
}

// isComparison holds for =, <, IN, ANY, BETWEEN and their like.
func isComparison(e *pg.A_Expr) bool {
	return len(e.GetName()) == 1 && e.Lexpr != nil && e.Kind != pg.A_Expr_Kind_AEXPR_NULLIF &&
		slices.Contains([]string{"=", "<>", "<", "<=", ">", ">=", "BETWEEN"}, e.Name[0].GetString_().GetSval())
}

// testOf spells a comparison with constants without its left side, or is empty.
func testOf(e *pg.A_Expr, parameters map[string]int) string {
	if !isComparison(e) {
		return ""
	}
	values := e.Rexpr.GetList().GetItems()
	if values == nil {
		values = []*pg.Node{e.Rexpr}
	}
	texts := make([]string, len(values))
	for i, value := range values {
		if texts[i] = constant(value, parameters); texts[i] == "" {
			return ""
		}
	}
	switch operator := e.Name[0].GetString_().GetSval(); {
	case e.Kind == pg.A_Expr_Kind_AEXPR_OP:
		return operator + " " + texts[0]
	case e.Kind == pg.A_Expr_Kind_AEXPR_OP_ANY:
		return operator + " ANY (" + texts[0] + ")"
	case e.Kind == pg.A_Expr_Kind_AEXPR_IN && operator == "=":
		return "IN (" + strings.Join(texts, ", ") + ")"
	case e.Kind == pg.A_Expr_Kind_AEXPR_BETWEEN:
		return "BETWEEN " + strings.Join(texts, " AND ")
	}
	return ""
}

// constant leaves out a parameter with other uses, as its first one sets its type.
func constant(node *pg.Node, parameters map[string]int) string {
	if param := "$" + strconv.Itoa(int(node.GetParamRef().GetNumber())); node.GetParamRef() != nil && parameters[param] == 1 {
		return param
	}
	switch value := node.GetAConst().GetVal().(type) {
	case *pg.A_Const_Ival:
		return strconv.Itoa(int(value.Ival.Ival))
	case *pg.A_Const_Fval:
		return value.Fval.Fval
	case *pg.A_Const_Boolval:
		return strconv.FormatBool(value.Boolval.Boolval)
	case *pg.A_Const_Sval:
		return literal(value.Sval.Sval)
	}
	return ""
}

// passing spells the filters of a mention, for an item of the given name.
func (r *rewriter) passing(mention *pg.RangeVar, table string) string {
	var tests []string
	for _, f := range r.filters[mention] {
		tests, r.CopiesConstants = append(tests, table+"."+quote(f.column)+" "+f.test), true
	}
	return cmp.Or(strings.Join(tests, " AND "), "true")
}

// fenceTargets handles the target of a write, which can't become a subquery. A
// condition that may fail runs only on values that the view shows in some row.
func (r *rewriter) fenceTargets(u *usage.Usage, mentions []usage.Relation) (err error) {
	if !slices.ContainsFunc(mentions, func(m usage.Relation) bool { return m.Use == usage.Write && r.shapes[m.Node].Fenced }) {
		return nil
	}
	reads, ok := spelling.Reads(r.statement.Tree, u.Relations, r.catalog.Lookup)
	if !ok {
		return errTooLarge
	}
	byTarget := map[*pg.RangeVar][]spelling.Read{}
	for _, read := range reads {
		byTarget[read.Mention] = append(byTarget[read.Mention], read)
	}
	eachCondition(r.statement.Tree, func(c condition) {
		shape := r.shapes[c.write]
		if shape == nil || !shape.Fenced {
			return
		}
		columns := r.atRisk(c, byTarget[c.write])
		switch {
		case columns == nil:
		case c.merge:
			err = fmt.Errorf("the view `%s` %w, and ON could fail on one of them. Only compare its plain columns there, "+
				"and move the rest to WHEN MATCHED AND …", shape, ErrFenced)
		default:
			row := func(table string) string {
				return cast("ROW("+table+"."+strings.Join(columns, ", "+table+".")+")", "text")
			}
			const shown = "gatehouse_shown"
			own := quote(aliasOf(c.write))
			start, end := r.statement.Where(c.write)
			r.insert(start, " "+r.passing(c.write, own)+" AND CASE WHEN "+row(own)+" OPERATOR(pg_catalog.=) ANY (SELECT "+row(shown)+
				" FROM "+qualified(shape.Name)+" AS "+shown+" WHERE "+r.passing(c.write, shown)+") THEN (")
			r.insert(end, ") END ")
		}
	})
	return err
}

// atRisk returns the target's columns that a condition reads, quoted, or nil if it
// only compares them.
func (r *rewriter) atRisk(c condition, reads []spelling.Read) (columns []string) {
	onlyCompared := map[*pg.ColumnRef]bool{}
	var visit func(proto.Message)
	visit = func(message proto.Message) {
		if ref, ok := message.(*pg.ColumnRef); ok {
			onlyCompared[ref] = false
		}
		syntax.Children(message, visit)
	}
	visit(c.node)
	for _, part := range conjuncts(c.node) {
		var operands []*pg.Node
		if e, link := part.GetAExpr(), part.GetSubLink(); isComparison(e) {
			operands = []*pg.Node{e.Lexpr, e.Rexpr}
		} else if link != nil && len(link.OperName) == 0 {
			operands = []*pg.Node{link.Testexpr}
		}
		for _, operand := range operands {
			if r.comparable(operand, c.write) != "" {
				onlyCompared[operand.GetColumnRef()] = true
			}
		}
	}
	risky, shape := false, r.shapes[c.write]
	read := map[string]bool{}
	for _, possible := range reads {
		if safe, inside := onlyCompared[possible.Ref]; inside {
			risky, read[possible.Column] = risky || !safe, true
		}
	}
	for _, column := range shape.Columns {
		if risky && (read[column.Name] || read[lineage.All]) {
			columns = append(columns, quote(column.Name))
		}
	}
	return columns
}
