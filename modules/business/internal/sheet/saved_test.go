package sheet

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

func TestDecimalsAndRates(t *testing.T) {
	for _, c := range []struct {
		header, want string
		cells        []string
	}{
		{"weight", "1.5", []string{"1,5", "1.5", "1.5000"}},
		{"weight", "!is ambiguous", []string{"2.250", "2,250"}},
		{"Tax rate", "1900", []string{"19", "19%", "19,0 %"}},
		{"Tax rate", "887.5", []string{"8,875 %", "8.875"}},
		{"Tax rate", "!is over 100", []string{"1900"}},
		{"Tax rate", "!is below 1", []string{"0.07"}},
		{"Tax rate %", "50", []string{"0.5", "0,5%"}},
		{"tax_rate_bp", "1900", []string{"1900", "19%"}},
		{"Tax rate (basis points)", "19", []string{"19"}},
	} {
		for _, cell := range c.cells {
			if got := readCell(c.header, cell, ""); got != c.want && (c.want[0] != '!' || !strings.HasPrefix(got, c.want)) {
				t.Errorf("%s %q: got %q, want %q", c.header, cell, got, c.want)
			}
		}
	}
}

func TestShortRowsAndNotes(t *testing.T) {
	const record, warned, refused = "a record", "a warning", "an error"
	for line, want := range map[string]string{
		"B,Bonn": record, "B,,": record, "Source Ltd,,": record, "\nJo van Dam,,": record,
		"B": warned, "\nB": warned, "Jo van Dam": warned, "24 Hours": warned,
		"Page 3 Media,,": record, "Page 3 Media": warned, "Created by Kim,,": warned, "Suppliers:,,": warned,
		"Exported on 2026-12-31": refused, "Exported by Ann,": refused, "(2 rows)": refused, "Page 1 of 2": refused, "Suppliers:": refused,
		"Total: 2": refused, "Total 1500": refused, "\nAll prices exclude tax": refused, "B;Bonn;5": refused, "# a comment": refused, "```": refused,
	} {
		text := "contact_name,city,count\nA,Oslo\n" + line + "\n"
		rows, _, err := readAll(text, Options{})
		if err != nil || !reflect.DeepEqual(rows[0].Values, map[string]any{"contact_name": "A", "city": "Oslo"}) || rows[0].Resembles != "" {
			t.Fatalf("%q: got %v, %v", line, rows, err)
		}
		got := record
		if rows[1].Total == recordapi.PossibleNote {
			got = refused
		} else if rows[1].Resembles == recordapi.PossibleNote {
			got = warned
		}
		if got != want {
			t.Errorf("%q gives %s, want %s", line, got, want)
		}
		if kept, _, _ := readAll(text, Options{KeepRows: []int{rows[1].Source.Row}}); len(kept[1].Problems) > 0 {
			t.Errorf("%q can't be kept: %v", line, kept[1].Problems)
		}
	}
}

