package model

import (
	"fmt"

	"github.com/gatehouse/gatehouse/modules/business/internal/decimal"
)

// A model's table has a column for each field, system fields included: BIGINT
// for Number and Money, BOOLEAN for Bool, and text that sorts by bytes for the rest.

// StageColumn holds the id of the import that wrote a record, or NULL.
const StageColumn = `"__stage"`

// Published is the condition that every read adds, to hide unfinished imports.
const Published = `(` + StageColumn + ` IS NULL OR ` + StageColumn + ` NOT IN (SELECT id FROM business_stages))`

// PositionColumn numbers a record's lines once they have been rearranged. It is
// NULL in a line that was only added at the end.
const PositionColumn = `"__place"`

// LineOrder sorts the lines of one record.
const LineOrder = ` ORDER BY ` + PositionColumn + ` NULLS LAST, id`

// MaxIndexedBytes stays under the 2,704 bytes of an entry in a Postgres index.
const MaxIndexedBytes = 2600

// Table is the quoted name of the model's table. A comment with the revision
// follows, as a Postgres connection keeps the types of a statement by its text,
// and an upgrade may change them.
func (m *Model) Table() string { return fmt.Sprintf(`"m_%s"/*%.12s*/`, m.Name, m.Revision) }

// Column is the quoted name of the field's column.
func (f *Field) Column() string { return `"` + f.Name + `"` }

// FromColumn gives the Record value of a cell of the field's column.
func (f *Field) FromColumn(cell any) any {
	if n, ok := cell.(int64); ok && f.Kind == Bool { // SQLite gives a computed boolean so
		return n != 0
	}
	if text, ok := cell.(string); ok && f.Kind == Decimal {
		return decimal.FromColumn(text)
	}
	return cell
}

// Folded reports whether the field has a FoldedColumn.
func (f *Field) Folded() bool { return f.Kind == Text || f.Kind == Longtext || f.Kind == Sequence }

// FoldedColumn holds Fold of the value, as the two stores disagree on the case
// of letters beyond ASCII. It is indexed for a Lookup field.
func (f *Field) FoldedColumn() string { return `"` + f.Name + `__folded"` }
