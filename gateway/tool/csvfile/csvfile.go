// Package csvfile splits a CSV file or a workbook, as people save it, into a header
// and rows of text, and writes back the rows that an import refused. The business
// provider and the console's Import page share it, so both see the same rows.
//
// No error repeats a cell, which may be personal data or a mask token.
package csvfile

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gabriel-vasile/mimetype"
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

	// Unsupported says that the fault is in the file's type, size or sheets, and not in any text.
	Unsupported bool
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

	// Types line up with the Cells of a workbook.
	Types []CellType
}

// Cell is empty beyond the row's end.
func (r Row) Cell(index int) (text string, t CellType) {
	if index < len(r.Cells) {
		text = r.Cells[index]
	}
	if index < len(r.Types) {
		t = r.Types[index]
	}
	return text, t
}

// Headers are the columns that the row gives if it is the header.
func (r Row) Headers() []string { return trimEnd(r.Cells[r.reasonCells():]) }

func trimEnd(cells []string) []string {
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

	// Sheet names one of a workbook. It may be empty if only one has data.
	Sheet string

	// Large takes a workbook that would need too much of a server's memory.
	Large bool

	// MaxRows, unless it is 0, is how many rows the caller takes. A workbook gives
	// one more at least, and then may give an *Error in place of the rest.
	MaxRows int
}

// A Reader gives the rows below the header.
type Reader struct {
	Layout

	// Sheet is the one that is read, among the Sheets with data. A CSV has none.
	Sheet  string
	Sheets []string

	next func() (Row, error)

	// ahead is what AtEnd has read.
	ahead    *Row
	aheadErr error
}

// Open reads as far as the header. A fault of the file is an *Error, here and
// in Next. A workbook may also give a *SheetError.
func Open(source io.Reader, o Options) (*Reader, error) {
	return OpenContext(context.Background(), source, o)
}

// OpenContext is Open, but gives up reading a workbook once ctx is done.
func OpenContext(ctx context.Context, source io.Reader, o Options) (*Reader, error) {
	buffered := bufio.NewReader(source)
	start, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	t := mimetype.Detect(start)
	switch {
	case isA(t, zipType), isA(t, officeType):
		return openContainer(ctx, buffered, t, o)
	case t.Is(pdfType):
		return nil, whyUnsupported(t)
	}
	// A CSV may begin like a file of another type, so a known header outweighs that.
	r, err := openText(buffered, o)
	if _, faulty := errors.AsType[*Error](err); faulty || err == nil && r.known == 0 {
		err = cmp.Or(whyUnsupported(t), err)
	}
	if err != nil {
		return nil, err
	}
	if o.Sheet != "" {
		return nil, &Error{Message: "the file is a CSV, so it has no sheet to choose: name none"}
	}
	return r, nil
}

func openText(source io.Reader, o Options) (*Reader, error) {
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
	splits, err := splitHead(head, o)
	if err != nil {
		return nil, err
	}
	layout, err := chooseLayout(splits, o)
	if err != nil {
		return nil, err
	}
	if _, err := text.Discard(len(layout.separatorLine)); err != nil {
		return nil, err
	}
	r := &Reader{Layout: layout, next: newLines(text, layout.dialect, o).next}
	// The head may have ended inside the header.
	for r.Header = (Row{}); r.Header.Row < layout.Header.Row; {
		if r.Header, err = r.next(); err != nil {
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
		row, err := r.next()
		if err == nil {
			reasons := r.Header.reasonCells()
			row.Cells, row.Types = row.Cells[reasons:], row.Types[min(reasons, len(row.Types)):]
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
