package expr

import (
	"math/big"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/parser"
)

const (
	basisPoints = 10_000

	// maxDays spans every year that a date can have.
	maxDays = 10_000 * 366
)

func functions() []cel.EnvOption {
	integer, text, integers := cel.IntType, cel.StringType, cel.ListType(cel.IntType)
	function := func(name string, binding cel.OverloadOpt, result *cel.Type, args ...*cel.Type) cel.EnvOption {
		return cel.Function(name, cel.Overload(name, args, result, binding))
	}
	return []cel.EnvOption{
		cel.Macros(cel.GlobalMacro("has", 1, has), clock("today", todayVar), clock("now", nowVar)),
		function("sum", cel.UnaryBinding(sum), integer, integers),
		function("round_div", cel.BinaryBinding(roundDiv), integer, integer, integer),
		function("sum_per_rate", cel.BinaryBinding(sumPerRate), integer, integers, integers),
		function("add_days", cel.BinaryBinding(addDays), text, text, integer),
	}
}

// has lets CEL's test of presence take a bare field name too.
func has(h cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	if args[0].Kind() == ast.IdentKind {
		return h.NewPresenceTest(h.NewIdent(selfVar), args[0].AsIdent()), nil
	}
	return parser.MakeHas(h, target, args)
}

// clock is a macro, as a function could not read the time of the Env.
func clock(name, variable string) cel.Macro {
	return cel.GlobalMacro(name, 0, func(h cel.MacroExprFactory, _ ast.Expr, _ []ast.Expr) (ast.Expr, *cel.Error) {
		return h.NewIdent(variable), nil
	})
}

func sum(list ref.Val) ref.Val {
	total := new(big.Int)
	for _, n := range elements(list) {
		total.Add(total, n)
	}
	return narrow(total)
}

func roundDiv(dividend, divisor ref.Val) ref.Val {
	if divisor == types.IntZero {
		return types.WrapErr(functionError("can't be worked out: a divisor is zero"))
	}
	return narrow(divide(widen(dividend), widen(divisor)))
}

// sumPerRate adds up the amounts of each rate, applies the rate, and rounds
// once. So a list of negated amounts gives exactly the negated result.
func sumPerRate(amountList, rateList ref.Val) ref.Val {
	amounts, rates := elements(amountList), elements(rateList)
	if len(amounts) != len(rates) {
		return types.WrapErr(functionError("can't be worked out: sum_per_rate needs one rate for each amount"))
	}
	shares := map[int64]*big.Int{}
	for i, rate := range rates {
		share := amounts[i].Mul(amounts[i], rate)
		if earlier := shares[rate.Int64()]; earlier != nil {
			share.Add(share, earlier)
		}
		shares[rate.Int64()] = share
	}
	total := new(big.Int)
	for _, share := range shares {
		total.Add(total, divide(share, big.NewInt(basisPoints)))
	}
	return narrow(total)
}

// divide rounds half away from zero.
func divide(dividend, divisor *big.Int) *big.Int {
	quotient, rest := new(big.Int).QuoRem(dividend, divisor, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(divisor) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(dividend.Sign()*divisor.Sign())))
	}
	return quotient
}

func addDays(date, days ref.Val) ref.Val {
	if date == types.String("") {
		return date
	}
	start, err := time.Parse(time.DateOnly, string(date.(types.String)))
	n := days.(types.Int)
	if err != nil || n < -maxDays || n > maxDays {
		return types.WrapErr(functionError("can't be worked out: add_days needs a date, and a result within the calendar"))
	}
	return types.String(start.AddDate(0, 0, int(n)).Format(time.DateOnly))
}

func elements(list ref.Val) []*big.Int {
	var all []*big.Int
	for it := list.(traits.Lister).Iterator(); it.HasNext() == types.True; {
		all = append(all, widen(it.Next()))
	}
	return all
}

func widen(n ref.Val) *big.Int { return big.NewInt(int64(n.(types.Int))) }

func narrow(n *big.Int) ref.Val {
	if !n.IsInt64() {
		return types.WrapErr(functionError("is too large for a 64-bit integer"))
	}
	return types.Int(n.Int64())
}
