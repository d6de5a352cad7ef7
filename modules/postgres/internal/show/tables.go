// Package show words captured changes for a person: as counts and rows, as a sample, and
// in the sentence that names a row. It shows masked values only, where there are masks.
package show

import (
	"cmp"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
)

// A View is a change as a person sees it.
type View struct {
	*capture.Change
	// Names are those of the columns that may be seen, and positions their places in a record.
	Names     []string
	positions []int
}

// Of leaves out the hidden columns.
func Of(c *capture.Change) View {
	v := View{Change: c}
	for i, column := range c.Columns {
		if !slices.Contains(c.Hidden, column.Name) {
			v.Names, v.positions = append(v.Names, column.Name), append(v.positions, i)
		}
	}
	return v
}

// hasRows is false if they are missing, or no column of them may be seen.
func (v View) hasRows() bool { return len(v.Names) > 0 }

// key is empty unless all of it may be seen.
func (v View) key() []string {
	if slices.ContainsFunc(v.Key, func(column string) bool { return slices.Contains(v.Hidden, column) }) {
		return nil
	}
	return v.Key
}

// Values has those of Names.
func (v View) Values(record, shown capture.Record) capture.Values {
	if record == "" {
		return nil
	}
	return v.Visible(cmp.Or(shown, record).Values())
}

// Visible takes the values of all columns, and gives those of Names.
func (v View) Visible(all capture.Values) capture.Values {
	values := all.At(v.positions)
	for i, position := range v.positions {
		if value := values[i]; value != nil && v.Columns[position].Type == "boolean" {
			values[i] = new(cmp.Or(map[string]string{"t": "true", "f": "false"}[*value], *value))
		}
	}
	return values
}

// Row tells a changed column by its real values.
func (v View) Row(row capture.Row) tool.RowChange {
	shown := tool.RowChange{Before: v.Values(row.Before, row.Shown.Before), After: v.Values(row.After, row.Shown.After)}
	if row.Verb() != tool.Updates {
		return shown
	}
	before, after := capture.Values(shown.Before), capture.Values(shown.After)
	if v.Masked {
		before, after = row.Before.Values().At(v.positions), row.After.Values().At(v.positions)
	}
	for i := range before {
		if !capture.Same(before[i], after[i]) {
			shown.Changed = append(shown.Changed, i)
		}
	}
	return shown
}

// Table has rows only if they may be seen.
func (v View) Table() tool.TableChange {
	n := v.Net()
	t := tool.TableChange{Table: v.Change.Table.String(), Cause: v.Cause, Inserted: n.Inserted, Updated: n.Updated, Deleted: n.Deleted}
	switch {
	case v.Missing != "":
		t.Note = "These rows are only counted, as " + v.Missing + "."
		return t
	case !v.hasRows():
		t.Note = "These rows are checked, but not shown, as the policy denies the table."
		return t
	case len(v.Hidden) > 0:
		t.Note = "The columns that the policy keeps from agents are checked, but not shown."
	}
	t.Columns, t.Key = v.Names, v.key()
	t.Rows = func(yield func(tool.RowChange) bool) {
		for _, row := range v.Rows {
			if !yield(v.Row(row)) {
				return
			}
		}
	}
	return t
}
