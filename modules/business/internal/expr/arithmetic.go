package expr

import (
	"math/big"
	"regexp"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// CEL's operators on ints know no fraction, so ours take their place. These names
// can't be written in an expression.
const (
	exactPrefix  = "exact "
	exactLiteral = exactPrefix + "literal"
	exactDivide  = exactPrefix + "quotient"
)

func arithmetic() []cel.EnvOption {
	integer := cel.IntType
	operator := func(name string, op func(z, a, b *big.Rat) *big.Rat) cel.EnvOption {
		return function(name, cel.BinaryBinding(func(a, b ref.Val) ref.Val { return number(op(new(big.Rat), exact(a), exact(b))) }), integer, integer, integer)
	}
	division := func(name string, from func(a, b, quotient *big.Rat) *big.Rat) cel.EnvOption {
		return function(name, cel.BinaryBinding(func(a, b ref.Val) ref.Val {
			if b == types.IntZero {
				return zeroDivisor()
			}
			return number(from(exact(a), exact(b), new(big.Rat).Quo(exact(a), exact(b))))
		}), integer, integer, integer)
	}
	comparison := func(name string, holds func(order int) bool) cel.EnvOption {
		return function(exactPrefix+name, cel.BinaryBinding(func(a, b ref.Val) ref.Val { return types.Bool(holds(exact(a).Cmp(exact(b)))) }), cel.BoolType, integer, integer)
	}
	return []cel.EnvOption{
		operator(exactPrefix+operators.Add, (*big.Rat).Add),
		operator(exactPrefix+operators.Subtract, (*big.Rat).Sub),
		operator(exactPrefix+operators.Multiply, (*big.Rat).Mul),
		division(exactDivide, func(_, _, q *big.Rat) *big.Rat { return q }),
		division(exactPrefix+operators.Divide, func(_, _, q *big.Rat) *big.Rat { return truncate(q) }),
		division(exactPrefix+operators.Modulo, func(a, b, q *big.Rat) *big.Rat { return q.Sub(a, q.Mul(b, truncate(q))) }),
		division("round_div", func(_, _, q *big.Rat) *big.Rat { return decimal.Round(q, 0) }),
		comparison(operators.Less, func(order int) bool { return order < 0 }),
		comparison(operators.LessEquals, func(order int) bool { return order <= 0 }),
		comparison(operators.Greater, func(order int) bool { return order > 0 }),
		comparison(operators.GreaterEquals, func(order int) bool { return order >= 0 }),
		function(exactPrefix+operators.Negate, cel.UnaryBinding(func(n ref.Val) ref.Val { return number(new(big.Rat).Neg(exact(n))) }), integer, integer),
		function(exactPrefix+overloads.TypeConvertInt, cel.UnaryBinding(func(n ref.Val) ref.Val { return number(truncate(exact(n))) }), integer, integer),
		function(exactLiteral, cel.UnaryBinding(func(text ref.Val) ref.Val {
			r, _ := new(big.Rat).SetString(string(text.(types.String))) // readFractions has checked it
			return number(r)
		}), integer, cel.StringType),
	}
}

func zeroDivisor() ref.Val {
	return types.WrapErr(functionError("can't be worked out: a divisor is zero"))
}

var fractionLiteral = regexp.MustCompile(`^[-\s]*(\d*)(\.?\d*(?:[eE][-+]?\d+)?)`)

// readFractions replaces each literal such as 0.1, which CEL has read as a float,
// with the digits of the source.
func readFractions(parsed *ast.AST, source string) (err error) {
	factory, nextID := ast.NewExprFactory(), ast.MaxID(parsed)
	ast.PostOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		float, isFloat := e.AsLiteral().(types.Double)
		if !isFloat || err != nil {
			return
		}
		at, _ := parsed.SourceInfo().GetOffsetRange(e.ID())
		parts := fractionLiteral.FindStringSubmatch(string([]rune(source)[at.Start:]))
		text := "0" + parts[1] + parts[2]
		if float < 0 {
			text = "-" + text
		}
		if _, bad := decimal.Parse(text); bad != nil {
			err = functionError("a number in it " + bad.Error())
		}
		nextID++
		e.SetKindCase(factory.NewCall(e.ID(), exactLiteral, factory.NewLiteral(nextID, types.String(text))))
	}))
	return err
}

// useExactOperators replaces the operators on numbers in a checked tree.
func (t *tree) useExactOperators(author *model.Module, target *model.Field) {
	factory := ast.NewExprFactory()
	ast.PostOrderVisit(t.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		call := e.AsCall()
		name := exactPrefix + call.FunctionName()
		switch call.FunctionName() {
		case operators.Divide:
			if target.Kind == model.Decimal && target.Module == author || t.expectsFractions(e, author) {
				name = exactDivide
			}
		case operators.Add, operators.Subtract, operators.Multiply, operators.Modulo, operators.Negate, overloads.TypeConvertInt,
			operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		default:
			return
		}
		if t.GetType(call.Args()[0].ID()).Kind() == types.IntKind {
			e.SetKindCase(factory.NewCall(e.ID(), name, call.Args()...))
			t.SetReference(e.ID(), ast.NewFunctionReference(name))
		}
	}))
}

// expectsFractions reports whether e has a literal with a point, or a decimal field
// of its author's. Another module's field may have been a number when e was written,
// and a division of it must then go on dropping its rest.
func (t *tree) expectsFractions(e ast.Expr, author *model.Module) (expects bool) {
	ast.PostOrderVisit(e, ast.NewExprVisitor(func(part ast.Expr) {
		f := t.field(part)
		expects = expects || part.AsCall().FunctionName() == exactLiteral || f != nil && f.Kind == model.Decimal && f.Module == author
	}))
	return expects
}
