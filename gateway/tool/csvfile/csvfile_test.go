package csvfile

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func readAll(text string, headerRow int) (r *Reader, rows []Row, err error) {
	r, err = Open(strings.NewReader(text), Options{HeaderRow: headerRow, Known: Names{"name": "name", "notes": "notes"}.Has})
	for err == nil {
		var row Row
		if row, err = r.Next(); errors.Is(err, io.EOF) {
			return r, rows, nil
		}
		rows = append(rows, row)
	}
	return nil, nil, err
}

func TestRowsAreCountedAsInASpreadsheet(t *testing.T) {
	const text = "\"Our\ncustomers\"\n\nname;notes\nA;\"one\n\ntwo\n\"\n;\n\nB;\n"
	for _, end := range []string{"\n", "\r\n", "\r"} {
		for first, skipped := range map[string]int{"": 0, "sep=;\n": 1} {
			r, rows, err := readAll(strings.ReplaceAll(first+text, "\n", end), 0)
			if err != nil {
				t.Fatal(err)
			}
			got, want := []Place{r.Header.Place, rows[0].Place, rows[1].Place}, []Place{{4 + skipped, 3}, {5 + skipped, 4}, {11 + skipped, 7}}
			if !slices.Equal(got, want) {
				t.Errorf("%q, %q: got %v, want %v", first, end, got, want)
			}
			_, _, err = readAll(strings.ReplaceAll(first+text+"\"open", "\n", end), 0)
			if e, ok := errors.AsType[*Error](err); !ok || e.Place != (Place{12 + skipped, 8}) {
				t.Errorf("%q, %q: an open quote gives %v", first, end, err)
			}
		}
	}
}

func TestFindingTheHeader(t *testing.T) {
	const table = "Kunde;Ort;Umsatz\nAcme, Inc;Bonn;1,50\nBeta;Ulm;2,00\n"
	for _, c := range []struct {
		text    string
		chosen  int
		want    string
		guessed bool
	}{
		{table, 0, "Kunde|Ort|Umsatz", true},
		{"Kundenliste, Stand Mai\n" + table, 0, "Kunde|Ort|Umsatz", true},
		{"Kundenliste;;\n;;\nVon;Kim;\nStand;2026-05-01;\n" + table + "Summe;;3,50\n", 0, "Kunde|Ort|Umsatz", true},
		{"Name:;Ann Smith;\n" + table, 0, "Kunde|Ort|Umsatz", true},
		{"Name:;Ann Smith;\nNotes:;none;\n" + table, 0, "Kunde|Ort|Umsatz", true},
		{"Name:;Notes\nAcme;none\n", 0, "Name:|Notes", false},
		{"Notes\n" + table, 0, "Kunde|Ort|Umsatz", true},
		{table + "Name;Jena;3\n", 0, "Kunde|Ort|Umsatz", true},
		{"Liste\nKunde\t2025\t2026\nAcme\t1\t2\n", 0, "Kunde|2025|2026", true},
		{"Liste\n,Kunde,Ort,Land\n0,Acme,Bonn,DE\n", 0, "|Kunde|Ort|Land", true},
		{"Liste\n\"Kunde\";\"Ort\"\n", 0, "Kunde|Ort", true},
		{"Kunde\nAcme\n", 0, "Kunde", true},
		{"Exported by,Kim\nname\nAcme\n", 0, "name", false},
		{"name\nAcme; Inc\nBeta; Ltd\n", 0, "name", false},
		{"name;notes\n" + table, 2, "Kunde|Ort|Umsatz", false},
		{"sep=|\n\nKunde|Ort\n", 2, "Kunde|Ort", false},
	} {
		r, _, err := readAll(c.text, c.chosen)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
		} else if got := strings.Join(r.Header.Headers(), "|"); got != c.want || r.Guessed != c.guessed {
			t.Errorf("%q: got %s, guessed: %t", c.text, got, r.Guessed)
		}
	}
	for _, row := range []int{-1, 1, 9} {
		if _, _, err := readAll("\n"+table, row); err == nil || !strings.Contains(err.Error(), "can't be the header") {
			t.Errorf("row %d: %v", row, err)
		}
	}
}

func TestFailedRowsAreHarmlessAndReadBackUnchanged(t *testing.T) {
	cell := rapid.StringOfN(rapid.RuneFrom([]rune("aö1=+-@＝'\",;|\t\r\n ")), 0, 5, -1)
	rapid.Check(t, func(t *rapid.T) {
		separator := rapid.SampledFrom([]string{",", ";", "\t", "|"}).Draw(t, "separator")
		text := "name" + separator + "+/-\n"
		if separator == "|" {
			text = "sep=|\n" + text
		}
		for _, cells := range rapid.SliceOfN(rapid.SliceOfN(cell, 1, 3), 1, 4).Draw(t, "rows") {
			for i := range cells {
				cells[i] = `"` + strings.ReplaceAll(cells[i], `"`, `""`) + `"`
			}
			text += strings.Join(cells, separator) + "\n"
		}
		_, want, _ := readAll(text, 0)
		for range 2 { // as the mended file may fail again
			r, rows, err := readAll(text, 0)
			if err != nil || !slices.Equal(r.Header.Headers(), []string{"name", "+/-"}) || string(r.Separator) != separator ||
				!slices.EqualFunc(rows, want, func(a, b Row) bool { return slices.Equal(a.Cells, b.Cells) }) {
				t.Fatalf("%q gives %q, %v; want %q", text, rows, err, want)
			}
			var file strings.Builder
			w, err := r.NewFailedWriter(&file)
			for _, row := range rows {
				err = errors.Join(err, w.Write("=why", row))
			}
			if text = file.String(); err != nil || strings.Count(text, reasonHeader) != 1 || strings.Count(text, "'=why") != len(rows) || !strings.Contains(text, "'+/-") {
				t.Fatalf("wrote %q: %v", text, err)
			}
		}
	})
}
