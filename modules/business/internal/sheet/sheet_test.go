package sheet

import (
	"context"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

func readAll(text string, o Options) (rows []Row, notes []string, err error) {
	o.Advice = Advice{Columns: "map it", DateOrder: "give the order", LeaveOut: "leave it out"}
	o.Fields = []*model.Field{
		{Name: "contact_name", Kind: model.Text},
		{Name: "city", Kind: model.Text},
		{Name: "list_price_minor", Kind: model.Money},
		{Name: "count", Kind: model.Number},
		{Name: "weight", Kind: model.Decimal},
		{Name: "tax_rate_bp", Kind: model.Decimal},
		{Name: "active", Kind: model.Bool},
		{Name: "day", Kind: model.Date},
		{Name: "at", Kind: model.Datetime},
		{Name: "stage", Kind: model.Select, Options: []string{"new", "in_progress"}},
	}
	r, err := Open(context.Background(), iotest.OneByteReader(strings.NewReader(text)), o)
	for err == nil {
		var row Row
		if row, err = r.Next(); errors.Is(err, io.EOF) {
			return rows, r.Notes, nil
		}
		rows = append(rows, row)
	}
	return nil, nil, err
}

func TestWaysToSave(t *testing.T) {
	const clean = "contact_name,city\n\"Zoë, \"\"Z\"\"\",Köln\n12\" Pizza,\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	const semicolons = "Contact Name;CITY\n\"Zoë, \"\"Z\"\"\";Köln\n12\" Pizza;"
	for name, c := range map[string]struct {
		text    string
		options Options
		lines   [2]int
		note    string
	}{
		"clean":        {text: clean, lines: [2]int{2, 3}},
		"BOM":          {text: "\ufeff" + clean, lines: [2]int{2, 3}},
		"UTF-16":       {text: utf16, lines: [2]int{2, 3}},
		"Windows-1252": {text: strings.NewReplacer("ë", "\xeb", "ö", "\xf6").Replace(clean), options: Options{Encoding: "windows-1252"}, lines: [2]int{2, 3}},
		"CRLF":         {text: strings.ReplaceAll(clean, "\n", "\r\n"), lines: [2]int{2, 3}},
		"CR":           {text: strings.ReplaceAll(clean, "\n", "\r"), lines: [2]int{2, 3}},
		"semicolons":   {text: semicolons, lines: [2]int{2, 3}},
		"tabs":         {text: strings.ReplaceAll(semicolons, ";", "\t"), lines: [2]int{2, 3}},
		"sep line":     {text: "sep=|\r\n" + strings.ReplaceAll(semicolons, ";", "|"), lines: [2]int{3, 4}},
		"blank rows":   {text: "\n" + strings.ReplaceAll(clean, "\n", "\n , \n"), lines: [2]int{4, 6}},
		"titles":       {text: "City\nExported, today;\n\n" + semicolons, lines: [2]int{5, 6}, note: "line 4"},
		"padded":       {text: " contactName , \"city\" \n \"Zoë, \"\"Z\"\"\" ,\u00a0Köln \n 12\" Pizza , \n", lines: [2]int{2, 3}},
		"trailing":     {text: strings.ReplaceAll(clean, "\n", ",\n"), lines: [2]int{2, 3}},
		"rows trail":   {text: "contact_name;city\nZoë, \"Z\";Köln;\n12\" Pizza;;\n", lines: [2]int{2, 3}},
		"empty column": {text: ";contact_name;city\n;Zoë, \"Z\";Köln\n;12\" Pizza;\n", lines: [2]int{2, 3}},
		"mapped": {text: "Who;Note;city\nZoë, \"Z\";\"a\r\nb\";Köln\n12\" Pizza;x;\n", lines: [2]int{2, 4},
			options: Options{Columns: map[string]string{"who": "contact_name", "Note": ""}}},
		"unknown ignored": {text: "Fax;contact_name;city\n1;Zoë, \"Z\";Köln\n2;12\" Pizza;\n", lines: [2]int{2, 3},
			options: Options{IgnoreUnknown: true}, note: `column 1, "Fax"`},
	} {
		want := []Row{
			{Values: map[string]any{"contact_name": `Zoë, "Z"`, "city": "Köln"}},
			{Values: map[string]any{"contact_name": `12" Pizza`}},
		}
		want[0].Source.Line, want[1].Source.Line = c.lines[0], c.lines[1]
		rows, notes, err := readAll(c.text, c.options)
		for i := range rows {
			rows[i].Source.Row, rows[i].Source.Cells = 0, nil
		}
		if err != nil || !reflect.DeepEqual(rows, want) {
			t.Errorf("%s: got %v, %v; want %v", name, rows, err, want)
		}
		if got := strings.Join(notes, " "); !strings.Contains(got, c.note) || c.note == "" && got != "" {
			t.Errorf("%s: the notes are %q, want %q", name, got, c.note)
		}
	}
}

func TestRefusedSheets(t *testing.T) {
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{text: " \n,\n", want: "no header"},
		{text: "", want: "empty"},
		{text: "SECRET,Bonn\n", want: "no header"},
		{text: "city,Fax\nSECRET,1\n", want: `line 1: no field that can be filled matches column 2, "Fax"`},
		{text: "city,City\n", want: "both fill city"},
		{text: "List Price,list_price_minor\n", want: "both fill list_price_minor"},
		{text: "SECRET,b,c\ncity,day,count\n", want: "line 1: this looks like data"},
		{text: "city\nBonn\n\"SECRET\nKöln\n", want: "line 3: a quote is never closed"},
		{text: "city\n\"SECRET\nBonn\n\"Köln\"\n", want: "line 2: a quoted cell goes on"},
		{text: "city\n\"" + strings.Repeat("x", 4<<20), want: "longer than 4 MiB"},
		{text: "city\nBonn\nSECRET\xf6\n", want: "line 3: some bytes are not text"},
		{text: "\ufeffcity\nSECRET\xf6\n", want: "--encoding"},
		{text: "c\x00i\x00t\x00y\x00\n\x00", want: "--encoding"},
		{text: "city\nSECRET\x81\n", options: Options{Encoding: "shift_jis"}, want: "--encoding"},
		{text: "city\n", options: Options{Encoding: "runes"}, want: `--encoding "runes" is unknown`},
		{text: "city\n", options: Options{DateOrder: "ymd"}, want: "dmy or mdy"},
		{text: "city\n", options: Options{Columns: map[string]string{"Town": "city"}}, want: `no column "Town"`},
		{text: "Town\n", options: Options{Columns: map[string]string{"Town": "town"}}, want: "is no field"},
	} {
		_, _, err := readAll(c.text, c.options)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestMisshapenRows(t *testing.T) {
	for text, want := range map[string]string{
		"contact_name,city\nAcme, Inc,Bonn\n":       "put quotes around",
		"contact_name,city\nAcme, Inc,\nBeta,Ulm\n": "put quotes around",
		"contact_name,city,\nAcme, Inc,Bonn\n":      "put quotes around",
		"contact_name,city\nTotal: 2\n":             "give every column a cell",
		"contact_name,city\ncontact_name,city\n":    "repeats the header",
		"contact_name,,city\nAcme,x,Bonn\n":         "column 2 has a value but no header",
	} {
		rows, _, err := readAll(text, Options{})
		if err != nil || len(rows[0].Problems) != 1 || !strings.Contains(rows[0].Problems[0].Message, want) {
			t.Errorf("%q: got %v, %v; want %q", text, rows, err, want)
		}
	}
}

func TestTotalRow(t *testing.T) {
	rows, _, err := readAll("contact_name,List Price\nAcme,1.50\nBeta,1.50\nTotal,4\nTOTAL:,7.00\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []int{0, 0, 0, 1} {
		if len(rows[i].Problems) != want {
			t.Errorf("line %d has the faults %v, want %d", rows[i].Source.Line, rows[i].Problems, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"city,List Price\nBonn,\"1.234,50\"\n", "sep=;\rday;at\r3 Apr 2026;2026-04-03 1:05 pm +01\r", "\xff\xfec\x00",
		"Title\n\ncount\tactive\n(1 000)\tYES\n", "city,,\n \"a\"\"b\" ,\n\"", "stage,list_price\nIn Progress,-€.5",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rows, _, err := readAll(text, Options{})
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Fatalf("%v is no *Error", err)
		}
		last := 1
		for _, row := range rows {
			if row.Source.Line <= last || len(row.Values)+len(row.Problems) == 0 {
				t.Fatalf("after line %d comes %+v", last, row)
			}
			last = row.Source.Line
		}
	})
}

func TestANumberGoesByItsNameOrItsLabel(t *testing.T) {
	for _, header := range []string{"tax_rate_bp", "Tax rate (basis points)"} {
		r, err := Open(t.Context(), strings.NewReader(header+"\n1900\n"), Options{Fields: []*model.Field{{Name: "tax_rate_bp", Kind: model.Number}}})
		if err != nil || r.Bindings()[0].Field != "tax_rate_bp" {
			t.Errorf("%q fills no field: %v", header, err)
		}
	}
}
