package records

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// A Report is that of bulk_create, with its rows worded for people.
type Report struct {
	recordapi.Report
	model  *Model
	upload *Upload
}

// A Remark is an error of a row, or a warning.
type Remark struct {
	Row int

	// Name is the cell that tells the row from others. Label is a field's.
	Name, Label, Text string

	// Link is the address of the record that the row looks like.
	Link string

	Skipped bool

	// Keepable rows can be imported anyway, and Kept ones are.
	Keepable, Kept bool
}

// Faults lists the errors.
func (r *Report) Faults() []Remark {
	all := make([]Remark, len(r.Errors))
	for i, e := range r.Errors {
		all[i] = r.fault(e)
	}
	return all
}

func (r *Report) fault(e recordapi.RowError) Remark {
	remark := Remark{Row: e.SheetRow, Text: cmp.Or(e.Plain, e.Message), Keepable: e.LooksLike == recordapi.PossibleTotal || e.LooksLike == recordapi.PossibleNote}
	if f := r.model.field(e.Field); f != nil {
		remark.Label = f.Label
	}
	return remark
}

// Doubts lists the warnings.
func (r *Report) Doubts() []Remark {
	all := make([]Remark, len(r.Warnings))
	for i, w := range r.Warnings {
		kept := slices.Contains(r.upload.KeepRows, w.SheetRow)
		all[i] = Remark{Row: w.SheetRow, Name: r.nameOf(w.SheetRow), Skipped: w.Skipped, Keepable: w.Skipped || kept, Kept: kept}
		switch f := r.model.field(w.Field); {
		case w.LooksLike == recordapi.PossibleTotal:
			all[i].Text = "Named like a total, but taken as a record"
		case w.LooksLike == recordapi.PossibleNote:
			all[i].Text = "A single cell, like a title or a footer, but taken as a record"
		case f != nil:
			all[i].Text = "Same " + f.Label + " as"
		default:
			all[i].Text = "Same values as"
		}
		if w.ID != "" {
			all[i].Link = r.model.Path() + "/" + w.ID
		} else if w.EarlierRow != 0 {
			all[i].Text += fmt.Sprint(" row ", w.EarlierRow)
		}
	}
	return all
}

func (r *Report) nameOf(row int) string {
	name := r.upload.cell(row, r.model.Display)
	for _, f := range r.model.readable() {
		name = cmp.Or(name, r.upload.cell(row, f.Name))
	}
	return name
}

// FailedRows is a file to mend and upload.
type FailedRows struct {
	Count int
	CSV   []byte
}

// RowsToMend leaves out totals, which are never records.
func (r *Report) RowsToMend() []int {
	return slices.DeleteFunc(slices.Clone(r.FailedRows), func(row int) bool {
		return slices.ContainsFunc(r.Errors, func(e recordapi.RowError) bool { return e.SheetRow == row && e.LooksLike == recordapi.Total })
	})
}

// FailedFile has the RowsToMend.
func (r *Report) FailedFile() (FailedRows, error) {
	reasons := map[int][]string{}
	for _, fault := range r.Faults() {
		reasons[fault.Row] = append(reasons[fault.Row], strings.TrimSpace(fault.Label+" "+fault.Text))
	}
	var file bytes.Buffer
	w, err := r.upload.File.NewFailedWriter(&file)
	rows := r.RowsToMend()
	for _, row := range rows {
		if err == nil {
			reason := cmp.Or(strings.Join(reasons[row], ". "), "there are too many errors to list: upload the row again to see its own")
			err = w.Write(fmt.Sprintf("Row %d: %s", row, reason), r.upload.row(row))
		}
	}
	return FailedRows{len(rows), file.Bytes()}, err
}
