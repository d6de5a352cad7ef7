package csvfile

import (
	"encoding/csv"
	"io"
	"strings"
)

// reasonHeader names the first column of a file of failed rows. It stands first
// so that a row with too few or too many cells keeps that fault.
const reasonHeader = "Why not imported"

// reasonCells is 1 if the row is the header of a file of failed rows, and else 0.
func (r Row) reasonCells() int {
	if len(r.Cells) > 1 && Key(r.Cells[0]) == Key(reasonHeader) {
		return 1
	}
	return 0
}

// HasFailedRows reports whether a FailedWriter made the file, so it has only some rows of another.
func (r *Reader) HasFailedRows() bool { return r.Header.reasonCells() > 0 }

// A FailedWriter writes rows to be mended and imported again: in UTF-8, under
// their file's header, with its separator, and each after its reason.
type FailedWriter struct{ csv *csv.Writer }

// NewFailedWriter starts a file for rows that r gives.
func (r *Reader) NewFailedWriter(w io.Writer) (*FailedWriter, error) {
	// Without the BOM, Excel would not take the file for UTF-8.
	if _, err := io.WriteString(w, "\ufeff"+r.separatorLine); err != nil {
		return nil, err
	}
	f := &FailedWriter{csv.NewWriter(w)}
	f.csv.Comma, f.csv.UseCRLF = rune(r.Separator), true
	header := make([]string, r.Width())
	copy(header, r.HeaderCells())
	return f, f.Write(reasonHeader, Row{Cells: header})
}

// Write adds a row.
func (f *FailedWriter) Write(reason string, row Row) error {
	cells := []string{Guard(reason)}
	for i := range row.Cells {
		cell, t := row.Cell(i)
		if t.Currency != "" { // or the amount would be read in another
			cell = Unambiguous(cell) + " " + t.Currency
		} else if strings.TrimRight(t.Shown, "0123456789") != t.Shown { // a code, and no number with its unit
			cell = t.Shown
		}
		cells = append(cells, Guard(cell))
	}
	return f.csv.WriteAll([][]string{cells})
}