func TestJoinedColumns(t *testing.T) {
	const file = "Last Name,city,First Name\nExample,Oslo,Pat\nSolo,Oslo\n,Oslo,Kim\n,Oslo,\n"
	both := map[string]string{"First Name": "contact_name", "Last Name": "contact_name"}
	for _, c := range []struct {
		options Options
		want    string
	}{
		{Options{Columns: both}, "[Pat Example Solo Kim <nil>]"},
		{Options{ColumnFields: []string{"contact_name", "city", "contact_name"}}, "[Pat Example Solo Kim <nil>]"},
		{Options{Columns: both, ColumnOrder: []string{"last name", "First Name"}}, "[Example Pat Solo Kim <nil>]"},
	} {
		rows, notes, err := readAll(file, c.options)
		var names []any
		for _, row := range rows {
			names = append(names, row.Values["contact_name"])
		}
		if fmt.Sprint(names) != c.want || err != nil || !strings.HasPrefix(notes[0], "Joined into contact_name") {
			t.Errorf("%+v: got %v, %v, %v", c.options, names, notes, err)
		}
	}
	for want, columns := range map[string]map[string]string{
		"only text can be joined": {"First Name": "count", "Last Name": "count"},
		"map both to join them":   {"First Name": "city", "Last Name": ""},
	} {
		if _, _, err := readAll(file, Options{Columns: columns}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAWorkbooksTimeIsLocal(t *testing.T) {
	zone, _ := model.LoadZone("Europe/Berlin")
	rows, _, err := readAll(asWorkbook(t, [][]any{{"at"}, {time.Date(2026, 7, 1, 14, 30, 0, 0, time.UTC)}}), Options{Locale: model.Locale{Zone: zone}})
	if err != nil || rows[0].Values["at"] != "2026-07-01T12:30:00Z" {
		t.Errorf("got %v, %v", rows, err)
	}
}

func asWorkbook(t rapid.TB, table [][]any) string {
	book := excelize.NewFile()
	for i, row := range table {
		if err := book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row); err != nil {
			t.Fatal(err)
		}
	}
	content, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return content.String()
}

func asCSV(t *rapid.T, table [][]any) string {
	var text strings.Builder
	w := csv.NewWriter(&text)
	w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), rapid.Bool().Draw(t, "CRLF")
	mark, short := rapid.SampledFrom([]string{".", ","}).Draw(t, "mark"), rapid.Bool().Draw(t, "short")
	layout := rapid.SampledFrom([]string{time.DateOnly, "20060102", "2 Jan 2006", "January 2, 2006", "02-Jan-2006"}).Draw(t, "dates")
	for _, row := range table {
		cells := make([]string, len(row))
		for i, v := range row {
			switch v := v.(type) {
			case nil:
			case float64:
				cells[i] = strings.Replace(csvfile.Unambiguous(fmt.Sprint(v)), ".", mark, 1)
			case time.Time:
				cells[i] = v.Format(layout)
			default:
				cells[i] = fmt.Sprint(v)
			}
		}
		for short && len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if err := w.WriteAll([][]string{cells}); err != nil {
			t.Fatal(err)
		}
	}
	return text.String()
}

// drawCell gives a value as a spreadsheet has it, and as the field is to get it.
func drawCell(t *rapid.T, field string) (cell, want any) {
	n := rapid.IntRange(0, 99_999).Draw(t, field)
	switch field {
	case "contact_name":
		name := rapid.SampledFrom([]string{"Zoë", "007", "Acme, Inc", `12" Pizza`, "東京", "1.234"}).Draw(t, "name")
		return name, name
	case "list_price_minor":
		return float64(n) / 100, int64(n)
	case "weight":
		return float64(n) / 1000, json.Number(fmt.Sprint(float64(n) / 1000))
	case "active":
		return n%2 == 0, n%2 == 0
	}
	day := time.Date(1950, 1, 1+n/3, 0, 0, 0, 0, time.UTC)
	return day, day.Format(time.DateOnly)
}

func TestAnyWayToSaveGivesTheSameRecords(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	headers := map[string]string{"contact_name": "Contact name", "list_price_minor": "List price", "weight": "Weight", "active": "Active", "day": "Day"}
	rapid.Check(t, func(t *rapid.T) {
		fields := rapid.Permutation([]string{"contact_name", "list_price_minor", "weight", "active", "day"}).Draw(t, "fields")
		table := rapid.SampledFrom([][][]any{nil, {{"Teas, spices; 2026"}}, {{"Weight"}, {}}}).Draw(t, "title")
		spell := rapid.SampledFrom([]func(string) string{strings.ToUpper, strings.ToLower, csvfile.Key}).Draw(t, "case")
		var header []any
		for _, f := range fields {
			header = append(header, spell(headers[f]))
		}
		table = append(table[:len(table):len(table)], header)
		want := make([]map[string]any, rapid.IntRange(1, 5).Draw(t, "rows"))
		for i := range want {
			row := make([]any, len(fields))
			want[i] = map[string]any{}
			for j, f := range fields {
				if j < 2 || rapid.Bool().Draw(t, "filled") {
					row[j], want[i][f] = drawCell(t, f)
				}
			}
			if table = append(table, row); rapid.Bool().Draw(t, "blank") {
				table = append(table, make([]any, len(fields)))
			}
		}
		for _, file := range []string{asCSV(t, table), asWorkbook(t, table)} {
			rows, _, err := readAll(file, Options{})
			var got []map[string]any
			for _, row := range rows {
				got = append(got, row.Values)
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%.300q gives %v, %v; want %v", file, rows, err, want)
			}
		}
	})
}
