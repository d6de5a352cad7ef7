// Package sheet turns the rows of a CSV file or a workbook into the values that a JSON call
// would give a model's fields.
//
// It guesses nothing: what has two readings is an error. No error repeats a
// cell below the header, which may be personal data or a mask token.
package sheet

import (
	"context"
	"errors"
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

	// ColumnOrder has headers of Columns, in the order in which those that fill one field are joined.
	ColumnOrder []string

	DateOrder written.DateOrder

	// Locale is for amounts that have no currency field, and for a workbook's times.
	Locale model.Locale

	// These are as in csvfile.Options.
	Encoding, Sheet    string
	HeaderRow, MaxRows int
	Large              bool

	// KeepRows are records, whatever they look like. A spreadsheet numbers them.
	KeepRows []int

	Advice Advice
}

// Advice ends an error with the way out, in the words of the caller's interface.
type Advice struct {
	Columns, DateOrder, HeaderRow, KeepRows, LeaveOut, Sheet string
}

// An Error is a fault of the whole sheet.
type Error = csvfile.Error

// A Row is one record. Values has no entry for an empty or a faulty cell.
type Row struct {
	Source csvfile.Row
	Values map[string]any

	// Amounts are the cells that can be read only once the record's currency is known.
	Amounts []Amount

	// Signs are the cells whose Values are those for a new record.
	Signs []SignCell

	// Problems are the cells that can't be read, or with no Field, the row.
	Problems []tool.Problem

	// Total is set if the problem is that the row is a total, or may be one or a note.
	Total recordapi.Likeness

	// Resembles is for a row that is nonetheless taken as a record.
	Resembles recordapi.Likeness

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
	gaps    gaps

	// sources has the columns of each field, in the order in which they are joined.
	sources [][]*column
}

// Open reads as far as the header. A fault of the sheet is an *Error, here and
// in Next.
func Open(ctx context.Context, source io.Reader, o Options) (*Reader, error) {
	if !slices.Contains([]written.DateOrder{"", written.DayFirst, written.MonthFirst}, o.DateOrder) {
		return nil, &Error{Message: "the date order must be dmy or mdy"}
	}
	known, err := newNames(o)
	if err != nil {
		return nil, err
	}
	file, err := csvfile.OpenContext(ctx, source, csvfile.Options{Encoding: o.Encoding, HeaderRow: o.HeaderRow, Known: known.knows, Sheet: o.Sheet, Large: o.Large, MaxRows: o.MaxRows})
	if choice, open := errors.AsType[*csvfile.SheetError](err); open {
		return nil, &Error{Message: fmt.Sprintf("%v: %s", choice, o.Advice.Sheet)}
	}
	switch {
	case err != nil:
		return nil, err
	case file.Guessed:
		return nil, &Error{Message: fmt.Sprintf("no header was found: none of the first %d rows has the names of fields%s. The fields are %s. Add a header line, or if %s is one, %s",
			csvfile.HeadRows, betweenWhat(file), known.list, file.Header.Place, o.Advice.Columns)}
	case file.DataAbove.Line > 0:
		return nil, &Error{Place: file.DataAbove, Message: fmt.Sprintf("this looks like data, but the header is below it, on %s: remove the line, move it, or %s", file.Header.Place, o.Advice.HeaderRow)}
	}
	r := &Reader{File: file, options: o, gaps: gaps{last: file.Header.Row}, totals: totals{columns: slices.Repeat([]tally{{incomplete: file.HasFailedRows()}}, file.Width())}}
	if file.HasTitle() {
		r.Notes = append(r.Notes, fmt.Sprintf("The header is on %s. What stands above it was taken as a title.", file.Header.Place))
	}
	return r, r.bind(known)
}

func betweenWhat(file *csvfile.Reader) string {
	if file.Sheet != "" {
		return ""
	}
	return " between commas, semicolons or tabs"
}

// Next gives the next row that is not blank, or io.EOF.
func (r *Reader) Next() (Row, error) {
	source, err := r.File.Next()
	if err != nil {
		return Row{}, err
	}
	row := Row{Source: source, Kept: slices.Contains(r.options.KeepRows, source.Row)}
	verdict, note := r.totals.judge(source.Cells, r.File.AtEnd), r.judgeNote(source)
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
	case note == mayBeNote && !row.Kept:
		row.Total, row.Problems = recordapi.PossibleNote, []tool.Problem{{
			Message: "the row has a single cell, which may be a title, a footer or a row with another separator: remove it, give every column a cell, or if it is a record, " + r.options.Advice.KeepRows,
			Plain:   "This row has a single cell, and may be a title or a footer. If it is a record, tick “Import anyway”.",
		}}
		return row, nil
	case verdict != isRecord:
		row.Resembles = recordapi.PossibleTotal
	case note != noNote:
		row.Resembles = recordapi.PossibleNote
	}
	fault := r.whyMalformed(source.Cells)
	r.totals.add(source.Cells, fault == "")
	if fault != "" {
		row.Problems = []tool.Problem{{Message: fault}}
		return row, nil
	}
	row.Values = make(map[string]any, len(r.sources))
	for _, columns := range r.sources {
		for _, c := range columns {
			if err := c.fill(&row, &r.options); err != nil {
				row.Problems = append(row.Problems, r.cellProblem(c, err))
			}
		}
	}
	return row, nil
}

func (r *Reader) cellProblem(c *column, err error) tool.Problem {
	p := c.problem(err)
	if fault, advised := strings.CutSuffix(err.Error(), r.options.Advice.DateOrder); advised {
		p.Plain = fmt.Sprintf("%schoose the order of dates (%s)", fault, c)
	} else if fault, advised := strings.CutSuffix(err.Error(), r.options.Advice.LeaveOut); advised {
		p.Plain = fmt.Sprintf("%sleave the column out (%s)", fault, c)
	}
	return p
}

// whyMalformed says why the cells may not stand under the right headers. Those
// that a row lacks at its end are empty.
func (r *Reader) whyMalformed(cells []string) string {
	header := r.File.HeaderCells()
	beyond := func(width int) bool { return csvfile.Filled(cells[min(width, len(cells)):]) > 0 }
	switch unheaded := beyond(len(r.columns)) && !r.options.IgnoreUnknown; {
	case r.File.Sheet != "" && unheaded:
		return fmt.Sprintf("column %d has a value but no header: give it one, or empty it", r.File.ColumnNumber(len(cells)-1))
	case r.File.Sheet == "" && (unheaded || len(cells) > r.File.Width() || beyond(len(header))):
		return fmt.Sprintf("the row has %d cells, and the header %d: put quotes around a cell that holds %q", len(cells), len(r.columns), r.File.Separator)
	case len(cells) >= len(r.columns) && slices.Equal(cells[:len(r.columns)], header[:len(r.columns)]):
		return "the row repeats the header: remove it"
	}
	for i, c := range r.columns[:min(len(cells), len(r.columns))] {
		if c.header == "" && c.field == nil && cells[i] != "" && !r.options.IgnoreUnknown {
			return fmt.Sprintf("column %d has a value but no header: give it one, or empty it", c.number)
		}
	}
	return ""
}
