package document

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/pdf"
)

// table leaves out the columns that are empty on every line.
func (f *filler) table(items []model.Item) (t pdf.Table) {
	for _, item := range items {
		if !f.admit(item) {
			continue
		}
		values := make([]value, len(f.env.Lines))
		for i, line := range f.env.Lines {
			values[i] = f.value(item, line)
		}
		if path := pathOf(item); slices.ContainsFunc(values, func(v value) bool { return v.text != "" }) {
			t = append(t, column(item.Label, values, len(path) > 0 && path[len(path)-1].Numeric()))
		}
	}
	return t
}

// column names a currency in its heading if that is the only one, and else in each cell.
func column(heading string, values []value, figures bool) pdf.Column {
	currencies := map[string]bool{}
	for _, v := range values {
		if v.currency != "" {
			currencies[v.currency] = true
		}
	}
	c := pdf.Column{Heading: heading, Figures: figures}
	for _, v := range values {
		if len(currencies) == 1 && v.currency != "" {
			c.Heading, v.currency = heading+" ("+v.currency+")", ""
		}
		c.Cells = append(c.Cells, v.withCurrency())
	}
	return c
}

// taxes works the record's own net and tax out again for the lines of each rate, so
// the rows are rounded as the record is.
func (f *filler) taxes(tax *model.TaxByRate) pdf.Table {
	if tax == nil || len(f.env.Lines) == 0 {
		return nil
	}
	lines := map[any][]model.Record{}
	for _, line := range f.env.Lines {
		rate := line[tax.Rate.Name]
		if rate == nil || isZero(rate) {
			rate = int64(0)
		}
		lines[rate] = append(lines[rate], line)
	}
	rates := slices.SortedFunc(maps.Keys(lines), func(a, b any) int { return exact(a).Cmp(exact(b)) })
	var spelt []value
	for _, rate := range rates {
		spelt = append(spelt, f.spell(tax.Rate, rate, nil))
	}
	t := pdf.Table{column(tax.Rate.Label(), spelt, true)}
	for _, field := range []*model.Field{tax.Net, tax.Tax} {
		var shares []value
		rest := exact(f.env.Record[field.Name])
		for _, rate := range rates {
			env := f.env
			env.Lines = lines[rate]
			share := f.eval(field.Name, field.Computed, env)
			shares = append(shares, f.spell(field, share, env.Record))
			rest.Sub(rest, exact(share))
		}
		if rest.Sign() != 0 {
			f.fail(Fault(fmt.Sprintf("`%s` is not the sum of its parts for each rate; the module must round once for each rate, as sum_per_rate does", field.Name)))
		}
		t = append(t, column(field.Label(), shares, true))
	}
	return t
}

// exact gives a new number, and zero for an empty value.
func exact(v any) *big.Rat {
	if d, isDecimal := v.(decimal.Value); isDecimal {
		return d.Rat()
	}
	n, _ := v.(int64)
	return big.NewRat(n, 1)
}
