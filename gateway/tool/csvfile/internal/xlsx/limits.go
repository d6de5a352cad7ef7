package xlsx

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// The library makes room for every cell left of a row's last, and for every row above
// a sheet's last. Its time grows with the square of each of the others.
const (
	maxCells      = 2_000_000
	maxUnnumbered = 20_000
	maxColumns    = 1_000
	maxSheets     = 1_000
	maxLinks      = 10_000
	maxFormats    = 1_000

	// These are in bytes, and beyond what Excel allows.
	maxFormat  = 1 << 10
	maxFormula = 32 << 10
)

// maxOutlineMiB bounds what the library decodes without a way to stop it.
const maxOutlineMiB = 16

// Limits are those that the caller chooses.
type Limits struct {
	// Text is in bytes. A shared string counts at each use.
	Text int

	// Rows, unless it is 0, is how many rows with a value are read of a sheet.
	Rows int
}

func (l Limits) checkText(size int) error {
	if size > l.Text {
		return moreThan(l.Text>>20, "MiB of text, with repeated text counted each time")
	}
	return nil
}

// A LimitError describes a workbook that is too large.
type LimitError string

func (e LimitError) Error() string { return string(e) }

func moreThan(limit int, what string) error {
	return LimitError(fmt.Sprintf("a workbook of more than %d %s", limit, what))
}

// An element is one that has just ended, or is open.
type element struct {
	xml.StartElement

	// start is its offset in the part.
	start int64
}

func (e element) attr(name string) (value string) {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			value = a.Value
		}
	}
	return value
}

// A scanner gives the elements of a part as they end.
type scanner struct {
	*xml.Decoder
	open []element

	// text is that of the values since it was last taken, and formula the size of the formulas.
	text          []byte
	runs, formula int
}

// maxDepth is far beyond that of any workbook.
const maxDepth = 100

// scan calls ended until that fails. With io.EOF it ends the scan without an error.
func scan(ctx context.Context, part []byte, ended func(*scanner, element) error) error {
	s := &scanner{Decoder: xml.NewDecoder(interruptible{ctx, bytes.NewReader(part)})}
	for len(s.open) < maxDepth {
		start := s.InputOffset()
		token, err := s.Token()
		switch token := token.(type) {
		case xml.StartElement:
			s.open = append(s.open, element{token, start})
		case xml.CharData:
			if name := s.parent(); name == "t" || name == "v" {
				s.text = append(s.text, token...)
			} else if name == "f" {
				s.formula += len(token)
			}
		case xml.EndElement:
			last := s.open[len(s.open)-1]
			s.open, s.runs = s.open[:len(s.open)-1], s.runs+1
			err = ended(s, last)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return errors.New("elements are nested too deeply")
}

func (s *scanner) parent() string {
	if len(s.open) == 0 {
		return ""
	}
	return s.open[len(s.open)-1].Name.Local
}

// cut ends the part where the scanner is.
func (s *scanner) cut(part []byte) []byte {
	var ends []byte
	for _, e := range slices.Backward(s.open) {
		tag := part[e.start+1:]
		ends = fmt.Appendf(ends, "</%s>", tag[:bytes.IndexAny(tag, " \t\r\n>")])
	}
	return append(part[:s.InputOffset()], ends...)
}

// A use is what one cell with a certain text means for the limits.
type use struct {
	size   int
	filled bool
}

// takeText counts an escape as a sixteenth of the text, which the library copies for it.
func (s *scanner) takeText() use {
	text, escapes := s.text, bytes.Count(s.text, []byte("_x"))
	u := use{size: max(len(text), s.runs) + len(text)*escapes/16}
	if escapes > 0 {
		text = escape.ReplaceAll(text, nil)
	}
	u.filled = len(bytes.TrimSpace(text)) > 0
	s.text, s.runs, s.formula = s.text[:0], 0, 0
	return u
}

// An extent is what a workbook takes once it is loaded.
type extent struct {
	Limits
	shared []use

	outline, sheets, links, formats, cells, unnumbered, text int
}

func (e *extent) addOutline(ctx context.Context, part []byte) error {
	if e.outline += len(part); e.outline > maxOutlineMiB<<20 {
		return moreThan(maxOutlineMiB, "MiB of styles and names")
	}
	return scan(ctx, part, func(s *scanner, ended element) error {
		switch s.parent() {
		case "sheets":
			e.sheets++
		case "Relationships":
			e.links++
		case "numFmts":
			e.formats++
		}
		switch {
		case e.sheets > maxSheets || e.links > maxLinks:
			return moreThan(maxSheets, fmt.Sprintf("sheets or %d parts", maxLinks))
		case e.formats > maxFormats || len(ended.attr("formatCode")) > maxFormat:
			return moreThan(maxFormats, fmt.Sprintf("number formats, or with one of more than %d bytes", maxFormat))
		}
		return nil
	})
}

func (e *extent) addStrings(ctx context.Context, part []byte) error {
	return scan(ctx, part, func(s *scanner, ended element) error {
		if ended.Name.Local == "si" && len(s.open) == 1 {
			e.shared = append(e.shared, s.takeText())
		}
		if len(e.shared) > maxCells {
			return moreThan(maxCells, "different texts")
		}
		return nil
	})
}

// addSheet gives the sheet as far as its last row, or Limits.Rows. That leaves out
// the merged ranges, all of which the library would go through at each cell.
func (e *extent) addSheet(ctx context.Context, part []byte) ([]byte, error) {
	var height, width, lastRow, rows int
	filled := false
	grow := func(size *int, to int) { e.cells, *size = e.cells+max(to-*size, 0), max(to, *size) }
	err := scan(ctx, part, func(s *scanner, ended element) error {
		// Without a place, a row or a cell follows the one before.
		switch ended.Name.Local {
		case "c":
			column, row, _ := excelize.CellNameToCoordinates(ended.attr("r"))
			grow(&height, row)
			grow(&width, max(column, width+1))
			if s.formula > maxFormula {
				return moreThan(maxFormula, "bytes in a formula")
			}
			u := e.takeCell(s, ended)
			e.text, filled = e.text+u.size, filled || u.filled
		case "row":
			row, _ := strconv.Atoi(ended.attr("r"))
			if row <= lastRow {
				e.unnumbered++
			}
			if filled && (row == 0 || row > lastRow) {
				rows++
			}
			lastRow, width, filled = min(max(row, lastRow+1), maxCells+1), 0, false
			grow(&height, lastRow)
		}
		if err := e.check(); err != nil || ended.Name.Local != "sheetData" && (e.Rows == 0 || rows < e.Rows) {
			return err
		}
		part = s.cut(part)
		return io.EOF
	})
	return part, err
}

func (e *extent) takeCell(s *scanner, cell element) use {
	if cell.attr("t") != "s" || len(s.text) == 0 {
		return s.takeText()
	}
	index, _ := strconv.Atoi(strings.TrimSpace(string(s.text))) // as the library reads it
	if s.takeText(); index < 0 || index >= len(e.shared) {
		return use{}
	}
	return e.shared[index]
}

func (e *extent) check() error {
	switch {
	case e.cells > maxCells:
		return moreThan(maxCells, "cells, with the empty ones between them")
	case e.unnumbered > maxUnnumbered:
		return moreThan(maxUnnumbered, "rows that are stored without their number")
	}
	return e.checkText(e.text)
}
