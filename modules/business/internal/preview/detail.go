package preview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// AddDetail gives the Changes of an effect their links and lines, and the effect its
// Tables and RecordIDs. w is the Writer of the changes.
func (d *Describer) AddDetail(e *tool.Effect, w *record.Writer) {
	erases := slices.ContainsFunc(d.changes, func(c record.Change) bool { return c.Erased })
	for i, c := range d.listed {
		if c.Before != nil {
			e.Changes[i].Link = "/records/" + c.Model.Name + "/" + c.ID()
		}
		if !erases && !d.isForeign(c) {
			e.Changes[i].Lines = d.lines(c)
		}
	}

	type kind struct {
		model   *model.Model
		foreign bool
	}
	var kinds []kind
	byKind, newNames := map[kind][]record.Change{}, map[any]string{}
	for _, c := range d.changes {
		if !c.Differs() && c.Verb() == tool.Updates { // it was only touched
			continue
		}
		k := kind{c.Model, d.isForeign(c)}
		if byKind[k] == nil {
			kinds = append(kinds, k)
		}
		if byKind[k] = append(byKind[k], c); d.created[c.ID()] {
			newNames[c.ID()] = fmt.Sprintf("new %s %d", c.Model.Noun(), len(byKind[k]))
		}
	}
	for _, k := range kinds {
		table := d.table(k.model, byKind[k], newNames, w)
		if erases {
			table.Rows, table.Note = nil, "The values that it erases are not copied here."
		}
		e.Tables = append(e.Tables, table)
	}
	e.RecordIDs = append(e.RecordIDs, d.shownRecords()...)
}

// shownRecords has the ids of those that exist, and were changed or named.
func (d *Describer) shownRecords() []string {
	ids := slices.Collect(maps.Keys(d.names))
	for _, c := range d.changes {
		if id := c.OwnerID(); !d.created[id] {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func unrestricted(m *model.Model) []*model.Field {
	return slices.DeleteFunc(slices.Clone(m.Fields), rights.Restricted)
}

// lines is nil for a record without any.
func (d *Describer) lines(c record.Change) *tool.Table {
	lines, show := c.LinesAfter, d.After
	if c.After == nil {
		lines, show = c.LinesBefore, d.Before
	}
	if len(lines) == 0 {
		return nil
	}
	t := &tool.Table{Columns: []string{}, Rows: make([][]string, len(lines))}
	for _, f := range unrestricted(c.Model.Lines) {
		if f == f.Model.Parent || f.Kind == model.Sequence && slices.ContainsFunc(lines, func(line model.Record) bool { return d.created[line[model.ID]] }) {
			continue
		}
		t.Columns = append(t.Columns, f.Label())
		for i, line := range lines {
			t.Rows[i] = append(t.Rows[i], model.Truncate(show(f, line), model.ShownValue))
		}
	}
	return t
}

const idColumn = "ID"

// table knows a new record by its name in newNames, as its id differs at each try.
func (d *Describer) table(m *model.Model, changes []record.Change, newNames map[any]string, w *record.Writer) tool.TableChange {
	t := tool.TableChange{Table: m.Name, Cause: tool.CauseWrite, Columns: []string{idColumn}, Key: []string{idColumn}}
	fields := slices.DeleteFunc(unrestricted(m), func(f *model.Field) bool {
		return d.isForeign(changes[0]) && !slices.ContainsFunc(changes, func(c record.Change) bool { return c.Before[f.Name] != c.After[f.Name] })
	})
	for _, f := range fields {
		t.Columns = append(t.Columns, f.Label())
		if slices.ContainsFunc(changes, func(c record.Change) bool { return d.takesNumber(c, f) || w.FromClock(f, c.After[f.Name]) != "" }) {
			t.NotCompared = append(t.NotCompared, f.Label())
		}
	}
	cells := func(r model.Record, when side) []*string {
		if r == nil {
			return nil
		}
		row := make([]*string, 1+len(fields))
		row[0] = new(cmp.Or(newNames[r[model.ID]], r[model.ID].(string)))
		for i, f := range fields {
			if v := r[f.Name]; v != nil && f.Kind == model.Ref && newNames[v] != "" {
				row[1+i] = new(newNames[v])
			} else if v != nil {
				row[1+i] = new(d.spell(f, v, r, when))
			}
		}
		return row
	}
	rows := make([]tool.RowChange, len(changes))
	for n, c := range changes {
		row := tool.RowChange{Before: cells(c.Before, before), After: cells(c.After, after)}
		for i, f := range fields {
			if d.takesNumber(c, f) {
				row.After[1+i] = new(nextNumber)
			}
			if c.Verb() == tool.Updates && d.differs(c, f) {
				row.Changed = append(row.Changed, 1+i)
			}
		}
		switch rows[n] = row; c.Verb() {
		case tool.Creates:
			t.Inserted++
		case tool.Updates:
			t.Updated++
		case tool.Deletes:
			t.Deleted++
		}
	}
	t.Rows = slices.Values(rows)
	return t
}
