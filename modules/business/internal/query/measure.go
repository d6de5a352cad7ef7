package query

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// The operations of a Measure.
const (
	CountOf = "count"
	Sum     = "sum"
	Avg     = "avg"
	Min     = "min"
	Max     = "max"
)

// averagePlaces are those of an average of whole numbers.
const averagePlaces = 6

// MeasureOps lists the operations of a Measure.
func MeasureOps() []string { return []string{CountOf, Sum, Avg, Min, Max} }

// A Measure sums up the values at Path. A count with no Path counts records. Through
// a ref, each referenced record counts once in a group, however many matches lead to it.
//
// An average, and a sum of decimals, is a json.Number. With no values, a count or a sum
// is 0, and the others are nil.
type Measure struct {
	Op   string
	Path Path
}

// Name is that of the measure in an answer: count, or sum_total_minor.
func (m Measure) Name() string {
	if m.Path == nil {
		return m.Op
	}
	return m.Op + "_" + m.Path.String()
}

func (m Measure) isAmount() bool {
	return m.Path != nil && m.Op != CountOf && m.Path.Field().Kind == model.Money
}

// Currency leads to the currency of an amount. It is nil if that is always the company's.
func (m Measure) Currency() Path {
	if !m.isAmount() || len(m.Path.Field().Currency) == 0 {
		return nil
	}
	return append(m.Path.Refs(), m.Path.Field().Currency...)
}

func (m Measure) adds() bool { return m.Op == Sum || m.Op == Avg }

func (m Measure) check() error {
	switch {
	case !slices.Contains(MeasureOps(), m.Op):
		return refuse("measures", "takes the ops %s", strings.Join(MeasureOps(), ", "))
	case m.Op == CountOf:
		return nil
	case m.Path == nil:
		return refuse("measures", "needs a field for `%s`", m.Op)
	}
	if f := m.Path.Field(); m.adds() && !f.Numeric() || f.Kind == model.Bool {
		return refuse(m.Path.String(), "is a %s field and has no `%s`: use `count`, or group by it", f.Kind, m.Op)
	}
	return nil
}

// columns are those that value reads.
func (m Measure) columns(column string) []string {
	switch {
	case m.Path == nil:
		return []string{"COUNT(*)"}
	case !m.adds():
		return []string{m.Op + "(" + column + ")"}
	case m.Path.Field().Kind == model.Decimal:
		return decimal.SumColumns(column)
	}
	// The halves of each value are added apart, so no sum overflows in SQL.
	return []string{"CAST(SUM(" + column + " >> 32) AS BIGINT)", "CAST(SUM(" + column + " & 4294967295) AS BIGINT)", "COUNT(" + column + ")"}
}

// ofSubtotals gives one of columns for a whole group, from the same for its parts.
func (m Measure) ofSubtotals(column string) string {
	if m.Op == Min || m.Op == Max {
		return m.Op + "(" + column + ")"
	}
	return "SUM(" + column + ")"
}

func sumOfHalves(cells []any) (_ *big.Rat, count int64) {
	high, _ := cells[0].(int64) // NULL without values
	low, _ := cells[1].(int64)
	count, _ = cells[2].(int64)
	sum := big.NewInt(high)
	return new(big.Rat).SetInt(sum.Lsh(sum, 32).Add(sum, big.NewInt(low))), count
}

func (m Measure) value(cells []any) (any, error) {
	switch {
	case m.Op == CountOf:
		return cells[0], nil
	case !m.adds():
		return m.Path.Field().FromColumn(cells[0]), nil
	}
	isDecimal := m.Path.Field().Kind == model.Decimal
	sumOf, places := sumOfHalves, averagePlaces
	if isDecimal {
		sumOf, places = decimal.SumOf, decimal.Places
	}
	switch sum, count := sumOf(cells); {
	case count == 0:
		return m.ofNothing(), nil
	case m.Op == Avg:
		return json.Number(decimal.Spell(sum.Quo(sum, big.NewRat(count, 1)), places)), nil
	case isDecimal:
		return json.Number(decimal.Spell(sum, places)), nil
	case sum.Num().IsInt64():
		return sum.Num().Int64(), nil
	}
	return nil, refuse(m.Path.String(), "adds up to more than a 64-bit number holds: filter or group the records further")
}

func (m Measure) ofNothing() any {
	if m.Op == CountOf || m.Op == Sum {
		return int64(0)
	}
	return nil
}

// exact reads a number of any type.
func exact(v any) *big.Rat {
	r, _ := new(big.Rat).SetString(fmt.Sprint(v))
	return r
}
