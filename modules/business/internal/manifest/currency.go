package manifest

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

const (
	currencyField = "currency"

	maxCurrencyRefs = 2
)

// holdsCurrency leaves out what some people may not read, as a page shows an amount with its currency.
func holdsCurrency(f *model.Field) bool {
	return f != nil && (f.Kind == model.Text || f.Kind == model.Select) && f.Class != model.Secret && f.Group == ""
}

// readCurrency reads the path that a money field names, starting at m.
func (ml *moduleLoader) readCurrency(t *table, f *model.Field, m *model.Model) {
	if !t.has(currencyField) {
		return
	}
	names := strings.Split(t.text(currencyField), ".")
	for i, name := range names {
		step, last := ml.field(t, currencyField, m, name), i == len(names)-1
		if step == nil {
			return
		}
		if last && !holdsCurrency(step) || !last && (step.Kind != model.Ref || isProtected(step) || i == maxCurrencyRefs) {
			t.fail(currencyField, "`currency` must name a text or select field that is not secret or restricted, behind at most %d refs that everyone reads in clear", maxCurrencyRefs)
			return
		}
		f.Currency, m = append(f.Currency, step), step.To
	}
}

// findCurrencies gives a path to each money field that names none. It goes by the
// names of fields, as a store keeps its manifests as they were installed.
func findCurrencies(set *model.Set) {
	for _, m := range set.Models() {
		fields := m.Fields
		for _, a := range m.Actions {
			fields = slices.Concat(fields, a.InputFields())
		}
		for _, f := range fields {
			if f.Kind == model.Money && f.Currency == nil {
				f.Currency = currencyOf(m)
			}
		}
	}
}

// currencyOf is the model's own currency, or else that of the record that it belongs to.
func currencyOf(m *model.Model) []*model.Field {
	if f := m.Field(currencyField); holdsCurrency(f) {
		return []*model.Field{f}
	}
	if m.Parent != nil {
		if path := currencyOf(m.Parent.To); path != nil {
			return slices.Insert(path, 0, m.Parent)
		}
		return nil
	}
	refs := slices.DeleteFunc(slices.Clone(m.Fields), func(f *model.Field) bool {
		return f.Kind != model.Ref || !f.Required || isProtected(f) || !holdsCurrency(f.To.Field(currencyField))
	})
	if len(refs) != 1 {
		return nil
	}
	return []*model.Field{refs[0], refs[0].To.Field(currencyField)}
}
