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
	changes := map[string]record.Change{}
	for _, change := range d.changes {
		changes[change.ID()] = change
	}
	named := make([]record.Change, len(c.IDs))
	for i, id := range c.IDs {
		if named[i] = changes[id]; named[i].Model == nil {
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
		for _, f := range overviewFields(d.own, named) {
			add(f.Label(), func(c record.Change) string { return d.transition(c, f) })
		}
	}
	if c.Action != nil && c.Action.Inputs != nil {
		for _, f := range c.Action.Inputs.Fields {
			switch v := c.Inputs[f.Name]; {
			case v == nil:
			case rights.Restricted(f):
				e.Warning = strings.TrimSpace(e.Warning + " " + f.Label() + " is also given, but can't be shown here.")
			case len(named) == 1:
				add(f.Label()+" (given)", func(record.Change) string { return d.Show(f, v) })
			default:
				add(f.Label()+" (given)", func(record.Change) string { return model.Truncate(d.Show(f, v), model.ShownValue) })
			}
		}
	}
	if len(t.Columns) > 0 {
		e.Sample = t
	}
}

// overviewFields has those that change, and the key fields that say something.
func overviewFields(m *model.Model, changes []record.Change) []*model.Field {
	keys := keyFields(m)
	return slices.DeleteFunc(unrestricted(m), func(f *model.Field) bool {
		return !slices.ContainsFunc(changes, func(c record.Change) bool {
			v := c.Before[f.Name]
			if c.After != nil && c.After[f.Name] != v {
				return true
			}
			inFirstColumn := f == m.Display && f.Kind != model.Ref
			return slices.Contains(keys, f) && !inFirstColumn && v != nil && (f.Kind != model.Money || v != int64(0))
		})
	})
}

// transition is a value in short, with the one before it if it changes.
func (d *Describer) transition(c record.Change, f *model.Field) string {
	show := func(r model.Record) string { return model.Truncate(d.Show(f, r[f.Name]), model.ShownName) }
	switch {
	case c.After == nil, c.Before[f.Name] == c.After[f.Name]:
		return show(c.Before)
	case d.takesNumber(c, f):
		return nextNumber
	default:
		return strings.TrimSpace(show(c.Before) + " → " + cmp.Or(show(c.After), "(empty)"))
	}
}
