package csvfile

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample reads a file that the program in its name wrote.
func sample(t *testing.T, name string) []byte {
	content, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return content
}

func rowsOf(content []byte, sheet string) (rows []Row, err error) {
	r, err := Open(bytes.NewReader(content), Options{Sheet: sheet, Known: func(cell string) bool { return cell == "Text" || cell == "Name" }})
	for err == nil {
		var row Row
		if row, err = r.Next(); errors.Is(err, io.EOF) {
			return rows, nil
		}
		rows = append(rows, row)
	}
	return nil, err
}

func TestWorkbooksOfOtherPrograms(t *testing.T) {
	for name, formula := range map[string]string{"xlsxwriter-1904.xlsx": "2.468", "gnumeric.xlsx": "2.468", "openpyxl.xlsx": "=E3*2"} {
		rows, err := rowsOf(sample(t, name), "Teas")
		must(t, err)
		want := []string{"Zoë", "007", "01067", "4006381333931", "1.234", "0.3", "8.875%", "1500", "2026-04-03", "2026-04-03 14:30:00", "TRUE", formula, "09:05"}
		if len(rows) != 2 || !slices.Equal(rows[0].Cells, want) || rows[0].Row != 3 || rows[1].Row != 5 {
			t.Fatalf("%s: got %v, want %v", name, rows, want)
		}
		types := rows[0].Types
		if types[1].Number || !types[4].Number || types[7].Currency != "¥" || !types[9].Time || (types[11].Fault != "") != (formula[0] == '=') {
			t.Errorf("%s: the types are %+v", name, types)
		}
	}
}

// archiveOf takes names and contents in turn.
func archiveOf(t *testing.T, parts ...string) []byte {
	var content bytes.Buffer
	w := zip.NewWriter(&content)
	for part := range slices.Chunk(parts, 2) {
		file, err := w.Create(part[0])
		must(t, err)
		_, err = io.WriteString(file, part[1])
		must(t, err)
	}
	must(t, w.Close())
	return content.Bytes()
}

// withSheet is a workbook whose one sheet has these rows below a header.
func withSheet(t *testing.T, rows string) []byte { return withParts(t, rows) }

// withParts also takes the names and contents of other parts, in turn.
func withParts(t *testing.T, rows string, others ...string) []byte {
	content := sample(t, "openpyxl.xlsx")
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	must(t, err)
	parts := []string{"xl/worksheets/sheet1.xml", `<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>` +
		`<row><c t="inlineStr"><is><t>Name</t></is></c></row>` + rows + `</sheetData></worksheet>`}
	parts = append(parts, others...)
	for _, file := range archive.File {
		if text, err := fs.ReadFile(archive, file.Name); err == nil && !slices.Contains(parts, file.Name) {
			parts = append(parts, file.Name, string(text))
		}
	}
	return archiveOf(t, parts...)
}

func TestStoredValues(t *testing.T) {
	for cell, want := range map[string]string{
		`<c><v>19.989999999999998</v></c>`:            "19.99",
		`<c><v>5.5511151231257827E-17</v></c>`:        "0",
		`<c><v>1.23456789012E+11</v></c>`:             "123456789012",
		`<c><v>1234567890123456789</v></c>`:           "1234567890123456789",
		`<c><v>1234567890123450</v></c>`:              "!more than 15 digits",
		`<c><v>1.2345678901234501E+18</v></c>`:        "!more than 15 digits",
		`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`:       "!error of a formula",
		`<c t="str"><f>"0"&amp;7</f><v>07</v></c>`:    "07",
		`<c t="b"><v>0</v></c>`:                       "FALSE",
		`<c t="d"><v>2026-04-03T00:00:00.000</v></c>`: "2026-04-03",
	} {
		rows, err := rowsOf(withSheet(t, "<row>"+cell+"</row>"), "")
		must(t, err)
		text, kind := rows[0].Cell(0)
		if fault, faulty := strings.CutPrefix(want, "!"); faulty && !strings.Contains(kind.Fault, fault) || !faulty && (text != want || kind.Fault != "") {
			t.Errorf("%s: got %q, %+v; want %q", cell, text, kind, want)
		}
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(`<row r="3"><c r="B3" s="1" t="n"><v>1.5</v></c><c t="s"><v>0</v></c><c><f t="shared" ref="C3:C4" si="0">A1</f></c></row>`)
	f.Add(`<row r="2"><c r="C2"><v>2</v></c></row></sheetData><mergeCells><mergeCell ref="A2:B3"/></mergeCells><sheetData>`)
	f.Fuzz(func(t *testing.T, rows string) {
		_, err := rowsOf(withSheet(t, rows), "")
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Fatalf("%v is no *Error", err)
		}
	})
}

