package expr

import (
	"errors"
	"math/big"
	"reflect"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// A fraction is the CEL value of a number that is not whole.
//
// To CEL's checker every number is an int, so an expression that was written for a
// number field still compiles once that field is a decimal. A whole number is always
// a types.Int, which makes CEL's own equality right.
type fraction struct{ exact *big.Rat }

func (f fraction) Type() ref.Type { return types.IntType }
func (f fraction) Value() any     { return f.exact }

func (f fraction) Equal(other ref.Val) ref.Val {
	o, ok := other.(fraction)
	return types.Bool(ok && f.exact.Cmp(o.exact) == 0)
}

func (f fraction) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("a fraction has no other form")
}

func (f fraction) ConvertToType(t ref.Type) ref.Val {
	if t == types.StringType {
		return types.String(decimal.Spell(f.exact, decimal.Places))
	}
	return types.NewErr("a fraction has no other form")
}

// number is the CEL value of r, or an error past 64 bits.
func number(r *big.Rat) ref.Val {
	switch {
	case !truncate(r).Num().IsInt64():
		return types.WrapErr(functionError("is too large for a 64-bit integer"))
	case r.IsInt():
		return types.Int(r.Num().Int64())
	}
	return fraction{r}
}

func fromDecimal(d decimal.Value) ref.Val {
	if n, err := strconv.ParseInt(d.String(), 10, 64); err == nil {
		return types.Int(n)
	}
	return fraction{d.Rat()}
}

// exact is the reverse of number. Its result must not be changed.
func exact(n ref.Val) *big.Rat {
	if f, ok := n.(fraction); ok {
		return f.exact
	}
	return new(big.Rat).SetInt64(int64(n.(types.Int)))
}

func truncate(r *big.Rat) *big.Rat {
	if r.IsInt() {
		return r
	}
	return new(big.Rat).SetInt(new(big.Int).Quo(r.Num(), r.Denom()))
}

// forField gives a result as Field.Parse takes it. Money is rounded to a minor unit.
// A number field takes no fraction, as a rounded count would be a wrong one.
func forField(f *model.Field, result any) (any, error) {
	if d, copied := result.(decimal.Value); copied {
		result = d.Rat()
	}
	r, isNumber := result.(*big.Rat)
	if !isNumber {
		return result, nil
	}
	if f.Kind == model.Money {
		r = decimal.Round(r, 0)
	}
	return decimal.FromRat(r)
}
