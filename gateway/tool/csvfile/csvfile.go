// Package csvfile splits a CSV file, as people save it, into a header and rows
// of text, and writes back the rows that an import refused. The business
// provider and the console's Import page share it, so both see the same rows.
//
// No error repeats a cell, which may be personal data or a mask token.
package csvfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// A Place is where a row starts, counted from 1.
type Place struct {
	// Line is what a text editor shows. Row is what a spreadsheet shows: empty
	// rows count, and neither a line break in a cell nor a sep= line does.
	Line, Row int
}

func (p Place) String() string { return recordapi.LineText(p.Line, p.Row) }

// An Error is a fault of the whole file. Place is zero if no row is to blame.
type Error struct {
	Place
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return e.String() + ": " + e.Message
}

// A Row has its cells without the spaces around them, and without a Guard.
type Row struct {
	Place
	Cells []string
}

// Headers are the columns that the row gives if it is the header.
func (r Row) Headers() []string {
	cells := r.Cells[r.reasonCells():]
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// Filled counts the cells that are not empty.
func Filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// Options say how to read a file.
type Options struct {
	// Encoding is a WHATWG label. The default is UTF-8, and a BOM overrides it.
	Encoding string

	// HeaderRow is the header's Place.Row, or 0 to have it found.
	HeaderRow int

	// Known reports whether a cell is a header that the caller expects.
	Known func(cell string) bool
}

// A Reader gives the rows below the header.
type Reader struct {
	Layout

	lines *lines

	// ahead is what AtEnd has read.
	ahead    *Row
	aheadErr error
}

// Open reads as far as the header. A fault of the file is an *Error, here and
// in Next.
func Open(source io.Reader, o Options) (*Reader, error) {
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
	layout, err := findLayout(head, o)
	if err != nil {
		return nil, err
	}
	if _, err := text.Discard(len(layout.separatorLine)); err != nil {
		return nil, err
	}
	r := &Reader{Layout: layout, lines: newLines(text, layout.dialect, o)}
	// The head may have ended inside the header.
	for r.Header = (Row{}); r.Header.Row < layout.Header.Row; {
		if r.Header, err = r.lines.next(); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Next gives the next row that is not blank, or io.EOF. A column of reasons is
// left out.
func (r *Reader) Next() (Row, error) {
	r.readAhead()
	row := *r.ahead
	r.ahead = nil
	return row, r.aheadErr
}

// AtEnd reports whether Next has given the last row.
func (r *Reader) AtEnd() bool {
	r.readAhead()
	return errors.Is(r.aheadErr, io.EOF)
}

func (r *Reader) readAhead() {
	for r.ahead == nil {
		row, err := r.lines.next()
		if err == nil {
			row.Cells = row.Cells[r.Header.reasonCells():]
		}
		if err != nil || Filled(row.Cells) > 0 {
			r.ahead, r.aheadErr = &row, err
		}
	}
}

// ColumnNumber counts from 1, as in the file, the column at an index of Cells.
func (r *Reader) ColumnNumber(index int) int { return index + 1 + r.Header.reasonCells() }

// HeaderCells line up with the cells that Next gives, so some at the end may be empty.
func (r *Reader) HeaderCells() []string { return slices.Clip(r.Header.Cells[r.Header.reasonCells():]) }

// Width is the most cells that a row may have.
func (r *Reader) Width() int {
	if r.trailingSeparator {
		return len(r.HeaderCells()) + 1
	}
	return len(r.HeaderCells())
}
