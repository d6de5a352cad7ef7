// Package xlsx reads the cells of an Excel workbook by their values, whatever
// their display. It calculates nothing, and writes no file.
package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// The library makes room for every cell left of a row's last, and for every row
// above a sheet's last. It goes through the merged ranges at each cell, and
// through all rows at each that a program has written without its number.
const (
	MaxCells      = 2_000_000
	MaxMerged     = 5_000
	MaxUnnumbered = 20_000
)

// ErrTooManyCells is a workbook beyond one of those limits. Any other error
// means that it is damaged.
var ErrTooManyCells = errors.New("too many cells")

// A Workbook is held in memory.
type Workbook struct {
	file     *excelize.File
	date1904 bool
	formats  map[int]format
}

// Open takes a file that unpacks to at most maxBytes.
func Open(content []byte, maxBytes int64) (*Workbook, error) {
	// With equal limits, no part goes to a temporary file.
	file, err := excelize.OpenReader(bytes.NewReader(content), excelize.Options{UnzipSizeLimit: maxBytes, UnzipXMLSizeLimit: maxBytes, RawCellValue: true})
	if err != nil {
		return nil, err
	}
	var size extent
	for _, part := range file.Pkg.Range {
		if text, _ := part.([]byte); bytes.Contains(text, []byte("sheetData")) {
			if err := size.add(text); err != nil {
				return nil, err
			}
		}
	}
	props, err := file.GetWorkbookProps()
	if err == nil && len(file.GetSheetList()) == 0 {
		err = errors.New("no sheet")
	}
	return &Workbook{file, props.Date1904 != nil && *props.Date1904, map[int]format{}}, err
}

// An extent is the room that sheets take once they are loaded.
type extent struct{ cells, merged, unnumbered int }

func (e *extent) add(sheet []byte) error {
	decoder, height, width := xml.NewDecoder(bytes.NewReader(sheet)), 0, 0
	grow := func(size *int, to int) { e.cells, *size = e.cells+max(to-*size, 0), max(to, *size) }
	for e.cells <= MaxCells && e.merged <= MaxMerged && e.unnumbered <= MaxUnnumbered {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		element, _ := token.(xml.StartElement)
		var place string
		for _, a := range element.Attr {
			if a.Name.Local == "r" {
				place = a.Value
			}
		}
		// Without a place, a row or a cell follows the one before.
		switch element.Name.Local {
		case "row":
			row, _ := strconv.Atoi(place)
			if row <= height {
				e.unnumbered++
			}
			grow(&height, min(max(row, height+1), MaxCells+1))
			width = 0
		case "c":
			column, row, _ := excelize.CellNameToCoordinates(place)
			grow(&height, row)
			grow(&width, max(column, width+1))
		case "mergeCell":
			e.merged++
		}
	}
	return ErrTooManyCells
}

// Sheets lists those that are not hidden, and have a value.
func (w *Workbook) Sheets() (names []string, err error) {
	for _, name := range w.file.GetSheetList() {
		visible, err := w.file.GetSheetVisible(name)
		if err == nil && visible {
			err = w.eachRow(name, func(_ int, values []string) bool {
				found := strings.TrimSpace(strings.Join(values, "")) != ""
				if found {
					names = append(names, name)
				}
				return !found
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// eachRow gives the rows that have cells, until yield returns false.
func (w *Workbook) eachRow(sheet string, yield func(number int, values []string) bool) error {
	rows, err := w.file.Rows(sheet)
	if err != nil {
		return err
	}
	for number := 1; rows.Next(); number++ {
		values, err := rows.Columns()
		if err != nil {
			return err
		}
		if len(values) > 0 && !yield(number, values) {
			break
		}
	}
	return rows.Close()
}

// A Row has the number that a spreadsheet shows.
type Row struct {
	Number int
	Cells  []Cell
}

// Rows reads a sheet. A merged range has its value in its first cell.
func (w *Workbook) Rows(sheet string) (rows []Row, err error) {
	var fault error
	err = w.eachRow(sheet, func(number int, values []string) bool {
		row := Row{number, make([]Cell, len(values))}
		for i := 0; i < len(values) && fault == nil; i++ {
			row.Cells[i], fault = w.cell(sheet, i+1, number, values[i])
		}
		if slices.ContainsFunc(row.Cells, func(c Cell) bool { return c.Text != "" }) {
			rows = append(rows, row)
		}
		return fault == nil
	})
	return rows, errors.Join(err, fault)
}
