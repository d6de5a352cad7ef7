package record

import (
	"context"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// applyInput applies an input. A new record's empty fields get their defaults.
func (d *draft) applyInput(ctx context.Context, values model.Record) {
	for _, f := range d.Model.Fields {
		v, given := values[f.Name]
		switch {
		case !given:
		case !fits(f, v):
			d.reportField(f, "%s", invalidValue(f))
		case f == d.Model.Parent && d.After[f.Name] != nil && v != d.After[f.Name]:
			d.reportField(f, "can't change: delete the line, and add one to the other %s", f.To.Noun())
		default:
			d.After[f.Name] = v
		}
	}
	for _, f := range d.Model.Fields {
		if d.After[f.Name] != nil || !d.fillsLater(f) {
			d.checkPresent(ctx, f)
		}
	}
	if d.Before != nil {
		d.followRefs(ctx, values)
		return
	}
	for _, f := range d.Model.Fields {
		switch {
		case d.After[f.Name] != nil:
		case f.Default != nil:
			d.After[f.Name] = d.eval(ctx, f, f.Default)
			d.checkPresent(ctx, f)
		case isState(f):
			d.After[f.Name] = f.Options[0]
		}
	}
}

func isState(f *model.Field) bool {
	return slices.ContainsFunc(f.Model.Actions, func(a *model.Action) bool { return a.Field == f })
}

func (d *draft) fillsLater(f *model.Field) bool {
	return f.ReadOnly || d.Before == nil && (f.Default != nil ||
		slices.ContainsFunc(d.Model.OnCreate.Set, func(a model.Assignment) bool { return a.Field == f }))
}

func (d *draft) checkPresent(ctx context.Context, f *model.Field) {
	d.checkValue(ctx, f, d.After[f.Name], d.Before[f.Name])
}

// checkValue wants a value in a required field, and a record behind a new ref.
func (d *draft) checkValue(ctx context.Context, f *model.Field, v, was any) {
	if v == nil && (f.Required || f == d.Model.Parent) && f.Kind != model.Sequence {
		d.reportField(f, "is required: give it a value")
	}
	if id, ok := v.(string); ok && f.Kind == model.Ref && v != was && d.fault == nil {
		if found, err := d.w.find(ctx, f.To, id); d.ok(err) && found == nil {
			d.reportOnce(f, notFound(f.To))
		}
	}
}

// complete works out the rest of the record, and checks all of it.
func (d *draft) complete(ctx context.Context) {
	d.compute(ctx)
	if rules := d.Model.OnCreate; d.Before == nil {
		d.assert(ctx, rules.Asserts)
		maps.Copy(d.After, d.evalAll(ctx, rules.Set))
		changed := len(rules.Set) > 0
		for _, f := range d.Model.Fields {
			if f.NumberedAtCreate() {
				d.number(ctx, f)
				changed = true
			}
		}
		if changed {
			d.compute(ctx)
		}
	}
	for _, f := range d.Model.Fields {
		d.checkPresent(ctx, f)
		d.checkIndexes(ctx, f)
	}
	d.assert(ctx, d.Model.Asserts)
}

func (d *draft) compute(ctx context.Context) {
	for _, f := range d.Model.Fields {
		if f.Computed != nil {
			d.After[f.Name] = d.eval(ctx, f, f.Computed)
		}
	}
}

// number leaves a record the number that it has.
func (d *draft) number(ctx context.Context, f *model.Field) {
	if d.After[f.Name] == nil && d.fault == nil {
		number, err := d.w.nextNumber(ctx, f, d.year(ctx, f))
		d.After[f.Name] = number
		d.ok(err)
	}
}

func (d *draft) checkIndexes(ctx context.Context, f *model.Field) {
	v := d.After[f.Name]
	if v == nil || v == d.Before[f.Name] || d.fault != nil {
		return
	}
	if text, ok := v.(string); ok && ((f.Unique || f.Index) && len(text) > model.MaxIndexedBytes || f.Lookup && len(model.Fold(text)) > model.MaxIndexedBytes) {
		d.reportField(f, "is too long for an indexed field: shorten it to %d bytes", model.MaxIndexedBytes)
	}
	if !f.Unique || f.Kind == model.Sequence {
		return
	}
	u := fieldValue{f, v}
	taken, claimed := d.claims[u]
	if !claimed {
		var err error
		taken, err = d.w.isTaken(ctx, u)
		d.ok(err)
	}
	if taken {
		d.reportField(f, "must be unique, and another %s has this value: choose another, or update that record", d.Model.Noun())
	}
	d.claim(u, true)
	d.claim(fieldValue{f, d.Before[f.Name]}, false)
}

func (r *validation) claim(u fieldValue, taken bool) {
	if u.value == nil {
		return
	}
	if r.claims == nil {
		r.claims = map[fieldValue]bool{}
	}
	r.claims[u] = taken
}
