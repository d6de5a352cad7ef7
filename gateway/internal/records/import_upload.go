package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// maxFileColumns bounds a page that has a choice of fields for each.
const maxFileColumns = 500

// maxFileRows is where reading stops, as bulk_create refuses a file with more.
const maxFileRows = 1000

// An Upload is a CSV file or a workbook, and how to read it. Rows have a spreadsheet's numbers.
type Upload struct {
	Content string

	// Sheet is empty for a CSV, and for a workbook that has just been chosen.
	Sheet string

	// HeaderRow is 0 for a file that has just been chosen.
	HeaderRow int
	Mapping

	// KeepRows are imported although they look like duplicates or totals.
	KeepRows []int

	// Read sets the rest. File is nil if the file can't be read.
	File *csvfile.Reader
	rows []csvfile.Row

	// Remembered says that the columns have their fields from an earlier file.
	Remembered bool

	// Remapped says that they don't have the fields that were sent with this one.
	Remapped bool

	// Guessed and DataAbove are those of the layout in which the header was found.
	Guessed   bool
	DataAbove int
}

func refuseFile(format string, args ...any) error {
	return &Refusal{Outcome: dispatch.Denied, Message: fmt.Sprintf(format, args...)}
}

// Read finds the header, and gives each column a field: the one that was sent, or
// else that of an earlier mapping, or else the one that its header names.
func (u *Upload) Read(ctx context.Context, m *Model, earlier []Mapping) error {
	names, isNew := m.headerNames(), u.HeaderRow == 0
	var err error
	if isNew {
		err = u.findHeader(ctx, names, earlier)
	}
	if err == nil {
		err = u.readRows(ctx, names)
	}
	// JSON would replace the bad bytes without a word.
	fault, faulty := errors.AsType[*csvfile.Error](err)
	switch {
	case u.Sheet == "" && (!faulty || !fault.Unsupported) && (!utf8.ValidString(u.Content) || strings.ContainsRune(u.Content, 0)):
		return refuseFile("the file is not UTF-8 text: save it as “CSV UTF-8” or as an Excel workbook (.xlsx), and choose it again")
	case faulty && fault.Row > 0:
		return refuseFile("the file can't be read from row %d on, as %s", fault.Row, fault.Message)
	case faulty:
		return refuseFile("%s", fault.Message)
	case err != nil:
		return err
	}

	sent, named := u.Mapping, mappingByName(u.File.Header.Headers(), names)
	if named.SameColumns(sent) {
		u.Remapped = !named.adopt(sent, m)
	} else if i := slices.IndexFunc(earlier, named.SameColumns); i >= 0 {
		named.adopt(earlier[i], m)
		u.Remembered, u.Remapped = true, len(sent.Columns) > 0
		if isNew {
			u.Mapping = earlier[i]
		}
	} else {
		u.Remapped = len(sent.Columns) > 0
	}
	u.Columns, u.Duplicates = named.Columns, cmp.Or(u.Duplicates, "skip_identical")
	if u.MatchOn != "" && !m.takes(u.MatchOn) {
		u.MatchOn, u.OnMatch, u.Remapped = "", "", !isNew
	}
	return nil
}

// open takes the first sheet with data until another is chosen.
func (u *Upload) open(ctx context.Context, names csvfile.Names) (*csvfile.Reader, error) {
	file, err := csvfile.OpenContext(ctx, strings.NewReader(u.Content), csvfile.Options{HeaderRow: u.HeaderRow, Known: names.Has, Sheet: u.Sheet, MaxRows: maxFileRows})
	if choice, open := errors.AsType[*csvfile.SheetError](err); open && u.Sheet != choice.Sheets[0] {
		u.Sheet = choice.Sheets[0]
		return u.open(ctx, names)
	} else if err == nil {
		u.Sheet = file.Sheet
	}
	return file, err
}

// findHeader prefers a row that was the header of an earlier file.
func (u *Upload) findHeader(ctx context.Context, names csvfile.Names, earlier []Mapping) error {
	file, err := u.open(ctx, names)
	if err != nil {
		return err
	}
	for _, mapping := range earlier {
		for _, row := range file.Head {
			if mapping.SameColumns(mappingByName(row.Headers(), nil)) {
				u.HeaderRow = row.Row
				return nil
			}
		}
	}
	u.HeaderRow, u.Guessed, u.DataAbove = file.Header.Row, file.Guessed, file.DataAbove.Row
	return nil
}

// readRows opens the file as bulk_create will.
func (u *Upload) readRows(ctx context.Context, names csvfile.Names) error {
	file, err := u.open(ctx, names)
	if err != nil {
		return err
	}
	if len(file.Header.Headers()) > maxFileColumns {
		return refuseFile("the file has more than %d columns: remove those that you don't need", maxFileColumns)
	}
	for {
		row, err := file.Next()
		if errors.Is(err, io.EOF) || file.Sheet != "" && len(u.rows) > maxFileRows {
			u.File = file
			return nil
		} else if err != nil {
			return err
		}
		u.rows = append(u.rows, row)
	}
}

// checkColumns refuses a mapping that fills no field, or one twice that is not text.
func (u *Upload) checkColumns(m *Model) error {
	filledBy := map[string]string{}
	for _, c := range u.Columns {
		if first, taken := filledBy[c.Field]; taken && !m.joins(c.Field) {
			return refuseFile("the columns “%s” and “%s” both fill %s: leave one out", first, c.Header, m.field(c.Field).Label)
		} else if c.Field != "" {
			filledBy[c.Field] = c.Header
		}
	}
	switch _, hasKey := filledBy[u.MatchOn]; {
	case len(filledBy) == 0:
		return refuseFile("no column has a field yet: check the header row, and choose the fields below")
	case u.OnMatch == "update" && !hasKey:
		return refuseFile("to update records, rows must find them by one of the file's columns: choose its field under “Match records by”")
	}
	return nil
}

func (m *Model) joins(field string) bool {
	kind := m.field(field).Kind
	return kind == recordapi.Text || kind == recordapi.Longtext
}

func (u *Upload) row(number int) csvfile.Row {
	if i, ok := slices.BinarySearchFunc(u.rows, number, func(r csvfile.Row, n int) int { return r.Row - n }); ok {
		return u.rows[i]
	}
	return csvfile.Row{}
}

// cell is what a row has for a field, or "".
func (u *Upload) cell(row int, field string) string {
	var parts []string
	for i, c := range u.Columns {
		if text, _ := u.row(row).Cell(i); field != "" && c.Field == field && text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, " ")
}
