package record

import (
	"context"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// maxLines bounds the work of one write, which reads all of a record's lines.
const maxLines = 1000

// applyLines makes the record's lines those of an Input, and works each out
// again, as it may read the record.
func (d *draft) applyLines(ctx context.Context, inputs []model.Record) {
	m := d.Model.Lines
	if m == nil || len(inputs) > maxLines {
		if len(inputs) > 0 {
			d.report(tool.Problem{Field: "lines", Label: "the lines", Message: tooManyLines(d.Model)})
		}
		return
	}
	id := idOf(d.After)
	d.w.records[recordKey{d.Model, id}] = d.After
	stored, old := d.lines, d.dropLinesNotIn(ctx, inputs)
	staying := slices.DeleteFunc(slices.Clone(stored), func(line model.Record) bool { return old[idOf(line)] == nil })
	d.lines = make([]model.Record, 0, len(inputs))
	for i, in := range inputs {
		before := old[idOf(in)]
		delete(old, idOf(in))
		if before == nil && in[model.ID] != nil {
			d.report(inLine(i+1, tool.Problem{
				Field: model.ID, Message: "must name a line of this " + d.Model.Name + ", once: leave it out to add a line",
				Plain: "it is not a line of this " + d.Model.Noun() + ", or is there twice: remove it",
			}))
			d.bad = append(d.bad, m.Fields...)
			continue
		}
		line := d.w.draft(ctx, m, Row{Values: before}, d.validation)
		line.place, line.After[m.Parent.Name], line.bad = i+1, id, slices.Clone(d.bad)
		line.bad = slices.DeleteFunc(line.bad, func(f *model.Field) bool { return f.Model == m })
		line.applyInput(ctx, in)
		if before != nil && line.Differs() {
			d.ok(d.w.checkNotFrozen(ctx, m, Row{Values: before}))
		}
		line.complete(ctx)
		for _, f := range line.bad {
			if !slices.Contains(d.bad, f) {
				d.bad = append(d.bad, f)
			}
		}
		if before != nil && !line.Differs() {
			d.lines = append(d.lines, before)
			continue
		}
		d.lines, d.edits = append(d.lines, line.After), append(d.edits, line)
	}
	d.rearranged = !sameLines(staying, d.lines[:len(staying)])
}

func sameRecord(a, b model.Record) bool { return idOf(a) == idOf(b) }

func sameLines(a, b []model.Record) bool { return slices.EqualFunc(a, b, sameRecord) }

// storePositions records an order of lines that is not the order of their ids.
func (w *Writer) storePositions(ctx context.Context, m *model.Model, lines []model.Record) error {
	for position, line := range lines {
		if err := w.send(ctx, `UPDATE `+m.Table()+` SET `+model.PositionColumn+` = $1 WHERE id = $2`, position, idOf(line)); err != nil {
			return err
		}
	}
	return nil
}

// keepLines is an input that leaves lines as they are.
func keepLines(lines []model.Record) []model.Record {
	inputs := make([]model.Record, len(lines))
	for i, line := range lines {
		inputs[i] = model.Record{model.ID: line[model.ID]}
	}
	return inputs
}

// dropLinesNotIn returns the lines that stay, by id.
func (d *draft) dropLinesNotIn(ctx context.Context, inputs []model.Record) map[string]model.Record {
	if len(d.lines) == 0 {
		return nil
	}
	m := d.Model.Lines
	named := map[string]bool{}
	for _, in := range inputs {
		named[idOf(in)] = true
	}
	kept := map[string]model.Record{}
	var dropped []model.Record
	for _, line := range d.lines {
		if named[idOf(line)] {
			kept[idOf(line)] = line
			continue
		}
		dropped = append(dropped, line)
		d.ok(d.w.checkNotFrozen(ctx, m, Row{Values: line}))
		d.edits = append(d.edits, &draft{Change: Change{Model: m, Before: line}})
		for _, f := range m.Fields {
			if f.Unique {
				d.claim(fieldValue{f, line[f.Name]}, false)
			}
		}
	}
	d.checkUnreferenced(ctx, m, dropped)
	return kept
}

// refreshParent follows a write of a line through its own model. The parent must
// have been loaded before the line was stored.
func (w *Writer) refreshParent(ctx context.Context, c Change) error {
	m := c.Model
	if m.Parent == nil {
		return nil
	}
	line := c.Latest()
	parent, err := w.load(ctx, m.Parent.To, c.OwnerID())
	if err != nil {
		return err
	}
	stored := slices.Clone(parent.Lines)
	isLine := func(other model.Record) bool { return sameRecord(other, line) }
	switch at := slices.IndexFunc(parent.Lines, isLine); {
	case c.After == nil:
		parent.Lines = slices.DeleteFunc(parent.Lines, isLine)
	case at < 0:
		parent.Lines = append(parent.Lines, line)
	default:
		parent.Lines[at] = line
	}
	if len(parent.Lines) > maxLines {
		return refusal(blame(m.Parent, tool.Problem{Message: tooManyLines(m.Parent.To)}))
	}
	if key := (recordKey{m.Parent.To, c.OwnerID()}); key == w.refreshLater {
		w.lines[key] = parent.Lines
		return nil
	}
	return w.refresh(ctx, m.Parent.To, parent, stored)
}

// refresh works a record out again from its lines, which were linesBefore.
func (w *Writer) refresh(ctx context.Context, m *model.Model, row Row, linesBefore []model.Record) error {
	d := w.draft(ctx, m, row, &validation{})
	d.LinesBefore = linesBefore
	d.complete(ctx)
	return inOther(m, w.commit(ctx, d))
}

// refreshOnce refreshes a record after all that write does to its lines. Doing so
// after each would take time in the square of their number.
func (w *Writer) refreshOnce(ctx context.Context, record recordKey, write func() error) error {
	before, err := w.load(ctx, record.model, record.id)
	if err != nil {
		return err
	}
	outer := w.refreshLater
	w.refreshLater = record
	err = write()
	if w.refreshLater = outer; err != nil {
		return err
	}
	after, err := w.load(ctx, record.model, record.id)
	if err != nil {
		return err
	}
	return w.refresh(ctx, record.model, after, before.Lines)
}

func tooManyLines(m *model.Model) string {
	if m.Lines == nil {
		return "can't be given, as a " + m.Noun() + " has none: leave them out"
	}
	return fmt.Sprintf("would be past the limit of %d lines for one %s: split it", maxLines, m.Noun())
}
