package mask

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Postgres works some constants out only when a row needs them: a domain's check, a cast
// from text, a sum of times. If one then fails, that shows that a row had passed the tests
// before it, even a hidden row.

// isSteady reports whether a constant can't fail in that way, nor have Postgres cast the
// column that it is compared with to a type that may not hold its values. estimated says
// that it is compared with a column of its own query, so that the planner works out sums.
func isSteady(node *pg.Node, parameters map[string]int, estimated bool) bool {
	all := func(nodes ...*pg.Node) bool {
		return !slices.ContainsFunc(nodes, func(n *pg.Node) bool { return !isSteady(n, parameters, estimated) })
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_List:
		return all(n.List.Items...)
	case *pg.Node_AArrayExpr:
		return all(n.AArrayExpr.Elements...)
	case *pg.Node_TypeCast:
		operands := []*pg.Node{n.TypeCast.Arg}
		if array := n.TypeCast.Arg.GetAArrayExpr(); array != nil {
			operands = array.Elements
		}
		// A parameter with another use may have its type from there.
		return isPlainType(n.TypeCast.TypeName) && !slices.ContainsFunc(operands, func(operand *pg.Node) bool {
			return operand.GetAConst() == nil && (operand.GetParamRef() == nil || parameters["$"+strconv.Itoa(int(operand.GetParamRef().Number))] > 1)
		})
	case *pg.Node_AExpr:
		return estimated && all(n.AExpr.Lexpr, n.AExpr.Rexpr) || n.AExpr.Lexpr.GetAConst().GetIval() != nil && n.AExpr.Rexpr.GetAConst().GetIval() != nil
	}
	return true
}

// isPlainType holds for names that are built in, and so come first on any search path.
func isPlainType(t *pg.TypeName) bool {
	name := t.Names[len(t.Names)-1].GetString_().GetSval()
	return (len(t.Names) == 1 || t.Names[0].GetString_().GetSval() == "pg_catalog") && slices.Contains([]string{
		"int2", "int4", "int8", "numeric", "bool", "text", "varchar", "bpchar", "uuid", "bytea", "jsonb", "inet",
		"date", "time", "timestamp", "timestamptz", "interval",
	}, name)
}
