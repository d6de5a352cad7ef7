package csvfile

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gabriel-vasile/mimetype"

	"github.com/gatehouse/gatehouse/gateway/tool/csvfile/internal/xlsx"
)

// A workbook is read in memory. These bound its size, packed or not.
const (
	workbookMiB      = 16
	largeWorkbookMiB = 100
)

// A CellType is what a workbook knows of a cell beyond its text.
type CellType = xlsx.Type

// A SheetError says that a workbook's sheet is still to be chosen.
type SheetError struct {
	// Sheets are those that have data.
	Sheets []string
}

func (e *SheetError) Error() string {
	return fmt.Sprintf("the sheets with data are %.1000s", strings.ReplaceAll(strings.Trim(fmt.Sprintf("%q", e.Sheets), "[]"), `" "`, `", "`))
}

func damaged() error {
	return unsupported("a workbook (.xlsx) or a zip archive that is damaged or incomplete", "get it again, or open it in a spreadsheet program and "+saveAgain)
}

// openContainer reads a file that is no text, and may be a workbook.
func openContainer(ctx context.Context, source io.Reader, t *mimetype.MIME, o Options) (*Reader, error) {
	mebibytes := int64(workbookMiB)
	if o.Large {
		mebibytes = largeWorkbookMiB
	}
	content, err := io.ReadAll(io.LimitReader(source, mebibytes<<20+1))
	if err != nil {
		return nil, err
	}
	if isA(t, officeType) {
		return nil, whyOfficeUnsupported(content)
	}
	archive, err := openArchive(content, t, mebibytes)
	if err != nil {
		return nil, err
	}
	limits := xlsx.Limits{Text: 2 * int(mebibytes) << 20}
	if o.MaxRows > 0 {
		limits.Rows = HeadRows + o.MaxRows + 2 // AtEnd looks at one more
	}
	book, err := xlsx.Open(ctx, archive, limits)
	if err != nil {
		return nil, whyUnread(ctx, err)
	}
	return openSheet(ctx, book, o)
}

// whyUnread words an error of the package xlsx.
func whyUnread(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	} else if limit, beyond := errors.AsType[xlsx.LimitError](err); beyond {
		return unsupported(limit.Error(), "save its sheet as CSV")
	}
	return damaged()
}

func openArchive(content []byte, t *mimetype.MIME, mebibytes int64) (*zip.Reader, error) {
	tooLarge := unsupported(fmt.Sprintf("a workbook or an archive of more than %d MiB once it is unpacked", mebibytes), "save its sheet as CSV")
	left := uint64(mebibytes << 20)
	if uint64(len(content)) > left {
		return nil, tooLarge
	}
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, damaged()
	}
	if err := whyNoWorkbook(archive, t); err != nil {
		return nil, err
	}
	for _, part := range archive.File {
		if part.UncompressedSize64 > left {
			return nil, tooLarge
		}
		left -= part.UncompressedSize64
	}
	return archive, nil
}

func openSheet(ctx context.Context, book *xlsx.Workbook, o Options) (*Reader, error) {
	sheets, err := book.Sheets(ctx)
	chosen := slices.IndexFunc(sheets, func(name string) bool { return o.Sheet == "" || strings.EqualFold(name, o.Sheet) })
	switch {
	case err != nil:
		return nil, whyUnread(ctx, err)
	case len(sheets) == 0:
		return nil, &Error{Message: "the workbook is empty: it needs a sheet that is not hidden, with a header row and a row for each record", Unsupported: true}
	case chosen < 0, o.Sheet == "" && len(sheets) > 1:
		return nil, &SheetError{sheets}
	}
	read, whole, err := book.Rows(ctx, sheets[chosen])
	if err != nil {
		return nil, whyUnread(ctx, err)
	}
	rows, width := sheetRows(read)
	if len(rows) == 0 {
		return nil, &Error{Message: "the sheet is empty: it needs a header row, and a row for each record", Unsupported: true}
	}
	// A header is found as in the CSV that a spreadsheet would save, whose rows have one width.
	head := slices.Clone(rows[:min(len(rows), HeadRows)])
	for i, row := range head {
		head[i].Cells = append(slices.Clip(row.Cells), make([]string, width-len(row.Cells))...)
	}
	layout, err := chooseLayout([]Layout{{dialect: dialect{Separator: ','}, Head: head}}, o)
	if err != nil {
		return nil, err
	}
	rows = rows[len(layout.above())+1:]
	return &Reader{Layout: layout, Sheet: sheets[chosen], Sheets: sheets, next: func() (row Row, err error) {
		if len(rows) == 0 && !whole {
			return row, &Error{Message: fmt.Sprintf("the sheet has more than %d rows: split it", o.MaxRows), Unsupported: true}
		} else if len(rows) == 0 {
			return row, io.EOF
		}
		row, rows = rows[0], rows[1:]
		return row, nil
	}}, nil
}

// sheetRows leaves out blank rows, and the empty cells at the end of the others.
func sheetRows(read []xlsx.Row) (rows []Row, width int) {
	lineEnds := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	for _, r := range read {
		row := Row{Place: Place{r.Number, r.Number}}
		for _, cell := range r.Cells {
			row.Cells, row.Types = append(row.Cells, unguard(strings.TrimSpace(lineEnds.Replace(cell.Text)))), append(row.Types, cell.Type)
		}
		if row.Cells = trimEnd(row.Cells); len(row.Cells) > 0 {
			rows, width = append(rows, row), max(width, len(row.Cells))
		}
	}
	return rows, width
}
