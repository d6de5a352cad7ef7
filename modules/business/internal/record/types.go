// Package record reads and writes the records of declared models, on either
// store. It enforces what a manifest says of the data: kinds, defaults, rules,
// freezing and references. Who may see or do what is its caller's concern.
package record

import (
	"fmt"
	"strings"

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

// Refusal is the error for everything that the caller can fix.
type Refusal struct {
	// Problems repeat no value of a record, but for ids and the options of a
	// select that everyone may read.
	Problems []tool.Problem

	// Conflict says that the record is no longer at the expected version.
	Conflict bool
}

func (r *Refusal) Error() string {
	parts := make([]string, len(r.Problems))
	for i, p := range r.Problems {
		if parts[i] = p.Message; p.Field != "" {
			parts[i] = "`" + p.Field + "` " + p.Message
		}
	}
	return strings.Join(parts, "; ")
}

func refuse(field, format string, args ...any) *Refusal {
	return &Refusal{Problems: []tool.Problem{{Field: field, Message: fmt.Sprintf(format, args...)}}}
}

// refusal is nil without problems.
func refusal(problems []tool.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	return &Refusal{Problems: problems}
}

func noSuch(m *model.Model) string {
	return "matches no " + m.Name + ": find the id with `" + m.Name + "__search`"
}
