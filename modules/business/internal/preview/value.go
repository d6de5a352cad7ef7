package preview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
)

// maxCode cuts a currency, which a module may leave to be any text.
const maxCode = 12

// A side picks a record as it is before or after the write.
type side func(record.Change) model.Record

func before(c record.Change) model.Record { return c.Before }
func after(c record.Change) model.Record  { return c.After }

// Before spells a field of a record as it was, the way people write it: a ref by its
// record's name, and money with its currency, unless that is the company's.
func (d *Describer) Before(f *model.Field, r model.Record) string {
	return d.spell(f, r[f.Name], r, before)
}

// After is Before for a record as the write leaves it.
func (d *Describer) After(f *model.Field, r model.Record) string {
	return d.spell(f, r[f.Name], r, after)
}

// spell takes the currency of v from r, and from the records that it refers to on that side.
func (d *Describer) spell(f *model.Field, v any, r model.Record, when side) string {
	if id, isSet := v.(string); isSet && f.Kind == model.Ref {
		return d.refName(f, id)
	}
	if f.Kind != model.Money || v == nil {
		return f.Show(v, "")
	}
	code, _ := d.currency(f, r, when)
	locale, err := f.Model.Set.Locale(d.single)
	if d.err = cmp.Or(d.err, err); code == locale.Currency && !d.changesCompany(f.Model.Set) {
		return f.Show(v, code)
	}
	return withCode(f, v, code)
}

// spellInFull is spell with the code of the company's currency too.
func (d *Describer) spellInFull(f *model.Field, v any, r model.Record, when side) string {
	if f.Kind != model.Money || v == nil {
		return d.spell(f, v, r, when)
	}
	code, _ := d.currency(f, r, when)
	return withCode(f, v, code)
}

func withCode(f *model.Field, amount any, code string) string {
	return f.Show(amount, code) + " " + model.Truncate(code, maxCode)
}

// changesCompany reports whether the write may change the company's currency.
func (d *Describer) changesCompany(set *model.Set) bool {
	setting := set.Settings[model.CurrencySetting]
	return setting != nil && d.own == setting.Model
}

// currency also reports whether a record that the write doesn't change has a say in it.
func (d *Describer) currency(f *model.Field, r model.Record, when side) (code string, outside bool) {
	written := func(stored model.Record) model.Record {
		c, changed := d.byID[stored[model.ID]]
		if outside = outside || !changed; changed && when(c) != nil {
			return when(c)
		}
		return stored
	}
	code, err := model.Env{
		Record: r,
		Ref:    func(ref *model.Field, id string) (model.Record, error) { return written(d.Record(ref.To, id)), nil },
		Single: func(m *model.Model) (model.Record, error) {
			stored, err := d.single(m)
			return written(stored), err
		},
	}.Currency(f)
	d.err = cmp.Or(d.err, err)
	return code, outside
}

// differs is also true for an amount that stays the same in another currency.
func (d *Describer) differs(c record.Change, f *model.Field) bool {
	if c.Before[f.Name] != c.After[f.Name] {
		return true
	}
	return f.Kind == model.Money && d.Before(f, c.Before) != d.After(f, c.After)
}

// minBlock is how many fields it takes to make a block.
const minBlock = 3

// block gives the fields that are shown on one line with f, such as the parts of a copied
// address, or nil. They are texts that rules keep, whose names begin with the same word,
// and that the change fills for the first time.
func block(c record.Change, f *model.Field) []*model.Field {
	word, _, hasMore := strings.Cut(f.Name, "_")
	if !hasMore || !f.ReadOnly || c.After == nil {
		return nil
	}
	parts := slices.DeleteFunc(unrestricted(c.Model), func(part *model.Field) bool {
		return !part.ReadOnly || part.Kind != model.Text && part.Kind != model.Longtext || !strings.HasPrefix(part.Name, word+"_")
	})
	if len(parts) < minBlock || !slices.Contains(parts, f) || slices.ContainsFunc(parts, func(part *model.Field) bool { return c.Before[part.Name] != nil }) {
		return nil
	}
	return parts
}

// spellBlock gives the name of a block, and its values in r.
func spellBlock(parts []*model.Field, r model.Record) (name, text string) {
	var values []string
	for _, part := range parts {
		if v, isSet := r[part.Name].(string); isSet {
			values = append(values, v)
		}
	}
	name, _, _ = strings.Cut(parts[0].Label(), " ")
	return name, strings.Join(values, ", ")
}
