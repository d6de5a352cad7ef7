package sheet

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/gateway/tool/written"
)

// readCell gives the value of one cell, or its fault after an exclamation mark.
func readCell(header, cell string, order written.DateOrder) string {
	rows, _, err := readAll(header+"\n\""+cell+"\"\n", Options{DateOrder: order})
	if err != nil {
		return err.Error()
	}
	for _, value := range rows[0].Values {
		return fmt.Sprint(value)
	}
	return "!" + rows[0].Problems[0].Message
}

func TestCells(t *testing.T) {
	for _, c := range []struct {
		header string
		order  written.DateOrder
		want   string
		cells  []string
	}{
		{"List Price", "", "1800", []string{"18", "18.00", "18,0", "18.0000", "$18.00", "18,00 €", "+18"}},
		{"List Price", "", "123450", []string{"1.234,50", "1,234.50", "1 234,5", "1\u202f234,50", "1'234.50", "1234.500"}},
		{"List Price", "", "-50", []string{"-0.50", "-.5", "(0,50)", "0.50-", "−0.5", "-$0.50"}},
		{"List Price", "", "123456700", []string{"1,234,567", "1.234.567", "12,34,567.00"}},
		{"List Price", "", "9223372036854775807", []string{"92233720368547758.07"}},
		{"List Price", "", "!is too large", []string{"92233720368547758.08"}},
		{"List Price", "", "!is ambiguous", []string{"1,234", "18.000", "$1.234"}},
		{"List Price", "", "!has more than two decimals", []string{"0.125", "1,234.567"}},
		{"List Price", "", "!must be a number", []string{"1e3", "1,23,4", "12 34", "1.2.3", "--7", "7€50", "NULL", "1,234.567,8", "50¢"}},
		{"list_price_minor", "", "1800", []string{"1800", "1 800"}},
		{"List Price (minor)", "", "!has decimals", []string{"18.00", "13,75", "$17"}},
		{"count", "", "39", []string{"39", "039", "39.0"}},
		{"count", "", "!must be a whole number", []string{"39.5"}},
		{"count", "", "AGE_1", []string{"AGE_1"}},
		{"active", "", "true", []string{"TRUE", "Yes", "1"}},
		{"active", "", "false", []string{"False", "n", "0"}},
		{"active", "", "!must be true or false", []string{"maybe"}},
		{"stage", "", "in_progress", []string{"IN_PROGRESS", "In Progress"}},
		{"day", "", "2026-12-25", []string{"2026-12-25", "2026/12/25", "20261225", "25.12.2026", "12/25/2026", "25 Dec 2026", "25-DEC-2026",
			"Friday, December 25th, 2026", "Dec. 25, 2026", "2026-12-25 00:00:00.000", "12/25/2026 12:00:00 AM", "2026-12-25T00:00:00Z"}},
		{"day", "", "2026-04-04", []string{"4/4/2026", "04/4/2026"}},
		{"day", "", "!is ambiguous", []string{"03/04/2026", "3.4.2026"}},
		{"day", written.DayFirst, "2026-04-03", []string{"03/04/2026", "2026-04-03", "April 3, 2026"}},
		{"day", written.MonthFirst, "2026-03-04", []string{"03/04/2026", "4 March 2026"}},
		{"day", written.MonthFirst, "!must be a date", []string{"25/12/2026"}},
		{"day", written.DayFirst, "!has a two-digit year", []string{"25/12/26", "25-Dec-26"}},
		{"day", "", "!must be a date", []string{"2026-02-30", "46381", "13/13/2026", "Dec 2026x"}},
		{"day", "", "!has a time of day", []string{"2026-12-25 10:00"}},
		{"at", "", "2026-12-25T14:30:00+01:00", []string{"2026-12-25T14:30:00+01:00", "25.12.2026 14:30 +0100", "Dec 25, 2026, 2:30\u202fPM +01"}},
		{"at", "", "2026-12-25T00:05:09.250Z", []string{"2026-12-25 12:05:09.250 am UTC"}},
		{"at", "", "!needs a time and its zone", []string{"2026-12-24 14:30", "2026-12-24"}},
	} {
		for _, cell := range c.cells {
			got := readCell(c.header, cell, c.order)
			refused := c.want[0] == '!' && strings.HasPrefix(got, c.want) && strings.Contains(got, c.header) && !strings.Contains(got, cell)
			if got != c.want && !refused {
				t.Errorf("%s %q: got %q, want %q", c.header, cell, got, c.want)
			}
		}
	}
}

func TestMixedCurrencies(t *testing.T) {
	rows, _, err := readAll("List Price\n€5\n6\n$7\n", Options{})
	if err != nil || len(rows[1].Problems) != 0 || len(rows[2].Problems) != 1 {
		t.Errorf("got %v, %v; want only the dollars refused", rows, err)
	}
}

func TestMoneyIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		minor := rapid.Int64().Draw(t, "minor")
		marks := rapid.SampledFrom([][2]string{{"", "."}, {"", ","}, {",", "."}, {".", ","}, {" ", ","}, {"'", "."}}).Draw(t, "marks")
		magnitude, negative := strings.CutPrefix(fmt.Sprint(minor), "-")
		text := fmt.Sprintf("%03s", magnitude)
		end := len(text) - 2
		text = text[:end] + marks[1] + text[end:]
		for i := end - 3; i > 0; i -= 3 {
			text = text[:i] + marks[0] + text[i:]
		}
		if negative {
			text = "-" + text
		}
		if got := readCell("List Price", text, ""); got != fmt.Sprint(minor) {
			t.Fatalf("%q gave %s, want %d", text, got, minor)
		}
	})
}
