package decimal_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"1.50": "1.5", "2.0": "2", "100": "100", "-0.0": "0", "1e2": "100", "15E-1": "1.5", "0.0000000001": "0.0000000001",
		"-9223372036854775808.9999999999": "-9223372036854775808.9999999999",
	} {
		if got, err := decimal.Parse(text); got.String() != want || err != nil {
			t.Errorf("%s = %v, %v; want %s", text, got, err, want)
		}
	}
	for text, want := range map[string]error{
		"": decimal.ErrSyntax, "1/3": decimal.ErrSyntax, "0x10": decimal.ErrSyntax, "1e999999999": decimal.ErrSyntax,
		"0.00000000001": decimal.ErrPlaces, "1e-999": decimal.ErrPlaces, "9223372036854775808": decimal.ErrTooLarge,
	} {
		if _, err := decimal.Parse(text); !errors.Is(err, want) {
			t.Errorf("%q: %v, want %v", text, err, want)
		}
	}
}

// The stores sort and add up a column as math/big does its numbers.
func TestAColumnSortsAndAddsUp(t *testing.T) {
	whole := rapid.OneOf(rapid.Int64Range(-2, 2), rapid.Int64(), rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64, -1e10, 1e10}))
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		s, ctx := storetest.Open(t, cfg), t.Context()
		rapid.Check(t, func(t *rapid.T) {
			var rows []string
			var args []any
			var want []decimal.Value
			total := new(big.Rat)
			for i, n := range rapid.SliceOfN(whole, 1, 8).Draw(t, "wholes") {
				fraction := rapid.StringMatching(`(\.[0-9]{1,10})?`).Draw(t, "fraction")
				v, err := decimal.Parse(fmt.Sprint(n, fraction))
				if err != nil {
					t.Fatal(err)
				}
				cell, arg := fmt.Sprintf(`CAST($%d AS TEXT)`, i+1), any(v)
				if fraction == "" { // as an upgrade writes it
					cell, arg = decimal.ColumnOf(fmt.Sprintf(`CAST($%d AS BIGINT)`, i+1)), n
				}
				rows, args, want = append(rows, `SELECT `+cell+` AS n`), append(args, arg), append(want, v)
				total.Add(total, v.Rat())
			}
			slices.SortFunc(want, func(a, b decimal.Value) int { return a.Rat().Cmp(b.Rat()) })
			from := ` FROM (` + strings.Join(rows, ` UNION ALL `) + `) AS numbers`
			collation := strings.TrimPrefix(s.Dialect().Text(), "TEXT")

			got, err := store.Collect(ctx, s, func(row store.Row) (decimal.Value, error) {
				var text string
				err := row.Scan(&text)
				return decimal.FromColumn(text), err
			}, `SELECT n`+from+` ORDER BY n`+collation, args...)
			if !slices.Equal(got, want) || err != nil {
				t.Fatalf("sorted: %v, %v; want %v", got, err, want)
			}
			cells := make([]any, 4)
			err = s.QueryRow(ctx, `SELECT `+strings.Join(decimal.SumColumns("n"), ",")+from, args...).Scan(&cells[0], &cells[1], &cells[2], &cells[3])
			if sum, count := decimal.SumOf(cells); sum.Cmp(total) != 0 || int(count) != len(want) || err != nil {
				t.Fatalf("the sum of %d is %v, %v; want %v", count, sum, err, total)
			}
		})
	})
}
