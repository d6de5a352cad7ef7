// Package record reads and writes the records of declared models, on either
// store. It enforces what a manifest says of the data: kinds, defaults, rules,
// freezing and references. Who may see or do what is its caller's concern.
package record

import (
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
