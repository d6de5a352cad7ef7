// Package xlsx reads the cells of an Excel workbook by their values, whatever
// their display. It calculates nothing, and writes no file.
package xlsx

import (
	"archive/zip"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A Workbook is held in memory.
type Workbook struct {
	file     *excelize.File
	limits   Limits
	date1904 bool
	formats  map[int]format
}

// Open takes an archive whose unpacked size the caller has bounded. The workbook can
// be read until ctx is done. An error but that of ctx or a LimitError means that it is damaged.
func Open(ctx context.Context, archive *zip.Reader, limits Limits) (*Workbook, error) {
	file, err := load(ctx, archive, limits)
	if err != nil {
		return nil, err
	}
	props, err := file.GetWorkbookProps()
	if err == nil && len(file.GetSheetList()) == 0 {
		err = errors.New("no sheet")
	}
	return &Workbook{file, limits, props.Date1904 != nil && *props.Date1904, map[int]format{}}, err
}

// Sheets lists those that are not hidden, and have a value.
func (w *Workbook) Sheets(ctx context.Context) (names []string, err error) {
	for _, name := range w.file.GetSheetList() {
		visible, err := w.file.GetSheetVisible(name)
		if err == nil && visible {
			err = w.eachRow(ctx, name, func(_ int, values []string) bool {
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
func (w *Workbook) eachRow(ctx context.Context, sheet string, yield func(number int, values []string) bool) error {
	rows, err := w.file.Rows(sheet)
	if err != nil {
		return err
	}
	for number := 1; ctx.Err() == nil && rows.Next(); number++ {
		values, err := rows.Columns()
		if err != nil {
			return err
		}
		if len(values) > 0 && !yield(number, values) {
			break
		}
	}
	return errors.Join(ctx.Err(), rows.Close()) // the library takes a failed read for the end
}

// A Row has the number that a spreadsheet shows.
type Row struct {
	Number int
	Cells  []Cell
}

// Rows reads a sheet, which may not be whole if it reaches Limits.Rows. A merged
// range has its value in its first cell.
func (w *Workbook) Rows(ctx context.Context, sheet string) (rows []Row, whole bool, err error) {
	var fault error
	size := 0
	err = w.eachRow(ctx, sheet, func(number int, values []string) bool {
		if len(values) > maxColumns {
			fault = moreThan(maxColumns, "columns")
			return false
		}
		row := Row{number, make([]Cell, len(values))}
		for i := 0; i < len(values) && fault == nil; i++ {
			row.Cells[i], fault = w.cell(sheet, i+1, number, values[i])
			// Formats and shared formulas add text that the sheet doesn't hold.
			size += len(row.Cells[i].Text) + len(row.Cells[i].Shown)
			fault = errors.Join(fault, ctx.Err(), w.limits.checkText(size))
		}
		if slices.ContainsFunc(row.Cells, func(c Cell) bool { return strings.TrimSpace(c.Text) != "" }) {
			rows = append(rows, row)
		}
		return fault == nil
	})
	return rows, w.limits.Rows == 0 || len(rows) < w.limits.Rows, errors.Join(err, fault)
}
