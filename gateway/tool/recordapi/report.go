package recordapi

import (
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A Report accounts for every row: Total is Created + Updated + Skipped + Failed.
// Only its Sample and Updates hold any value of a row.
type Report struct {
	OK    bool `json:"ok"`
	Total int  `json:"total"`

	// In a dry run, these count the rows that a real one would create and update.
	Created int `json:"created"`
	Updated int `json:"updated"`

	// Skipped rows have no fault. They exist already, change nothing, or were left out because
	// others failed in the mode all_or_nothing.
	Skipped int `json:"skipped"`
	Failed  int `json:"failed"`

	Errors        []RowError `json:"errors"`
	ErrorsOmitted int        `json:"errors_omitted,omitempty"`

	// FailedRows has the SheetRow of the first failed rows of a CSV, even of
	// those whose errors are omitted.
	FailedRows []int `json:"failed_rows,omitempty"`

	// Warnings are for the first rows that have no fault, but may be unwanted.
	Warnings        []Warning `json:"warnings,omitempty"`
	WarningsOmitted int       `json:"warnings_omitted,omitempty"`

	// IDs are those of the first created records, in the order of their rows.
	// UpdatedIDs are those of the first updated ones.
	IDs        []string `json:"ids"`
	UpdatedIDs []string `json:"updated_ids,omitempty"`

	Replayed bool     `json:"replayed"`
	DryRun   bool     `json:"dry_run,omitempty"`
	Notes    []string `json:"notes,omitempty"`

	// Columns answers the tool's ignore_unknown.
	Columns []Binding `json:"columns,omitempty"`

	// Sample and Updates are for a person's dry run. They show the first new
	// records, and what the first updates change.
	Sample  *tool.Table `json:"sample,omitempty"`
	Updates *tool.Table `json:"updates,omitempty"`
}

// A RowError is one fault of a row.
type RowError struct {
	// Row counts the records from 1. Line is where a row starts in a CSV.
	Row  int `json:"row"`
	Line int `json:"line,omitempty"`

	// Field is empty for a fault of the whole row.
	Field   string `json:"field,omitempty"`
	Message string `json:"error"`

	// SheetRow is the number that a spreadsheet gives the row of a CSV.
	SheetRow int `json:"sheet_row,omitempty"`

	// LooksLike is Total, PossibleTotal or PossibleNote, if that is the fault.
	LooksLike Likeness `json:"looks_like,omitempty"`

	// Plain is for a person's page, if Message is worded for agents.
	Plain string `json:"plain,omitempty"`
}

// String gives the place and the fault, as in "line 4: `name` is required".
func (e RowError) String() string {
	place := place(e.Row, e.Line, e.SheetRow)
	if e.Field == "" {
		return place + ": " + e.Message
	}
	return place + ": `" + e.Field + "` " + e.Message
}

func place(row, line, sheetRow int) string {
	if line == 0 {
		return fmt.Sprint("row ", row)
	}
	return LineText(line, sheetRow)
}

// LineText names a line of a CSV, and its row in a spreadsheet where that differs.
func LineText(line, sheetRow int) string {
	if sheetRow == 0 || sheetRow == line {
		return fmt.Sprint("line ", line)
	}
	return fmt.Sprintf("line %d (row %d in a spreadsheet)", line, sheetRow)
}

// A Likeness is a reason why a row may not be wanted as a new record.
type Likeness string

// Every value of an Identical row is that of a record, or of an earlier row. A
// Similar one shares only what names it. A PossibleNote has a single cell, as a
// title or a footer does.
const (
	Identical     Likeness = "identical"
	Similar       Likeness = "similar"
	Total         Likeness = "total"
	PossibleTotal Likeness = "possible_total"
	PossibleNote  Likeness = "possible_note"
)

// A Warning holds no value of a row or of a record.
type Warning struct {
	// These are as in a RowError.
	Row      int `json:"row"`
	Line     int `json:"line,omitempty"`
	SheetRow int `json:"sheet_row,omitempty"`

	LooksLike Likeness `json:"looks_like"`

	// ID is the record that the row looks like. Or else EarlierRow is the
	// SheetRow, or without a CSV the Row, of an earlier row, if that is known.
	ID         string `json:"id,omitempty"`
	EarlierRow int    `json:"earlier_row,omitempty"`

	// Field is what a Similar row shares.
	Field   string `json:"field,omitempty"`
	Skipped bool   `json:"skipped"`
}

// String gives the place and the likeness, as in "line 4: has the same `name` as row 2".
func (w Warning) String() string {
	other := "an earlier row"
	if w.ID != "" {
		other = "the record " + w.ID
	} else if w.EarlierRow != 0 {
		other = fmt.Sprint("row ", w.EarlierRow)
	}
	var text string
	switch w.LooksLike {
	case Identical:
		text = "has the same values as " + other
	case Similar:
		text = "has the same `" + w.Field + "` as " + other
	case PossibleNote:
		text = "has a single cell, as a title or a footer would, but is taken as a record"
	default:
		text = "is named like a total, but is taken as a record"
	}
	if w.Skipped {
		text += ", and is skipped"
	}
	return place(w.Row, w.Line, w.SheetRow) + ": " + text
}

// A Binding is a CSV header, and the name of the field that it fills, if any.
type Binding struct {
	Header string `json:"header"`
	Field  string `json:"field"`
}
