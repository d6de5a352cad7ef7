package document

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// A value is spelt as people read it. It has a currency if it is money.
type value struct{ text, currency string }

func (v value) withCurrency() string { return strings.TrimSpace(v.text + " " + v.currency) }

// pathOf goes on from a ref to the name of its record.
func pathOf(item model.Item) []*model.Field {
	if n := len(item.Path); n > 0 && item.Path[n-1].Kind == model.Ref {
		return append(slices.Clone(item.Path), item.Path[n-1].To.Display)
	}
	return item.Path
}

// value follows an item's path from a record. An empty ref on the way gives an empty value.
func (f *filler) value(item model.Item, r model.Record) value {
	path := pathOf(item)
	if len(path) == 0 {
		return value{text: item.Text}
	}
	var err error
	if item.Single != nil {
		r, err = f.env.Single(item.Single)
		f.fail(err)
	}
	for _, ref := range path[:len(path)-1] {
		id, _ := r[ref.Name].(string)
		if id == "" || f.err != nil {
			return value{}
		}
		r, err = f.env.Ref(ref, id)
		f.fail(err)
	}
	field := path[len(path)-1]
	if item.HideZero && isZero(r[field.Name]) {
		return value{}
	}
	return f.spell(field, r[field.Name], r)
}

func isZero(v any) bool {
	d, isDecimal := v.(decimal.Value)
	return v == int64(0) || isDecimal && d.Rat().Sign() == 0
}

// spell takes the currency of an amount from its record.
func (f *filler) spell(field *model.Field, v any, r model.Record) (spelt value) {
	if v == nil {
		return value{}
	}
	if field.Kind == model.Money {
		env := f.env
		env.Record = r
		var err error
		spelt.currency, err = env.Currency(field)
		f.fail(err)
	}
	if spelt.text = strings.TrimSpace(field.Show(v, spelt.currency)); field.Kind == model.Select {
		spelt.text = model.Words(spelt.text)
	}
	return spelt
}
