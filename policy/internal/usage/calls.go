package usage

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// Call is a use of a function or an operator.
type Call struct {
	Schema, Name string
	Arguments    int
	// Untyped says that an argument may be a literal or a parameter, which takes
	// whatever type is wanted.
	Untyped bool
	// FirstText is the first argument, if that is a plain string.
	FirstText string
}

// TypeName is a type that the statement names.
type TypeName struct{ Schema, Name string }

// Mention is a name in an expression: a column or a whole row.
type Mention struct {
	// Column is empty for a star.
	Column string
	// Shown says that no function, operator or cast gets it: it is, as it stands, a
	// column of the statement's result, a star that a subquery passes on, or only
	// tested for NULL.
	Shown bool
}

// expression notes the functions, operators and types of one node, with the
// operators that SQL's keywords stand for.
func (w *walker) expression(message proto.Message) {
	switch n := message.(type) {
	case *pg.FuncCall:
		schema, name := splitName(n.Funcname)
		call := Call{Schema: schema, Name: name, Arguments: len(n.Args), Untyped: slices.ContainsFunc(n.Args, untyped)}
		if len(n.Args) > 0 {
			call.FirstText = n.Args[0].GetAConst().GetSval().GetSval()
		}
		if n.AggWithinGroup {
			call.Arguments, call.Untyped = call.Arguments+len(n.AggOrder), true
		}
		w.Functions = append(w.Functions, call)
	case *pg.A_Expr:
		w.operation(n)
	case *pg.SubLink:
		if n.SubLinkType == pg.SubLinkType_EXISTS_SUBLINK {
			w.showStars(n.Subselect)
		}
		if len(n.OperName) > 0 {
			w.namedOperator(n.OperName, 2, untyped(n.Testexpr))
		} else if n.Testexpr != nil {
			w.operator("=", untyped(n.Testexpr))
		}
	case *pg.CaseExpr:
		if n.Arg != nil {
			w.operator("=", true)
		}
	case *pg.JoinExpr:
		if n.IsNatural || len(n.UsingClause) > 0 {
			w.operator("=", false)
			w.AnyColumn = w.AnyColumn || n.IsNatural
		}
		for column := range words(n.UsingClause) {
			w.Mentions = append(w.Mentions, Mention{Column: column})
		}
	case *pg.RangeSubselect:
		w.showStars(n.Subquery)
	case *pg.CommonTableExpr:
		w.showStars(n.Ctequery)
	case *pg.SortBy:
		if len(n.UseOp) > 0 {
			w.namedOperator(n.UseOp, 2, false)
			w.AnyColumn = true
		}
	case *pg.CTECycleClause:
		w.operator("<>", true)
	case *pg.Constraint:
		for _, pair := range n.Exclusions {
			for _, item := range pair.GetList().GetItems() {
				if name := item.GetList().GetItems(); name != nil {
					w.namedOperator(name, 2, false)
				}
			}
		}
	case *pg.TypeName:
		schema, name := splitName(n.Names)
		w.Types = append(w.Types, TypeName{schema, name})
	case *pg.NullTest:
		w.show(n.Arg)
	case *pg.RowExpr:
		w.MakesRows = true
	case *pg.JsonValueExpr:
		w.MakesJSON = true
	case *pg.A_Indirection:
		w.indirection(n)
	}
}

func (w *walker) operation(n *pg.A_Expr) {
	isUntyped := untyped(n.Lexpr) || untyped(n.Rexpr)
	switch {
	case n.Kind >= pg.A_Expr_Kind_AEXPR_BETWEEN && n.Kind <= pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		for _, name := range []string{"<", "<=", ">", ">="} {
			w.operator(name, isUntyped)
		}
	case n.Lexpr == nil:
		w.namedOperator(n.Name, 1, isUntyped)
	default:
		w.namedOperator(n.Name, 2, isUntyped)
	}
}

func (w *walker) operator(name string, isUntyped bool) {
	w.Operators = append(w.Operators, Call{Name: name, Arguments: 2, Untyped: isUntyped})
}

func (w *walker) namedOperator(parts []*pg.Node, arguments int, isUntyped bool) {
	schema, name := splitName(parts)
	w.Operators = append(w.Operators, Call{Schema: schema, Name: name, Arguments: arguments, Untyped: isUntyped})
}

func untyped(node *pg.Node) bool {
	switch n := node.GetNode().(type) {
	case *pg.Node_AConst:
		return n.AConst.Isnull || n.AConst.GetSval() != nil
	case *pg.Node_List:
		return slices.ContainsFunc(n.List.Items, untyped)
	case *pg.Node_ParamRef, *pg.Node_NamedArgExpr, *pg.Node_CollateClause, *pg.Node_RowExpr:
		return true
	}
	return false
}

// markShown finds the columns that a statement only returns.
func (w *walker) markShown(tree *pg.Node) {
	for _, target := range slices.Concat(tree.GetSelectStmt().GetTargetList(), tree.GetInsertStmt().GetReturningList(),
		tree.GetUpdateStmt().GetReturningList(), tree.GetDeleteStmt().GetReturningList(), tree.GetMergeStmt().GetReturningList()) {
		w.show(target.GetResTarget().GetVal())
	}
}

// showStars is for a query whose columns are only used where they are named again.
func (w *walker) showStars(query *pg.Node) {
	for _, target := range query.GetSelectStmt().GetTargetList() {
		if _, column := splitName(target.GetResTarget().GetVal().GetColumnRef().GetFields()); column == "" {
			w.show(target.GetResTarget().GetVal())
		}
	}
}

func (w *walker) show(value *pg.Node) {
	if column := value.GetColumnRef(); column != nil {
		if w.shown == nil {
			w.shown = map[*pg.ColumnRef]bool{}
		}
		w.shown[column] = true
	}
}
