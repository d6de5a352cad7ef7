// Package sheet reads CSV as people save it, a row at a time, into the values
// that a JSON call would give a model's fields.
//
// It guesses nothing: what has two readings is an error. No error repeats a
// cell below the header, which may be personal data or a mask token.
package sheet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// Options say how to read a sheet.
type Options struct {
	// Fields are those that a column may fill.
	Fields []*model.Field

	// Columns gives a header its field, or "" to leave the column out.
	Columns       map[string]string
	IgnoreUnknown bool

	DateOrder written.DateOrder

	// Encoding is a WHATWG label. The default is UTF-8, and a BOM overrides it.
	Encoding string

	Advice Advice
}

// Advice ends an error with the way out, in the words of the caller's interface.
type Advice struct {
	Columns, DateOrder string
}

// An Error is a fault of the whole sheet. Line is 0 if no line is to blame.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// A Row is one record. Values has no entry for an empty or a faulty cell.
type Row struct {
	Line   int
	Values map[string]any

	// Problems are the cells that can't be read, or with no Field, the row.
	Problems []tool.Problem
}

// A Reader gives the rows below the header.
type Reader struct {
	// Notes tell what was passed over: title lines and columns.
	Notes []string

	lines   *lines
	options Options
	header  []string
	columns []column

	// width is the most cells that a row may have.
	width int
}

// Open reads as far as the header. A fault of the sheet is an *Error, here and
// in Next.
func Open(source io.Reader, o Options) (*Reader, error) {
	if !slices.Contains([]written.DateOrder{"", written.DayFirst, written.MonthFirst}, o.DateOrder) {
		return nil, &Error{Message: "the date order must be dmy or mdy"}
	}
	var decoder transform.Transformer = transform.Nop
	if o.Encoding != "" {
		encoding, err := htmlindex.Get(o.Encoding)
		if err != nil {
			return nil, &Error{Message: fmt.Sprintf("--encoding %q is unknown: name one such as windows-1252, utf-16le or shift_jis", o.Encoding)}
		}
		decoder = encoding.NewDecoder()
	}
	text := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(decoder)), headBytes)
	head, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	known, err := newNames(o)
	if err != nil {
		return nil, err
	}
	found, err := findHeader(head, known, o)
	if err != nil {
		return nil, err
	}

	r := &Reader{lines: newLines(text, found.separator, o), options: o, width: found.width}
	for line := 0; line < found.line; {
		if r.header, line, err = r.lines.next(); err != nil {
			return nil, err
		}
	}
	if found.titles > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("The header is on line %d. What stands above it was taken as a title.", found.line))
	}
	return r, r.bind(known, found.line)
}

// Next gives the next row that is not blank, or io.EOF.
func (r *Reader) Next() (Row, error) {
	cells, line, err := r.lines.next()
	if err != nil {
		return Row{}, err
	}
	row := Row{Line: line}
	if fault := r.whyMalformed(cells); fault != "" {
		row.Problems = []tool.Problem{{Message: fault}}
		return row, nil
	}
	row.Values = make(map[string]any, len(r.columns))
	for i := range r.columns {
		c := &r.columns[i]
		if c.field == nil || cells[i] == "" {
			continue
		}
		if value, err := c.read(cells[i], &r.options); err != nil {
			row.Problems = append(row.Problems, tool.Problem{Field: c.field.Name, Message: fmt.Sprintf("%v (%s)", err, c)})
		} else {
			row.Values[c.field.Name] = value
		}
	}
	if r.addUp(row) && slices.ContainsFunc(cells, totalLabel.MatchString) {
		row.Problems = append(row.Problems, tool.Problem{Message: "the row is the total of those above it, and no record: remove it"})
	}
	return row, nil
}

var totalLabel = regexp.MustCompile(`(?i)^(?:(?:grand )?totals?|sum):?$`)

// addUp keeps the columns' sums, and reports whether the row repeats one.
func (r *Reader) addUp(row Row) (isSum bool) {
	for i, c := range r.columns {
		if c.field != nil {
			n, _ := row.Values[c.field.Name].(int64)
			isSum = isSum || n != 0 && n == c.sum
			r.columns[i].sum += n
		}
	}
	return isSum
}

// whyMalformed says why the cells may not stand under the right headers.
func (r *Reader) whyMalformed(cells []string) string {
	switch {
	case len(cells) < len(r.columns):
		return fmt.Sprintf("the row has cells for %d of %d columns: give every column a cell, even an empty one", len(cells), len(r.columns))
	case len(cells) > r.width, filled(cells[len(r.columns):]) > 0 && !r.options.IgnoreUnknown, filled(cells[min(len(r.header), len(cells)):]) > 0:
		return fmt.Sprintf("the row has %d cells, and the header %d: put quotes around a cell that holds %q", len(cells), len(r.columns), r.lines.csv.Comma)
	case slices.Equal(cells, r.header):
		return "the row repeats the header: remove it"
	}
	for i, c := range r.columns {
		if c.header == "" && cells[i] != "" && !r.options.IgnoreUnknown {
			return fmt.Sprintf("column %d has a value but no header: give it one, or empty it", c.number)
		}
	}
	return ""
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}
