package differential

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// difference is empty if the answer has the outcome's columns and rows.
func (cp *comparison) difference(a answer, want outcome) string {
	if len(a.Columns) != len(want.columns) {
		return fmt.Sprintf("got the columns %v, want %d", a.Columns, len(want.columns))
	}
	wantRows, gotRows := make([]string, want.rows), make([]string, len(a.Rows))
	for i, c := range want.columns {
		got, values := a.Columns[i], c.values
		// docs/masks.md lets a masked or filtered table's whole row lose its type.
		looseRow := (cp.hasMasks() || cp.filtered) && c.composite && (got.Type == "json" || got.Type == "record")
		if !isNamed(got.Name, c.name) || !looseRow && withoutSchema(got.Type) != withoutSchema(c.typeName) {
			return fmt.Sprintf("got the column %s %s, want %s %s", got.Name, got.Type, c.name, c.typeName)
		}
		if got.Type == "record" {
			values = c.records()
		}
		for r, value := range values {
			wantRows[r] += toJSON(numbersAsText(value)) + " "
		}
		for r, row := range a.Rows {
			gotRows[r] += toJSON(numbersAsText(fromJSON(cp.t, row[got.Name]))) + " "
		}
	}
	if !cp.expects("ordered") {
		slices.Sort(wantRows)
		slices.Sort(gotRows)
	}
	if slices.Equal(gotRows, wantRows) {
		return ""
	}
	same := 0
	for same < min(len(gotRows), len(wantRows)) && gotRows[same] == wantRows[same] {
		same++
	}
	return fmt.Sprintf("got %d rows, want %d; after %d equal ones:\ngot  %.400s\nwant %.400s",
		len(gotRows), len(wantRows), same, strings.Join(gotRows[same:], "| "), strings.Join(wantRows[same:], "| "))
}

// isNamed allows for the suffix of a repeated name.
func isNamed(got, want string) bool {
	suffix, ok := strings.CutPrefix(got, want+"_")
	_, err := strconv.Atoi(suffix)
	return got == want || ok && err == nil
}

func withoutSchema(typeName string) string { return typeName[strings.LastIndex(typeName, ".")+1:] }
