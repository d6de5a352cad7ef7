package record

import (
	"context"
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// A Measure is count, sum, avg, min or max of a field's values. A count with
// no Field counts records.
type Measure struct {
	Op    string
	Field *model.Field
}

// An AggregateRow has a value for each field grouped by, and for each Measure. An
// average is a json.Number, rounded to six places. With no values, a count or
// a sum is 0, and the others are nil.
type AggregateRow struct {
	Key      []any
	Measures []any
}

// Aggregate measures the records that match. Groups come in the order of their
// keys, with those of q.Order first. Limit and Offset count groups.
func Aggregate(ctx context.Context, r store.Reader, m *model.Model, q Query, by []*model.Field, measures []Measure) ([]AggregateRow, error) {
	if n := len(by) + len(measures); n == 0 || n > maxTerms {
		return nil, refuse("aggregate", "takes from 1 to %d fields and measures", maxTerms)
	}
	where, args, err := q.where()
	if err != nil {
		return nil, err
	}
	var columns []string
	order := slices.DeleteFunc(slices.Clone(q.Order), func(o Order) bool { return !slices.Contains(by, o.Field) })
	for _, f := range by {
		columns, order = append(columns, f.Column()), append(order, Order{Field: f})
	}
	if len(by) > 0 {
		where += " GROUP BY " + strings.Join(columns, ",") + orderBy(order) + q.page()
	} else {
		where += store.Replan
	}
	var problems []tool.Problem
	starts := make([]int, len(measures))
	for i, measure := range measures {
		more, refused := measure.columns()
		if refused != nil {
			problems = append(problems, refused.Problems...)
		}
		starts[i], columns = len(columns), append(columns, more...)
	}
	if len(problems) > 0 {
		return nil, refusal(problems...)
	}
	cells, targets := scanTargets(len(columns))
	return store.Collect(ctx, r, func(row store.Row) (g AggregateRow, err error) {
		if err := row.Scan(targets...); err != nil {
			return g, err
		}
		g = AggregateRow{Key: make([]any, len(by)), Measures: make([]any, len(measures))}
		for i, f := range by {
			g.Key[i] = f.FromColumn(cells[i])
		}
		for i, measure := range measures {
			if g.Measures[i], err = measure.value(cells[starts[i]:]); err != nil {
				break
			}
		}
		return g, err
	}, `SELECT `+strings.Join(columns, ",")+` FROM `+m.Table()+` WHERE `+where, args...)
}

func (m Measure) columns() ([]string, *Refusal) {
	switch {
	case !slices.Contains([]string{"count", "sum", "avg", "min", "max"}, m.Op):
		return nil, refuse("measures", "takes the ops count, sum, avg, min, max")
	case m.Field == nil && m.Op == "count":
		return []string{"COUNT(*)"}, nil
	case m.Field == nil:
		return nil, refuse("measures", "needs a field for `%s`", m.Op)
	}
	column := m.Field.Column()
	switch {
	case m.adds() && m.Field.Numeric():
		// The halves of each value are added apart, so no sum overflows in SQL.
		return []string{
			"CAST(SUM(" + column + " >> 32) AS BIGINT)",
			"CAST(SUM(" + column + " & 4294967295) AS BIGINT)",
			"COUNT(" + column + ")",
		}, nil
	case m.adds(), m.Op != "count" && m.Field.Kind == model.Bool:
		return nil, refuse(m.Field.Name, "is a %s field and has no `%s`: use `count`, or group by it", m.Field.Kind, m.Op)
	}
	return []string{m.Op + "(" + column + ")"}, nil
}

func (m Measure) adds() bool { return m.Op == "sum" || m.Op == "avg" }

// value reads the cells of the measure's columns.
func (m Measure) value(cells []any) (any, error) {
	if !m.adds() {
		return cells[0], nil
	}
	high, _ := cells[0].(int64) // NULL without values
	low, _ := cells[1].(int64)
	count, _ := cells[2].(int64)
	sum := big.NewInt(high)
	sum.Lsh(sum, 32).Add(sum, big.NewInt(low))
	switch {
	case m.Op == "sum" && !sum.IsInt64():
		return nil, refuse(m.Field.Name, "adds up to more than a 64-bit number holds: filter or group the records further")
	case m.Op == "sum":
		return sum.Int64(), nil
	case count == 0:
		return nil, nil
	}
	average := new(big.Rat).SetFrac(sum, big.NewInt(count)).FloatString(6)
	return json.Number(strings.TrimSuffix(strings.TrimRight(average, "0"), ".")), nil
}
