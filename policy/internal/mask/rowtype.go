package mask

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A subquery's whole row is an anonymous record, and once that has been through
// an aggregate or a subquery, Postgres can't take a field of it. This file gives
// such a row its table's type again, in a statement that takes any field.

// findCarried notes the references that an expression passes on. It meets an outer
// expression first, which knows the field.
func (n *names) findCarried(node *pg.Node) {
	var field string
	if path := node.GetAIndirection(); path != nil {
		if i := slices.IndexFunc(path.Indirection, func(step *pg.Node) bool { return step.GetAIndices() == nil }); i >= 0 {
			field, n.selectsField = path.Indirection[i].GetString_().GetSval(), true
		}
		node = path.Arg
	}
	n.carry(node, field)
}

func (n *names) carry(node *pg.Node, field string) {
	for _, operand := range carriedBy(node) {
		if ref := operand.GetColumnRef(); ref == nil {
			if field != "" {
				n.carry(operand, field)
			}
		} else if _, known := n.carried[ref]; !known && len(ref.Fields) <= 2 {
			n.carried[ref] = field
		}
	}
}

// carriedBy returns the operands that an expression gives back as they are, alone
// or in an array.
func carriedBy(node *pg.Node) (operands []*pg.Node) {
	switch e := node.GetNode().(type) {
	case *pg.Node_FuncCall:
		name := e.FuncCall.Funcname[len(e.FuncCall.Funcname)-1].GetString_().GetSval()
		if len(e.FuncCall.Args) > 0 && !e.FuncCall.AggDistinct &&
			slices.Contains([]string{"array_agg", "any_value", "lag", "lead", "first_value", "last_value", "nth_value", "unnest"}, name) {
			// The third of lag and lead stands in for the first.
			return slices.Concat(e.FuncCall.Args[:1], e.FuncCall.Args[min(2, len(e.FuncCall.Args)):])
		}
	case *pg.Node_SubLink:
		if kind := e.SubLink.SubLinkType; kind == pg.SubLinkType_EXPR_SUBLINK || kind == pg.SubLinkType_ARRAY_SUBLINK {
			return onlyResults(e.SubLink.Subselect.GetSelectStmt())
		}
	case *pg.Node_AIndirection:
		if !slices.ContainsFunc(e.AIndirection.Indirection, func(step *pg.Node) bool { return step.GetAIndices() == nil }) {
			return []*pg.Node{e.AIndirection.Arg}
		}
	case *pg.Node_CoalesceExpr:
		return e.CoalesceExpr.Args
	case *pg.Node_AArrayExpr:
		return e.AArrayExpr.Elements
	case *pg.Node_CaseExpr:
		for _, when := range e.CaseExpr.Args {
			operands = append(operands, when.GetCaseWhen().GetResult())
		}
		return append(operands, e.CaseExpr.Defresult)
	}
	return operands
}

// onlyResults returns the one result of each arm of a query, unless it is grouped by.
func onlyResults(q *pg.SelectStmt) []*pg.Node {
	if q.Larg != nil {
		return slices.Concat(onlyResults(q.Larg), onlyResults(q.Rarg))
	} else if len(q.TargetList) != 1 {
		return nil
	}
	value := q.TargetList[0].GetResTarget().Val
	if lineage.IsStar(value) || word(value) != "" && slices.ContainsFunc(q.GroupClause, func(key *pg.Node) bool { return word(key) == word(value) }) {
		return nil
	}
	return []*pg.Node{value}
}

// typeRows leaves a row anonymous if its type can't hold the masks, unless only
// one field is wanted of it.
func (r *rewriter) typeRows() error {
	for _, read := range r.trace.Reads {
		field, carried := r.names.carried[read.Ref]
		if !carried || !r.names.selectsField || read.Column != lineage.All || !r.replaced[read.Mention] || !isWholeRow(read.Ref, aliasOf(read.Mention)) {
			continue
		}
		shape, alias := r.shapes[read.Mention], sqlquote.Identifier(aliasOf(read.Mention))
		selected := shape.Column(field)
		if selected.Name == "" && slices.ContainsFunc(shape.Columns, func(c Column) bool { return !c.fitsItsType() }) {
			continue
		} else if selected.Name != "" && !selected.fitsItsType() && (selected.Declared != selected.Type || selected.mask().width() > 0) {
			return fmt.Errorf("the mask of `%s.%s` doesn't fit that column's type, and so can't be a field of a whole row; "+
				"take the column itself, as in (array_agg(%s.%s))[1]", shape, field, aliasOf(read.Mention), field)
		}
		fields := references(read.Mention, shape)
		for i, c := range shape.Columns {
			if c.isNull() || c.Name != field && !c.fitsItsType() {
				// This NULL has the column's type, and meets no domain's check.
				fields[i] = "(NULL::" + qualified(shape.Name) + ")." + sqlquote.Identifier(c.Name)
			}
		}
		// A subquery keeps the name, and CASE the missing row of an outer join.
		r.edit(int(read.Ref.Location), r.statement.NameEnd(read.Ref.Location), "(SELECT CASE WHEN "+alias+".* IS DISTINCT FROM NULL THEN ROW("+
			strings.Join(fields, ", ")+")::"+qualified(shape.Name)+" END AS "+alias+")")
		if r.added > maxAdded {
			return errTooLarge
		}
	}
	return nil
}

func isWholeRow(ref *pg.ColumnRef, alias string) bool {
	_, table, column := lineage.Parts(ref)
	return table == "" && column == alias || table == alias && column == ""
}

func (c Column) isNull() bool { return c.Withheld != "" || c.mask().Kind == NullOut }

// fitsItsType reports whether a cast to the declared type leaves every mask as it is.
func (c Column) fitsItsType() bool {
	mask := c.mask()
	switch {
	case !c.Hidden(), c.isNull(), c.Declared == "text", c.Declared == "character varying", IsCitext(c.Declared):
		return true
	case mask.Kind == "" || c.Declared != c.Type:
		return false
	case mask.Kind == Partial || mask.Unit != "":
		return true
	case mask.width() == 0:
		return !strings.Contains(c.Declared, "(")
	}
	length, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(c.Declared, "character varying("), ")"))
	return err == nil && length >= mask.width()
}

// width is the length of a mask's text, if that is fixed.
func (t Transform) width() int {
	switch {
	case t.Kind == FullRedact:
		return 3
	case t.inStatement().Kind == ConsistentHash:
		return 32
	case t.Shape == "email":
		return 33
	case t.Kind == Pseudonymize:
		return 17
	}
	return 0
}
