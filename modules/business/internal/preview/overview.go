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

// A column is one of an overview.
type column struct {
	label string
	rank  rank
	field *model.Field
	cell  func(record.Change) string

	// given is the value of an input, and nil for a field of the records.
	given any
}

// A rank puts what matters most on the left, where it needs no scrolling.
type rank int

const (
	identifies rank = iota
	mainAmount
	ruledDate
	givenInput
	changedField
	otherField
)

// addOverview gives the effect a Sample with a row for each record that the command names:
// what the record is known by, the inputs, and what changes. One record needs only the inputs.
func (d *Describer) addOverview(e *tool.Effect, c Command) {
	named := make([]record.Change, len(c.IDs))
	for i, id := range c.IDs {
		if named[i] = d.byID[id]; named[i].Model == nil {
			r := d.Record(d.own, id)
			named[i] = record.Change{Model: d.own, Before: r, After: r}
		}
	}
	var columns []column
	if len(named) > 1 {
		columns = d.recordColumns(named, c.Action)
	}
	for _, f := range c.inputFields() {
		switch {
		case c.Inputs[f.Name] == nil:
		case rights.Restricted(f):
			e.Warning = strings.TrimSpace(e.Warning + " " + f.Label() + " is also given, but can't be shown here.")
		default:
			columns = append(columns, column{label: f.Label() + " (given)", rank: givenInput, field: f, given: c.Inputs[f.Name], cell: func(change record.Change) string {
				text := d.spellInFull(f, c.Inputs[f.Name], change.Before, before)
				if len(named) > 1 {
					return model.Truncate(text, model.ShownValue)
				}
				return text
			}})
		}
	}
	if len(columns) == 0 {
		return
	}
	slices.SortStableFunc(columns, func(a, b column) int { return cmp.Compare(a.rank, b.rank) })
	e.Sample = &tool.Table{Rows: make([][]string, len(named))}
	for _, col := range columns {
		e.Sample.Columns = append(e.Sample.Columns, col.label)
		for i, change := range named {
			e.Sample.Rows[i] = append(e.Sample.Rows[i], col.cell(change))
		}
	}
	// What an update or a delete is about, such as prices, seldom has a sum that means anything.
	if len(named) > 1 && c.Action != nil {
		e.SampleSums = d.sums(columns, named)
	}
}

func (c Command) inputFields() []*model.Field {
	if c.Action == nil {
		return nil
	}
	return c.Action.InputFields()
}

// recordColumns has the name, the fields that change, but for blocks, the dates that the
// action goes by, and the key fields that say something more. a may be nil.
func (d *Describer) recordColumns(named []record.Change, a *model.Action) []column {
	m := d.own
	columns := []column{{label: m.Label(), rank: identifies, cell: func(c record.Change) string { return cmp.Or(d.name(m, c.Before), shortID(c.ID())) }}}
	fields, keys := unrestricted(m), d.keyFields()
	total := totalOf(fields)
	for _, f := range fields {
		changes := slices.ContainsFunc(named, func(c record.Change) bool { return c.After != nil && d.differs(c, f) && block(c, f) == nil })
		isKey := slices.Contains(keys, f) && slices.ContainsFunc(named, func(c record.Change) bool {
			return c.Before[f.Name] != nil && (f.Kind != model.Money || c.Before[f.Name] != int64(0) && c.Before[f.Name] != c.Before[total.Name])
		})
		isRuledDate := (f.Kind == model.Date || f.Kind == model.Datetime) && a != nil && slices.Contains(fieldsUsed(a.Rules), f) &&
			(changes || slices.ContainsFunc(named, func(c record.Change) bool { return c.Before[f.Name] != nil }))
		isName := f == m.Display && f.Kind != model.Ref
		isCurrency := total != nil && slices.Equal(total.Currency, []*model.Field{f})

		col := column{label: f.Label(), rank: otherField, field: f, cell: func(c record.Change) string { return d.transition(c, f) }}
		switch {
		case !changes && d.outsider, !changes && f != total && !isRuledDate && (!isKey || isName || isCurrency):
			continue
		case isKey && f.Kind == model.Ref:
			col.rank = identifies
		case f == total:
			col.rank = mainAmount
		case isRuledDate:
			col.rank = ruledDate
		case changes && f.Kind != model.Sequence:
			col.rank = changedField
		}
		columns = append(columns, col)
	}
	return columns
}

// fieldsUsed are those that the rules read or set.
func fieldsUsed(rules model.Rules) (fields []*model.Field) {
	for _, rule := range rules.Asserts {
		fields = append(fields, rule.That.Reads()...)
	}
	assignments := rules.Set
	for _, e := range rules.Effects {
		if assignments = slices.Concat(assignments, e.Values, e.Lines, e.With); e.When != nil {
			fields = append(fields, e.When.Reads()...)
		}
	}
	for _, set := range assignments {
		fields = append(append(fields, set.Field), set.Value.Reads()...)
	}
	return fields
}

// totalOf is the first amount that is worked out from others of its record, or else the
// first amount. It is nil without any.
func totalOf(fields []*model.Field) *model.Field {
	amounts := slices.DeleteFunc(slices.Clone(fields), func(f *model.Field) bool { return f.Kind != model.Money })
	if len(amounts) == 0 {
		return nil
	}
	return amounts[max(0, slices.IndexFunc(amounts, func(f *model.Field) bool {
		return f.Computed != nil && slices.ContainsFunc(f.Computed.Reads(), func(read *model.Field) bool { return slices.Contains(amounts, read) })
	}))]
}

// transition is a value in short, with the one before it if it changes.
func (d *Describer) transition(c record.Change, f *model.Field) string {
	was := model.Truncate(d.spellInFull(f, c.Before[f.Name], c.Before, before), model.ShownName)
	switch {
	case c.After == nil, !d.differs(c, f):
		return was
	case d.takesNumber(c, f):
		return nextNumber
	default:
		return becomes(was, model.Truncate(d.spellInFull(f, c.After[f.Name], c.After, after), model.ShownName))
	}
}

func becomes(was, now string) string {
	return strings.TrimSpace(was + " → " + cmp.Or(now, "(empty)"))
}
