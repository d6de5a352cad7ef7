package preview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// addOverview gives the effect a Sample with a row for each record that the command names:
// what the record is known by, what changes, and the inputs. One record needs only the inputs.
func (d *Describer) addOverview(e *tool.Effect, c Command) {
	named := make([]record.Change, len(c.IDs))
	for i, id := range c.IDs {
		if named[i] = d.byID[id]; named[i].Model == nil {
			r := d.Record(d.own, id)
			named[i] = record.Change{Model: d.own, Before: r, After: r}
		}
	}
	t := &tool.Table{Rows: make([][]string, len(named))}
	add := func(column string, cell func(record.Change) string) {
		t.Columns = append(t.Columns, column)
		for i, change := range named {
			t.Rows[i] = append(t.Rows[i], cell(change))
		}
	}
	if len(named) > 1 {
		add(d.own.Label(), func(c record.Change) string { return cmp.Or(d.name(d.own, c.Before), shortID(c.ID())) })
		for _, f := range d.overviewFields(named) {
			add(f.Label(), func(c record.Change) string { return d.transition(c, f) })
		}
	}
	for _, f := range c.inputFields() {
		given := func(change record.Change) string { return d.spell(f, c.Inputs[f.Name], change.Before, before) }
		switch {
		case c.Inputs[f.Name] == nil:
		case rights.Restricted(f):
			e.Warning = strings.TrimSpace(e.Warning + " " + f.Label() + " is also given, but can't be shown here.")
		case len(named) == 1:
			add(f.Label()+" (given)", given)
		default:
			add(f.Label()+" (given)", func(c record.Change) string { return model.Truncate(given(c), model.ShownValue) })
		}
	}
	if len(t.Columns) > 0 {
		e.Sample = t
	}
}

func (c Command) inputFields() []*model.Field {
	if c.Action == nil {
		return nil
	}
	return c.Action.InputFields()
}

// overviewFields has those that change, but for blocks, and the key fields that say something.
func (d *Describer) overviewFields(changes []record.Change) []*model.Field {
	keys := slices.DeleteFunc(keyFields(d.own), func(f *model.Field) bool {
		inFirstColumn := f == d.own.Display && f.Kind != model.Ref
		return inFirstColumn || slices.ContainsFunc(unrestricted(d.own), func(amount *model.Field) bool { return slices.Equal(amount.Currency, []*model.Field{f}) })
	})
	return slices.DeleteFunc(unrestricted(d.own), func(f *model.Field) bool {
		return !slices.ContainsFunc(changes, func(c record.Change) bool {
			if c.After != nil && d.differs(c, f) {
				return block(c, f) == nil
			}
			v := c.Before[f.Name]
			return slices.Contains(keys, f) && v != nil && (f.Kind != model.Money || v != int64(0))
		})
	})
}

// transition is a value in short, with the one before it if it changes.
func (d *Describer) transition(c record.Change, f *model.Field) string {
	was := model.Truncate(d.Before(f, c.Before), model.ShownName)
	switch {
	case c.After == nil, !d.differs(c, f):
		return was
	case d.takesNumber(c, f):
		return nextNumber
	default:
		return strings.TrimSpace(was + " → " + cmp.Or(model.Truncate(d.After(f, c.After), model.ShownName), "(empty)"))
	}
}
