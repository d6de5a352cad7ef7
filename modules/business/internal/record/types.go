// Package record reads and writes the records of declared models, on either
// store. It enforces what a manifest says of the data: kinds, defaults, rules,
// freezing and references. Who may see or do what is its caller's concern.
package record

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// A Row is a record, with its lines where they were asked for.
type Row struct {
	Values model.Record
	Lines  []model.Record
}

// An Input has parsed values for fields that are not ReadOnly. In an update, a
// nil value clears its field.
type Input struct {
	Values model.Record

	// Lines, if not nil, are all of the record's lines. In an update, a line with
	// an id is changed, one without is added, and the others are deleted.
	// They are kept in this order.
	Lines []model.Record
}

// A Change is one record that a Writer wrote. Before is nil for a create, and
// After for a delete.
type Change struct {
	Model         *model.Model
	Before, After model.Record

	// LinesBefore and LinesAfter are all of the record's lines, in their order.
	LinesBefore, LinesAfter []model.Record

	// Erased says that an action erased the record's personal data.
	Erased bool

	// Stage is that of the import which made a deleted record, or 0.
	Stage int64

	// WasFrozen and IsFrozen are set only by Writer.Outcome.
	WasFrozen, IsFrozen bool
}

// ID is the record's.
func (c Change) ID() string { return idOf(c.Latest()) }

// Latest is After, or Before if the record was deleted.
func (c Change) Latest() model.Record {
	if c.After == nil {
		return c.Before
	}
	return c.After
}

// OwnerID is the id of the record that a line belongs to, or else ID.
func (c Change) OwnerID() string {
	if c.Model.Parent == nil {
		return c.ID()
	}
	id, _ := c.Latest()[c.Model.Parent.Name].(string)
	return id
}

// Differs reports whether a declared field changes.
func (c Change) Differs() bool {
	return slices.ContainsFunc(c.Model.Fields, func(f *model.Field) bool { return c.After[f.Name] != c.Before[f.Name] })
}

// Reordered reports whether the lines that stay are in another order.
func (c Change) Reordered() bool {
	among := func(lines, others []model.Record) []model.Record {
		ids := map[string]bool{}
		for _, other := range others {
			ids[idOf(other)] = true
		}
		return slices.DeleteFunc(slices.Clone(lines), func(line model.Record) bool { return !ids[idOf(line)] })
	}
	return !sameLines(among(c.LinesBefore, c.LinesAfter), among(c.LinesAfter, c.LinesBefore))
}

// Verb says whether the record was created, updated or deleted.
func (c Change) Verb() tool.Verb {
	switch {
	case c.Before == nil:
		return tool.Creates
	case c.After == nil:
		return tool.Deletes
	default:
		return tool.Updates
	}
}
