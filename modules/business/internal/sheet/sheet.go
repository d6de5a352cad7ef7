// Package sheet turns the rows of a CSV file into the values that a JSON call
// would give a model's fields.
//
// It guesses nothing: what has two readings is an error. No error repeats a
// cell below the header, which may be personal data or a mask token.
package sheet

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Options say how to read a sheet.
type Options struct {
	// Fields are those that a column may fill.
	Fields []*model.Field

	// Columns gives a header its field, or "" to leave the column out.
	// ColumnFields does so instead for every column, in order.
	Columns       map[string]string
	ColumnFields  []string
	IgnoreUnknown bool

	DateOrder written.DateOrder

	// Encoding and HeaderRow are those of csvfile.Options.
	Encoding  string
	HeaderRow int

	// KeepRows are records, whatever they look like. A spreadsheet numbers them.
	KeepRows []int

	Advice Advice
}

// Advice ends an error with the way out, in the words of the caller's interface.
type Advice struct {
	Columns, DateOrder, HeaderRow, KeepRows string
}

// An Error is a fault of the whole sheet.
type Error = csvfile.Error

// A Row is one record. Values has no entry for an empty or a faulty cell.
type Row struct {
	Source csvfile.Row
	Values map[string]any

	// Problems are the cells that can't be read, or with no Field, the row.
	Problems []tool.Problem

	// Total is set if the problem is that the row is a total, or may be one.
	Total recordapi.Likeness

	// NamedLikeTotal is for a row that is nonetheless taken as a record.
	NamedLikeTotal bool

	// Kept says that the row is among KeepRows.
	Kept bool
}

// A Reader gives the rows below the header.
type Reader struct {
	File *csvfile.Reader

	// Notes tell what was passed over: title lines and columns.
	Notes []string

	options Options
	columns []column
	totals  totals
}

// Open reads as far as the header. A fault of the sheet is an *Error, here and
// in Next.
func Open(source io.Reader, o Options) (*Reader, error) {
	if !slices.Contains([]written.DateOrder{"", written.DayFirst, written.MonthFirst}, o.DateOrder) {
		return nil, &Error{Message: "the date order must be dmy or mdy"}
	}
	known, err := newNames(o)
	if err != nil {
		return nil, err
	}
	file, err := csvfile.Open(source, csvfile.Options{Encoding: o.Encoding, HeaderRow: o.HeaderRow, Known: known.knows})
	switch {
	case err != nil:
		return nil, err
	case file.Guessed:
		return nil, &Error{Message: fmt.Sprintf("no header was found: none of the first %d rows has the names of fields between commas, semicolons or tabs. The fields are %s. Add a header line, or if %s is one, %s",
			csvfile.HeadRows, known.list, file.Header.Place, o.Advice.Columns)}
	case file.DataAbove.Line > 0:
		return nil, &Error{Place: file.DataAbove, Message: fmt.Sprintf("this looks like data, but the header is below it, on %s: remove the line, move it, or %s", file.Header.Place, o.Advice.HeaderRow)}
	}
	r := &Reader{File: file, options: o, totals: totals{columns: slices.Repeat([]tally{{incomplete: file.HasFailedRows()}}, file.Width())}}
	if file.HasTitle() {
		r.Notes = append(r.Notes, fmt.Sprintf("The header is on %s. What stands above it was taken as a title.", file.Header.Place))
	}
	return r, r.bind(known)
}

// Next gives the next row that is not blank, or io.EOF.
func (r *Reader) Next() (Row, error) {
	source, err := r.File.Next()
	if err != nil {
		return Row{}, err
	}
	row := Row{Source: source, Kept: slices.Contains(r.options.KeepRows, source.Row)}
	verdict := r.totals.judge(source.Cells, r.File.AtEnd)
	switch {
	case verdict == isTotal:
		row.Total, row.Problems = recordapi.Total, []tool.Problem{{
			Message: "the row is the total of those above it, and no record: remove it",
			Plain:   "This row is the total of those above it. Remove it, or leave out rows with errors.",
		}}
		return row, nil
	case verdict == mayBeTotal && !row.Kept:
		row.Total, row.Problems = recordapi.PossibleTotal, []tool.Problem{{
			Message: "the row may be a total or a record: remove it, or if it is a record, " + r.options.Advice.KeepRows,
			Plain:   "This row may be a total or a record. If it is a record, tick “Import anyway”.",
		}}
		return row, nil
	}
	fault := r.whyMalformed(source.Cells)
	r.totals.add(source.Cells, fault == "")
	if row.NamedLikeTotal = verdict != isRecord; fault != "" {
		row.Problems = []tool.Problem{{Message: fault}}
		return row, nil
	}
	row.Values = make(map[string]any, len(r.columns))
	for i := range r.columns {
		c := &r.columns[i]
		if c.field == nil || source.Cells[i] == "" {
			continue
		}
		if value, err := c.read(source.Cells[i], &r.options); err != nil {
			row.Problems = append(row.Problems, r.cellProblem(c, err))
		} else {
			row.Values[c.field.Name] = value
		}
	}
	return row, nil
}

func (r *Reader) cellProblem(c *column, err error) tool.Problem {
	p := tool.Problem{Field: c.field.Name, Message: fmt.Sprintf("%v (%s)", err, c)}
	if fault, advised := strings.CutSuffix(err.Error(), r.options.Advice.DateOrder); advised {
		p.Plain = fmt.Sprintf("%schoose the order of dates (%s)", fault, c)
	}
	return p
}

// whyMalformed says why the cells may not stand under the right headers.
func (r *Reader) whyMalformed(cells []string) string {
	header := r.File.HeaderCells()
	switch {
	case len(cells) < len(r.columns):
		return fmt.Sprintf("the row has cells for %d of %d columns: give every column a cell, even an empty one", len(cells), len(r.columns))
	case len(cells) > r.File.Width(), csvfile.Filled(cells[len(r.columns):]) > 0 && !r.options.IgnoreUnknown, csvfile.Filled(cells[min(len(header), len(cells)):]) > 0:
		return fmt.Sprintf("the row has %d cells, and the header %d: put quotes around a cell that holds %q", len(cells), len(r.columns), r.File.Separator)
	case slices.Equal(cells, header):
		return "the row repeats the header: remove it"
	}
	for i, c := range r.columns {
		if c.header == "" && c.field == nil && cells[i] != "" && !r.options.IgnoreUnknown {
			return fmt.Sprintf("column %d has a value but no header: give it one, or empty it", c.number)
		}
	}
	return ""
}
