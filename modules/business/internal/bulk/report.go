package bulk

import (
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// maxReported bounds each list in a report.
const maxReported = 1000

// A Report grows as rows are counted, until Finish.
type Report struct {
	recordapi.Report

	// unmatched counts the created rows that had no value to match on.
	unmatched int

	// duplicated counts the created rows that have an original.
	duplicated int
}

// NewReport has counted no row yet.
func (req *Request) NewReport() Report {
	return Report{Report: recordapi.Report{Errors: []recordapi.RowError{}, IDs: []string{}, DryRun: req.DryRun, Columns: req.Columns}}
}

// Count adds entries that have been written.
func (req *Request) Count(r *Report, entries []Entry) {
	for _, e := range entries {
		r.Total++
		switch {
		case len(e.problems) > 0:
			r.Failed++
			if len(r.FailedRows) < maxReported && e.Source.Row != 0 {
				r.FailedRows = append(r.FailedRows, e.Source.Row)
			}
		case e.Updated:
			r.Updated++
			if len(r.UpdatedIDs) < maxReported && !req.DryRun {
				r.UpdatedIDs = append(r.UpdatedIDs, e.Target[model.ID].(string))
			}
		case e.ID == "":
			r.Skipped++
		default:
			r.Created++
			if len(r.IDs) < maxReported && !req.DryRun {
				r.IDs = append(r.IDs, e.ID)
			}
			if req.Match != nil && req.matchKey(e.Input.Values) == nil {
				r.unmatched++
			}
			if e.original != nil {
				r.duplicated++
			}
		}
		r.Errors = appendListed(r.Errors, req.ErrorsOf(e), &r.ErrorsOmitted)
		r.Warnings = appendListed(r.Warnings, e.warnings(), &r.WarningsOmitted)
	}
}

// appendListed counts what goes beyond maxReported as omitted.
func appendListed[T any](list, more []T, omitted *int) []T {
	listed := min(len(more), maxReported-len(list))
	*omitted += len(more) - listed
	return append(list, more[:listed]...)
}

// ErrorsOf is empty unless the row failed.
func (req *Request) ErrorsOf(e Entry) (all []recordapi.RowError) {
	for _, p := range e.problems {
		rowError := recordapi.RowError{Row: e.number, Line: e.Source.Line, SheetRow: e.Source.Row, Field: p.Field, Message: p.Message, LooksLike: e.total}
		if req.ForPage {
			rowError.Plain = p.Plain
		}
		all = append(all, rowError)
	}
	return all
}

func (e Entry) warnings() []recordapi.Warning {
	w := recordapi.Warning{Row: e.number, Line: e.Source.Line, SheetRow: e.Source.Row, Skipped: e.ID == ""}
	if !w.Skipped {
		w.LooksLike = e.resembles
	}
	if o := e.original; o != nil {
		w.LooksLike, w.ID, w.EarlierRow = o.likeness(), o.id, o.row
		if o.shared != nil {
			w.Field = o.shared.Name
		}
	}
	if len(e.problems) > 0 || w.LooksLike == "" {
		return nil
	}
	return []recordapi.Warning{w}
}

// Finish ends a report, and says whether its written rows stand.
func (req *Request) Finish(r *Report) (stands bool) {
	r.OK, r.Notes = r.Failed == 0, req.Notes
	if !r.OK && req.Mode != Partial {
		r.Skipped += r.Created + r.Updated
		r.Created, r.Updated, r.IDs, r.UpdatedIDs = 0, 0, []string{}, nil
		return false
	}
	if r.unmatched > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Rows with no %s to match on count as new: %d.", req.Match.Name, r.unmatched))
	}
	if r.duplicated > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Rows that look like a record or an earlier row, and are not skipped: %d.", r.duplicated))
	}
	if len(r.Warnings) > 0 && req.Duplicates == "" && r.Total > MaxRows {
		r.Notes = append(r.Notes, fmt.Sprintf("Only the first %d rows were checked for duplicates. --duplicates checks all, and can skip them.", MaxRows))
	}
	return true
}

// An Attempt is what the audit log keeps of a request. It has no cell.
type Attempt struct {
	Model   string `json:"model"`
	Mode    Mode   `json:"mode"`
	DryRun  bool   `json:"dry_run"`
	MatchOn string `json:"match_on,omitempty"`
	Rows    int    `json:"rows,omitempty"`

	OnMatch    OnMatch    `json:"on_match,omitempty"`
	Duplicates Duplicates `json:"duplicates,omitempty"`
}

// Attempt leaves out a count of 0 rows.
func (req *Request) Attempt(rows int) Attempt {
	a := Attempt{Model: req.Model.Name, Mode: req.Mode, DryRun: req.DryRun, Rows: rows, OnMatch: req.OnMatch, Duplicates: req.Duplicates}
	if req.Match != nil {
		a.MatchOn = req.Match.Name
	}
	return a
}
