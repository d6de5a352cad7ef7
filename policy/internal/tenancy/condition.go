package tenancy

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// filter marks those of affected that a condition keeps to the tenant.
func (c *checker) filter(condition *pg.Node, visible, affected []*mention) {
	kept := c.keptBy(condition, visible)
	for _, m := range affected {
		m.filtered = m.filtered || kept[m]
	}
}

// keptBy returns the mentions that have the tenant wherever a condition is true.
func (c *checker) keptBy(condition *pg.Node, visible []*mention) map[*mention]bool {
	if condition == nil || len(visible) == 0 {
		return nil
	}
	space, kept := newNamespace(visible), map[*mention]bool{}
	for pending := []*pg.Node{condition}; len(pending) > 0; pending = pending[1:] {
		if and := pending[0].GetBoolExpr(); and.GetBoolop() == pg.BoolExprType_AND_EXPR {
			pending = append(pending, and.Args...)
			continue
		}
		column := uncast(c.comparedWithTenant(pending[0].GetAExpr()), "text", "varchar")
		for _, m := range space.find(column) {
			kept[m] = true
		}
	}
	return kept
}

// comparedWithTenant returns the x of `x = tenant`, `tenant = x` or `x IN (tenant)`.
func (c *checker) comparedWithTenant(e *pg.A_Expr) *pg.Node {
	if builtinName(e.GetName()) != "=" {
		return nil
	}
	items := e.Rexpr.GetList().GetItems()
	switch {
	case e.Kind == pg.A_Expr_Kind_AEXPR_IN && len(items) == 1 && c.isTenant(items[0]),
		e.Kind == pg.A_Expr_Kind_AEXPR_OP && c.isTenant(e.Rexpr):
		return e.Lexpr
	case e.Kind == pg.A_Expr_Kind_AEXPR_OP && c.isTenant(e.Lexpr):
		return e.Rexpr
	}
	return nil
}

func (c *checker) isTenant(expression *pg.Node) bool {
	constant := uncast(expression, "text", "varchar", "citext", "uuid", "int2", "int4", "int8", "numeric").GetAConst()
	switch value := constant.GetVal().(type) {
	case *pg.A_Const_Sval:
		return value.Sval.Sval == c.tenant
	case *pg.A_Const_Ival:
		return strconv.Itoa(int(value.Ival.Ival)) == c.tenant
	case *pg.A_Const_Fval:
		// An integer beyond 32 bits. A fraction could be rounded to another tenant.
		return value.Fval.Fval == c.tenant && !strings.ContainsAny(c.tenant, ".eE")
	}
	return false
}

// uncast removes one cast to one of types. A length, as in varchar(2), or a
// second cast could turn one tenant into another.
func uncast(expression *pg.Node, types ...string) *pg.Node {
	cast := expression.GetTypeCast()
	if to := cast.GetTypeName(); to != nil && len(to.Typmods)+len(to.ArrayBounds) == 0 && slices.Contains(types, builtinName(to.Names)) {
		return cast.Arg
	}
	return expression
}

func builtinName(parts []*pg.Node) string {
	return strings.TrimPrefix(strings.Join(names(parts), "."), "pg_catalog.")
}
