package mask

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// constant spells a value that is the same for every row, or a list of them, and
// is otherwise empty. parameters, if set, counts the uses of each: one with
// several is left out, as its first use sets its type.
func constant(node *pg.Node, parameters map[string]int) string {
	switch n := node.GetNode().(type) {
	case *pg.Node_ParamRef:
		if param := "$" + strconv.Itoa(int(n.ParamRef.Number)); parameters[param] <= 1 {
			return param
		}
	case *pg.Node_AConst:
		return spellLiteral(n.AConst)
	case *pg.Node_List:
		return constants(n.List.Items, parameters, "(", ", ", ")")
	case *pg.Node_AArrayExpr:
		return constants(n.AArrayExpr.Elements, parameters, "ARRAY[", ", ", "]")
	case *pg.Node_TypeCast:
		to := n.TypeCast.TypeName
		var parts []string
		for _, part := range to.Names {
			parts = append(parts, sqlquote.Identifier(part.GetString_().GetSval()))
		}
		// A cast of anything else may be left until a row needs it, and fail then.
		if arg := n.TypeCast.Arg; len(to.Typmods) == 0 && (arg.GetAConst() != nil || arg.GetParamRef() != nil || arg.GetAArrayExpr() != nil) {
			return constants([]*pg.Node{n.TypeCast.Arg}, parameters, "(", "", ")::"+strings.Join(parts, ".")+strings.Repeat("[]", len(to.ArrayBounds)))
		}
	case *pg.Node_FuncCall:
		if name := n.FuncCall.Funcname; len(name) == 1 && name[0].GetString_().GetSval() == "now" && len(n.FuncCall.Args) == 0 {
			return "now()"
		}
	case *pg.Node_SqlvalueFunction:
		return map[pg.SQLValueFunctionOp]string{
			pg.SQLValueFunctionOp_SVFOP_CURRENT_DATE: "current_date", pg.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP: "current_timestamp",
		}[n.SqlvalueFunction.Op]
	case *pg.Node_AExpr:
		e := n.AExpr
		if operator := e.Name[0].GetString_().GetSval(); e.Lexpr != nil && e.Kind == pg.A_Expr_Kind_AEXPR_OP && len(e.Name) == 1 && (operator == "+" || operator == "-") {
			return constants([]*pg.Node{e.Lexpr, e.Rexpr}, parameters, "(", " "+operator+" ", ")")
		}
	}
	return ""
}

func constants(nodes []*pg.Node, parameters map[string]int, before, between, after string) string {
	texts := make([]string, len(nodes))
	for i, node := range nodes {
		if texts[i] = constant(node, parameters); texts[i] == "" {
			return ""
		}
	}
	return before + strings.Join(texts, between) + after
}

func spellLiteral(c *pg.A_Const) string {
	switch value := c.Val.(type) {
	case *pg.A_Const_Ival:
		return strconv.Itoa(int(value.Ival.Ival))
	case *pg.A_Const_Fval:
		return value.Fval.Fval
	case *pg.A_Const_Boolval:
		return strconv.FormatBool(value.Boolval.Boolval)
	case *pg.A_Const_Sval:
		return sqlquote.Literal(value.Sval.Sval)
	}
	return ""
}
