package bulk

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
	"github.com/gatehouse/gatehouse/store"
)

// currencies works out the currency that a row's record will have.
type currencies struct {
	env model.Env

	// fault is the first failure of the store.
	fault error
}

func newCurrencies(ctx context.Context, r store.Reader, now time.Time) *currencies {
	env := record.ReadEnv(ctx, r, record.Row{}, now)
	c := &currencies{env: env}
	c.env.Ref = func(f *model.Field, id string) (model.Record, error) { return c.noting(env.Ref(f, id)) }
	c.env.Single = func(m *model.Model) (model.Record, error) { return c.noting(env.Single(m)) }
	return c
}

// noting keeps a fault apart from a missing record, which the write will refuse.
func (c *currencies) noting(found model.Record, err error) (model.Record, error) {
	if !record.IsMissing(err) {
		c.fault = cmp.Or(c.fault, err)
	}
	return found, err
}

// foresee gives values the field as the write will leave it. What can't be worked
// out stays empty, as the write then refuses the row.
func (c *currencies) foresee(f *model.Field, values model.Record, isNew bool) {
	rule := f.Computed
	if _, known := values[f.Name]; isNew && !known {
		rule = cmp.Or(rule, f.Default)
	}
	own := func(a model.Assignment) bool { return a.Field == f }
	if i := slices.IndexFunc(f.Model.OnCreate.Set, own); isNew && i >= 0 {
		rule = f.Model.OnCreate.Set[i].Value
	}
	if rule == nil {
		return
	}
	if _, known := values[f.Name]; !known {
		values[f.Name] = nil // so that a rule which reads its own field ends
	}
	for _, read := range rule.Reads() {
		if _, known := values[read.Name]; read.Model == f.Model && !known {
			c.foresee(read, values, isNew)
		}
	}
	c.env.Record = values
	if v, err := rule.Eval(c.env); err == nil {
		values[f.Name] = v
	}
}

// of gives that of one of the entry's money fields.
func (c *currencies) of(money *model.Field, e *Entry) sheet.Currency {
	values := model.Record{}
	maps.Copy(values, e.Target)
	maps.Copy(values, e.Input.Values)
	if len(money.Currency) > 0 {
		c.foresee(money.Currency[0], values, e.Target == nil)
	}
	// noting has the faults.
	if code, _ := money.CurrencyIn(values, c.env.Ref); code != "" {
		return sheet.Currency{Code: code, Chosen: true}
	}
	locale, _ := money.Model.Set.Locale(c.env.Single)
	return sheet.Currency{Code: locale.Currency, Chosen: locale.CurrencyChosen}
}

// readAmounts gives the entries the minor units of their amounts.
func (req *Request) readAmounts(c *currencies, entries []Entry) error {
	for i := range entries {
		e := &entries[i]
		for _, s := range e.signs {
			if stored, _ := e.Target[s.Field.Name].(string); stored != "" {
				e.Input.Values[s.Field.Name] = s.Code(stored)
			}
		}
		// One cell's currency is that of the row's other amounts too.
		for _, a := range e.amounts {
			if other := a.Other(c.of(a.Field(), e)); other != "" && req.takesCurrency(a.Field(), e) {
				e.Input.Values[a.Field().Currency[0].Name] = other
			}
		}
		for _, a := range e.amounts {
			if minor, problem := a.In(c.of(a.Field(), e)); problem != nil {
				e.problems = append(e.problems, *problem)
			} else {
				e.Input.Values[a.Field().Name] = minor
			}
		}
	}
	return c.fault
}

// takesCurrency reports whether the record has an empty currency field of its own, which
// can be filled without giving a stored amount another meaning.
func (req *Request) takesCurrency(money *model.Field, e *Entry) bool {
	f := money.Currency[0]
	keepsAmount := func(other *model.Field) bool {
		return slices.Equal(other.Currency, money.Currency) && e.Target[other.Name] != nil && other.Computed == nil && e.Input.Values[other.Name] == nil
	}
	return len(money.Currency) == 1 && e.Input.Values[f.Name] == nil && e.Target[f.Name] == nil &&
		slices.Contains(rights.Writable(req.Call.Caller, req.Model), f) && !slices.ContainsFunc(req.Model.Fields, keepsAmount)
}
