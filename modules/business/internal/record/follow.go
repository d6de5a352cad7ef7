package record

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// followRefs works out again each default that was read from a ref which now
// names another record, so that a line doesn't keep its old product's price. A
// given value stays, and so does everything when a ref is emptied.
func (d *draft) followRefs(ctx context.Context, given model.Record) {
	moved := func(ref *model.Field) bool {
		return d.After[ref.Name] != nil && d.After[ref.Name] != d.Before[ref.Name]
	}
	for _, f := range d.Model.Fields {
		at := slices.IndexFunc(f.Follows, moved)
		if _, set := given[f.Name]; set || at < 0 {
			continue
		}
		ref := f.Follows[at]
		if d.Before[ref.Name] == nil && d.wasChosen(ctx, f) {
			continue
		}
		if d.After[f.Name] = d.eval(ctx, f, f.Default); d.After[f.Name] == nil && f.Required {
			d.reportOnce(f, tool.Problem{
				Message: "is required, and the new `" + ref.Name + "` gives it no default: give it a value",
				Plain:   "can't be taken from the new " + ref.To.Noun() + ": check it, and save again",
			})
		}
		d.checkPresent(ctx, f)
	}
}

// wasChosen reports whether the stored value is other than its default.
func (d *draft) wasChosen(ctx context.Context, f *model.Field) bool {
	stored := d.w.evaluator(d.Model, Row{Values: d.Before})
	fallback := stored.eval(ctx, f, f.Default)
	d.ok(stored.fault)
	return d.Before[f.Name] != nil && d.Before[f.Name] != fallback
}
