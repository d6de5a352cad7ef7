package expr

import (
	"cmp"
	"math/big"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/parser"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

const (
	basisPoints = 10_000

	// maxDays spans every year that a date can have.
	maxDays = 10_000 * 366

	dateInZone = "date in zone"
)

func function(name string, binding cel.OverloadOpt, result *cel.Type, args ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.Overload(name, args, result, binding))
}

func functions() []cel.EnvOption {
	integer, text, integers := cel.IntType, cel.StringType, cel.ListType(cel.IntType)
	return append(arithmetic(),
		cel.Macros(
			cel.GlobalMacro("has", 1, has), cel.GlobalMacro("today", 0, dateOf), cel.GlobalMacro("date_of", 1, dateOf),
			fromEnv("now", nowVar), fromEnv("default_currency", currencyVar),
		),
		function("sum", cel.UnaryBinding(sum), integer, integers),
		function("round", cel.BinaryBinding(round), integer, integer, integer),
		function("min", extreme(-1), integer, integer, integer),
		function("max", extreme(1), integer, integer, integer),
		function("sum_per_rate", cel.BinaryBinding(sumPerRate), integer, integers, integers),
		function("add_days", cel.BinaryBinding(addDays), text, text, integer),
		function(dateInZone, cel.BinaryBinding(dateIn), text, text, text),
	)
}

// has lets CEL's test of presence take a bare field name too.
func has(h cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	if args[0].Kind() == ast.IdentKind {
		return h.NewPresenceTest(h.NewIdent(selfVar), args[0].AsIdent()), nil
	}
	return parser.MakeHas(h, target, args)
}

// fromEnv and dateOf are macros, as a function could not read the Env.
func fromEnv(name, variable string) cel.Macro {
	return cel.GlobalMacro(name, 0, func(h cel.MacroExprFactory, _ ast.Expr, _ []ast.Expr) (ast.Expr, *cel.Error) {
		return h.NewIdent(variable), nil
	})
}

func dateOf(h cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	if len(args) == 0 {
		args = []ast.Expr{h.NewIdent(nowVar)}
	}
	return h.NewCall(dateInZone, args[0], h.NewIdent(zoneVar)), nil
}

func dateIn(datetime, zoneName ref.Val) ref.Val {
	if datetime == types.String("") {
		return datetime
	}
	t, err := time.Parse(time.RFC3339, string(datetime.(types.String)))
	if err != nil {
		return types.WrapErr(functionError("can't be worked out: date_of needs a datetime"))
	}
	zone, _ := model.LoadZone(string(zoneName.(types.String))) // the Locale has loaded it
	return types.String(t.In(zone).Format(time.DateOnly))
}

func sum(list ref.Val) ref.Val {
	return number(addUp(elements(list)))
}

// addUp keeps whole numbers apart, as they add several times faster.
func addUp(numbers []ref.Val) *big.Rat {
	wholes, fractions, each := new(big.Int), new(big.Rat), new(big.Int)
	for _, n := range numbers {
		if whole, ok := n.(types.Int); ok {
			wholes.Add(wholes, each.SetInt64(int64(whole)))
		} else {
			fractions.Add(fractions, exact(n))
		}
	}
	return fractions.Add(fractions, new(big.Rat).SetInt(wholes))
}

func round(n, places ref.Val) ref.Val {
	count, whole := places.(types.Int)
	if !whole || count < 0 || count > decimal.Places {
		return types.WrapErr(functionError("can't be worked out: round takes from 0 to 10 places"))
	}
	return number(decimal.Round(exact(n), int(count)))
}

// extreme gives the first of two numbers if it lies on that side of the second.
func extreme(side int) cel.OverloadOpt {
	return cel.BinaryBinding(func(a, b ref.Val) ref.Val {
		if exact(a).Cmp(exact(b)) == side {
			return a
		}
		return b
	})
}

// sumPerRate adds up the amounts of each rate, applies the rate, and rounds
// once. So a list of negated amounts gives exactly the negated result.
func sumPerRate(amountList, rateList ref.Val) ref.Val {
	amounts, rates := elements(amountList), elements(rateList)
	if len(amounts) != len(rates) {
		return types.WrapErr(functionError("can't be worked out: sum_per_rate needs one rate for each amount"))
	}
	byRate, same := map[ref.Val][]ref.Val{}, map[string]ref.Val{}
	for i, rate := range rates {
		if f, ok := rate.(fraction); ok { // equal fractions are not the same key
			text := f.exact.RatString()
			rate = cmp.Or(same[text], rate)
			same[text] = rate
		}
		byRate[rate] = append(byRate[rate], amounts[i])
	}
	total := new(big.Rat)
	for rate, taxed := range byRate {
		share := addUp(taxed)
		share.Mul(share, exact(rate))
		total.Add(total, decimal.Round(share.Quo(share, big.NewRat(basisPoints, 1)), 0))
	}
	return number(total)
}

func addDays(date, days ref.Val) ref.Val {
	if date == types.String("") {
		return date
	}
	start, err := time.Parse(time.DateOnly, string(date.(types.String)))
	n, whole := days.(types.Int)
	if err != nil || !whole || n < -maxDays || n > maxDays {
		return types.WrapErr(functionError("can't be worked out: add_days needs a date, whole days, and a result within the calendar"))
	}
	return types.String(start.AddDate(0, 0, int(n)).Format(time.DateOnly))
}

func elements(list ref.Val) []ref.Val {
	var all []ref.Val
	for it := list.(traits.Lister).Iterator(); it.HasNext() == types.True; {
		all = append(all, it.Next())
	}
	return all
}
