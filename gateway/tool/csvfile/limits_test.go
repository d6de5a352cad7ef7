package csvfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

// withShared is a workbook whose one sheet has a header, and rows that all use one shared string.
func withShared(t *testing.T, text string, rows int) []byte {
	return withParts(t, strings.Repeat(`<row><c t="s"><v>0</v></c><c><v>1</v></c></row>`, rows), "xl/sharedStrings.xml", `<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><si><t>`+text+`</t></si></sst>`)
}

func TestExpandedTextIsBounded(t *testing.T) {
	for want, content := range map[string][]byte{
		"32 MiB of text":       withShared(t, strings.Repeat("Terms apply. ", 2000), 2000),
		"MiB of text, with":    withShared(t, strings.Repeat("Terms_x000B_", 2000), 100),
		"text counted":         withSheet(t, `<row><c t="inlineStr"><is><t>`+strings.Repeat("&#95;x000D_", 50_000)+`</t></is></c></row>`),
		"bytes in a formula":   withSheet(t, `<row><c><f>`+strings.Repeat("1+", 20_000)+`1</f></c></row>`),
		"1000 number formats":  withParts(t, "", "xl/styles.xml", `<styleSheet><numFmts>`+strings.Repeat(`<numFmt/>`, 1001)+`</numFmts></styleSheet>`),
		"more than 1024 bytes": withParts(t, "", "xl/styles.xml", `<styleSheet><numFmts><numFmt formatCode="`+strings.Repeat("0", 1025)+`"/></numFmts></styleSheet>`),
		"1000 columns":         withSheet(t, `<row><c r="XFD2"><v>1</v></c></row>`),
		"1000 sheets":          withParts(t, "", "xl/workbook.xml", `<workbook><sheets>`+strings.Repeat(`<sheet/>`, 1001)+`</sheets></workbook>`),
	} {
		_, err := rowsOf(content, "")
		if fault, ok := errors.AsType[*Error](err); !ok || !fault.Unsupported || !strings.Contains(fault.Message, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	rows, err := rowsOf(withShared(t, strings.Repeat("A line_x000D_\n", 1000)+"_x005F_x000D__x0041_", 200), "")
	must(t, err)
	if len(rows) != 200 || rows[199].Cells[0] != strings.Repeat("A line\n", 1000)+"_x000D_A" {
		t.Errorf("got %d rows, such as %.40q", len(rows), rows[0].Cells[0])
	}
}

func TestAWorkbookIsReadAsFarAsTheRowLimit(t *testing.T) {
	const filled, blank = `<row><c><v>1</v></c></row>`, `<row><c t="inlineStr"><is><t> _x0020_</t></is></c></row>`
	for _, c := range []struct {
		rows, want string
		least      int
	}{
		{strings.Repeat(filled, 100) + "<never read", "the sheet has more than 10 rows: split it", 12},
		{strings.Repeat(blank, 100) + strings.Repeat(filled, 10), io.EOF.Error(), 10},
	} {
		r, err := Open(bytes.NewReader(withSheet(t, c.rows)), Options{MaxRows: 10, Known: Names{"name": "name"}.Has})
		n := -1
		for ; err == nil; n++ {
			_, err = r.Next()
		}
		if err.Error() != c.want || n < c.least {
			t.Errorf("got %v after %d rows, want %s", err, n, c.want)
		}
	}
}

// countdown is cancelled once it has been asked so often.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestAWorkbookCanBeCancelledAtAnyPoint(t *testing.T) {
	content := withShared(t, "Tea", 20)
	for n := 0; ; n++ {
		ctx := &countdown{t.Context(), n}
		_, err := OpenContext(ctx, bytes.NewReader(content), Options{Known: Names{"name": "name"}.Has})
		if ctx.left >= 0 && err == nil && n > 40 {
			return
		} else if !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled at check %d, got %v", n, err)
		}
	}
}

func TestCodesAreShownAsInTheSheet(t *testing.T) {
	const zip, phone = `[<=99999]00000;00000\-0000`, `[<=9999999]###\-####;\(###\)\ ###\-####`
	for _, c := range []struct {
		format string
		value  float64
		want   string
	}{
		{`00000;@`, 1067, "01067|"},
		{`00000_)`, 1067, "01067|"},
		{`[$-407]00000`, 1067, "01067|"},
		{`000`, 1067, "1067|"},
		{`00000\-0000`, 12345678, "012345678|01234-5678"},
		{`000-00-0000`, 1234567, "001234567|001-23-4567"},
		{`0#" "##" "##" "##" "##`, 612345678, "0612345678|06 12 34 56 78"},
		{`0#\.##\.##`, 61234, "061234|06.12.34"},
		{`"T-"000`, 7, "007|T-007"},
		{zip, 1067, "01067|"},
		{zip, 10671234, "010671234|01067-1234"},
		{phone, 2125550100, "2125550100|(212) 555-0100"},
		{`00000`, 1.5, "1.5|"},
		{`#,##0`, 1067, "1067|"},
		{`0.00`, 7, "7|"},
		{`0\ "€"`, 7, "7|"},
	} {
		book := excelize.NewFile()
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &c.format})
		must(t, errors.Join(err, book.SetSheetCol("Sheet1", "A1", &[]any{"Name", c.value}), book.SetCellStyle("Sheet1", "A2", "A2", style)))
		content, err := book.WriteToBuffer()
		must(t, err)
		rows, err := rowsOf(content.Bytes(), "")
		must(t, err)
		if text, kind := rows[0].Cell(0); fmt.Sprint(text, "|", kind.Shown) != c.want {
			t.Errorf("%v as %s: got %s|%s, want %s", c.value, c.format, text, kind.Shown, c.want)
		}
	}
}