func TestASheetIsChosen(t *testing.T) {
	if _, err := rowsOf(sample(t, "xlsxwriter-1904.xlsx"), ""); err != nil {
		t.Errorf("an empty sheet or a hidden one counts: %v", err)
	}
	book := excelize.NewFile()
	for _, sheet := range []string{"Teas", "Spices"} {
		_, err := book.NewSheet(sheet)
		must(t, errors.Join(err, book.SetSheetCol(sheet, "A1", &[]string{"Name", sheet + " 1"})))
	}
	content, err := book.WriteToBuffer()
	must(t, err)
	for _, sheet := range []string{"", "Coffees"} {
		if _, err := rowsOf(content.Bytes(), sheet); fmt.Sprint(err) != `the sheets with data are "Teas", "Spices"` {
			t.Errorf("%q: got %v", sheet, err)
		}
	}
	if rows, err := rowsOf(content.Bytes(), "spices"); err != nil || rows[0].Cells[0] != "Spices 1" {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestOtherFilesAreCalledWhatTheyAre(t *testing.T) {
	var picture, packed, encrypted, empty bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))))
	must(t, gzip.NewWriter(&packed).Close())
	must(t, excelize.NewFile().Write(&encrypted, excelize.Options{Password: "tea"}))
	must(t, excelize.NewFile().Write(&empty))
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{sample(t, "gnumeric.xls"), "(.xls): save it as"},
		{sample(t, "gnumeric.ods"), "(.ods): save it as"},
		{archiveOf(t, "Index/Document.iwa", ""), "Numbers"},
		{archiveOf(t, "xl/workbook.bin", ""), ".xlsb"},
		{archiveOf(t, "[Content_Types].xml", "", "word/document.xml", ""), ".docx"},
		{archiveOf(t, "teas.csv", "Name\nChai\n"), "an archive (.zip): unpack it"},
		{packed.Bytes(), "an archive (.gz)"},
		{picture.Bytes(), "an image (.png)"},
		{[]byte("%PDF-1.4\nName\n"), "PDF"},
		{[]byte("<html><table><tr><td>Name</td></tr></table>"), "web page"},
		{[]byte(`[{"Name": "Chai", "SKU": "1"}]`), "JSON"},
		{encrypted.Bytes(), "remove the password"},
		{empty.Bytes(), "the workbook is empty"},
		{sample(t, "gnumeric.xlsx")[:2000], "damaged"},
		{archiveOf(t, "xl/workbook.xml", "<"), "damaged"},
		{withSheet(t, `<row><c><v>1</v></c></row><row><c><v>2`), "damaged"},
		{withSheet(t, strings.Repeat(" ", 16<<20)), "more than 16 MiB"},
		{withSheet(t, strings.Repeat(`<row><c r="XFD2"/></row>`, 200)), "more than 2000000 cells"},
		{withSheet(t, strings.Repeat(`<row/>`, 20_000)), "without their number"},
	} {
		_, err := rowsOf(c.content, "")
		if fault, ok := errors.AsType[*Error](err); !ok || !fault.Unsupported || !strings.Contains(fault.Message, c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	for _, text := range []string{"BMW,Name\n1,A\n", "MZ,Name\n1,A\n", "<b>Teas</b>\nName\nA\n", "PK,Name\n1,A\n"} {
		if rows, err := rowsOf([]byte(text), ""); len(rows) != 1 {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
