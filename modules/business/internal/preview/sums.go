package preview

import (
	"maps"
	"math/big"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

// sums has a row for each currency, with the sum of each column of amounts.
func (d *Describer) sums(columns []column, named []record.Change) (rows [][]string) {
	byCode := map[string][]string{}
	for i, col := range columns {
		if col.field == nil || col.field.Kind != model.Money {
			continue
		}
		was, now := d.sumOf(col, named, before), d.sumOf(col, named, after)
		for _, code := range slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now)) {
			if byCode[code] == nil {
				byCode[code] = make([]string, len(columns))
				byCode[code][0] = "Sum in " + model.Truncate(code, maxCode)
			}
			if byCode[code][i] = was[code]; now[code] != was[code] {
				byCode[code][i] = becomes(was[code], now[code])
			}
		}
	}
	for _, code := range slices.Sorted(maps.Keys(byCode)) {
		rows = append(rows, byCode[code])
	}
	return rows
}

// sumOf spells a column's sum in each currency.
func (d *Describer) sumOf(col column, named []record.Change, when side) map[string]string {
	if col.given != nil { // which is in the currency of the record as it was
		when = before
	}
	sums := map[string]*big.Int{}
	for _, c := range named {
		v := col.given
		if v == nil {
			v = when(c)[col.field.Name]
		}
		if amount, isSet := v.(int64); isSet {
			code, _ := d.currency(col.field, when(c), when)
			if sums[code] == nil {
				sums[code] = new(big.Int)
			}
			sums[code].Add(sums[code], big.NewInt(amount))
		}
	}
	spelt := map[string]string{}
	for code, sum := range sums {
		if spelt[code] = "too large to add up"; sum.IsInt64() {
			spelt[code] = withCode(col.field, sum.Int64(), code)
		}
	}
	return spelt
}
