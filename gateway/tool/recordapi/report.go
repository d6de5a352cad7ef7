package recordapi

import (
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A Report accounts for every row: Total is Created + Skipped + Failed. Only its
// Sample holds any value of a row.
type Report struct {
	OK    bool `json:"ok"`
	Total int  `json:"total"`

	// In a dry run, Created counts the rows that a real one would create.
	Created int `json:"created"`

	// Skipped rows have no fault. They exist already, or were left out because
	// others failed in the mode all_or_nothing.
	Skipped int `json:"skipped"`
	Failed  int `json:"failed"`

	Errors        []RowError `json:"errors"`
	ErrorsOmitted int        `json:"errors_omitted,omitempty"`

	// IDs are those of the first created records, in the order of their rows.
	IDs []string `json:"ids"`

	Replayed bool     `json:"replayed"`
	DryRun   bool     `json:"dry_run,omitempty"`
	Notes    []string `json:"notes,omitempty"`

	// Columns answers the tool's ignore_unknown.
	Columns []Binding `json:"columns,omitempty"`

	// Sample is for a person's dry run.
	Sample *tool.Table `json:"sample,omitempty"`
}

// A RowError is one fault of a row.
type RowError struct {
	// Row counts the records from 1. Line is where a row starts in a CSV.
	Row  int `json:"row"`
	Line int `json:"line,omitempty"`

	// Field is empty for a fault of the whole row.
	Field   string `json:"field,omitempty"`
	Message string `json:"error"`
}

// String gives the place and the fault, as in "line 4: `name` is required".
func (e RowError) String() string {
	place := fmt.Sprint("row ", e.Row)
	if e.Line > 0 {
		place = fmt.Sprint("line ", e.Line)
	}
	if e.Field == "" {
		return place + ": " + e.Message
	}
	return place + ": `" + e.Field + "` " + e.Message
}

// A Binding is a CSV header, and the name of the field that it fills, if any.
type Binding struct {
	Header string `json:"header"`
	Field  string `json:"field"`
}
