package business

import (
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
)

// maxReported bounds the errors and the ids in a report.
const maxReported = 1000

// Mode says what becomes of the good rows when others fail.
type Mode string

// The modes. The default is AllOrNothing.
const (
	AllOrNothing Mode = "all_or_nothing"
	Partial      Mode = "partial"
)

// A Report accounts for every row: Total is Created + Skipped + Failed. Only its
// Sample holds any value of a row.
type Report struct {
	OK    bool `json:"ok"`
	Total int  `json:"total"`

	// In a dry run, Created counts the rows that a real one would create.
	Created int `json:"created"`

	// Skipped rows have no fault. They exist already, or were left out because
	// others failed in the mode AllOrNothing.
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
	Columns []sheet.Binding `json:"columns,omitempty"`

	// Sample is for a person's dry run.
	Sample *tool.Table `json:"sample,omitempty"`

	// unmatched counts the created rows that had no value to match on.
	unmatched int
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

func (e RowError) String() string {
	place := fmt.Sprint("row ", e.Row)
	if e.Line > 0 {
		place = fmt.Sprint("line ", e.Line)
	}
	return place + ": " + (&record.Refusal{Problems: []tool.Problem{{Field: e.Field, Message: e.Message}}}).Error()
}

func (b *bulk) newReport() Report {
	return Report{Errors: []RowError{}, IDs: []string{}, DryRun: b.dryRun, Columns: b.columns}
}

// count adds entries that have been through create.
func (b *bulk) count(r *Report, entries []entry) {
	for _, e := range entries {
		r.Total++
		switch {
		case len(e.problems) > 0:
			r.Failed++
		case e.id == "":
			r.Skipped++
		default:
			r.Created++
			if len(r.IDs) < maxReported && !b.dryRun {
				r.IDs = append(r.IDs, e.id)
			}
			if b.match != nil && b.matchKey(e.input.Values) == nil {
				r.unmatched++
			}
		}
		listed := min(len(e.problems), maxReported-len(r.Errors))
		for _, p := range e.problems[:listed] {
			r.Errors = append(r.Errors, RowError{r.Total, e.line, p.Field, p.Message})
		}
		r.ErrorsOmitted += len(e.problems) - listed
	}
}

// sample shows how the first good rows were read. It has only what the caller
// sent: a default or a ref's name could come from a model that they can't read.
func (b *bulk) sample(entries []entry) *tool.Table {
	const rows = 5
	good := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.id == "" })
	good = good[:min(len(good), rows)]
	t := &tool.Table{Columns: []string{}, Rows: make([][]string, len(good))}
	for _, f := range b.model.Fields {
		if rights.See(b.call.Caller, f) == rights.Clear && slices.ContainsFunc(good, func(e entry) bool { return e.input.Values[f.Name] != nil }) {
			t.Columns = append(t.Columns, f.Label())
			for i, e := range good {
				t.Rows[i] = append(t.Rows[i], clip(f.Show(e.input.Values[f.Name]), maxNameLength))
			}
		}
	}
	return t
}

// conclude ends a report, and says whether its created rows stand.
func (b *bulk) conclude(r *Report) (stands bool) {
	r.OK, r.Notes = r.Failed == 0, b.notes
	if !r.OK && b.mode != Partial {
		r.Created, r.Skipped, r.IDs = 0, r.Skipped+r.Created, []string{}
		return false
	}
	if r.unmatched > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Rows with no %s to match on count as new: %d.", b.match.Name, r.unmatched))
	}
	return true
}
