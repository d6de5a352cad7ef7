package sheet

import (
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// verdicts has a letter for each row: T for a total, ? for a row that may be
// one, n for a record with a warning, x for another error, and . for a record.
func verdicts(t *testing.T, text string, o Options) string {
	t.Helper()
	rows, _, err := readAll(text, o)
	if err != nil {
		t.Fatal(err)
	}
	var letters strings.Builder
	for _, row := range rows {
		switch {
		case row.Total == recordapi.Total && len(row.Problems) == 1 && row.Values == nil:
			letters.WriteByte('T')
		case row.Total == recordapi.PossibleTotal && len(row.Problems) == 1 && row.Values == nil:
			letters.WriteByte('?')
		case len(row.Problems) > 0:
			letters.WriteByte('x')
		case row.Resembles == recordapi.PossibleTotal:
			letters.WriteByte('n')
		default:
			letters.WriteByte('.')
		}
	}
	return letters.String()
}

func TestTotalsWhateverIsMapped(t *testing.T) {
	const above = "Acme;Bonn;1000\nBeta;Ulm;500\n"
	for rows, want := range map[string]string{
		above + "Total;;1500":                                        "..T",
		above + "GRAND TOTAL:;;1.500,00 €":                           "..T",
		above + "Summe 2026;EUR;1500":                                "..T",
		above + "Total (2 customers);2;1500":                         "..T",
		above + ";Total;1500":                                        "..T",
		above + "Total;-;EUR 1500":                                   "..T",
		above + "Total;;1500\nPrinted today;;":                       "..T.",
		above + "Subtotal;;1500\nC;Jena;7\nSubtotal;;7\nTotal;;1507": "..T.TT",
		"Acme;Bonn;1500\nTotal;;1500":                                ".T",

		above + "Total;;1400":             "..?",
		above + "Total;;1,500":            "..?",
		above + "Total;;#VALUE!":          "..?",
		above + "Total;;=SUM(C2:C3)":      "..?",
		above + "Total;all towns;1500":    "..?",
		above + "Bonn Total;;1500":        "..?",
		"Total;;1500\n" + above:           "?..",
		"Total;;1500":                     "?",
		"A;Bonn;x;y\nTotal;all towns;":    "x.",
		"Acme, Inc;x;Bonn;5\nTotal;;1500": "x?",

		above + "Total;Paris;900":           "...",
		above + "Total Energies;Paris;1500": "...",
		above + "Sumner;;1500":              "...",
		above + "Total Energies;;900":       "..n",
		above + "Total;;":                   "..n",
	} {
		for _, columns := range []map[string]string{{"Sales": "list_price_minor"}, {"Sales": ""}} {
			if got := verdicts(t, "contact_name;city;Sales\n"+rows, Options{Columns: columns}); got != want {
				t.Errorf("%q with %v: got %s, want %s", rows, columns, got, want)
			}
		}
	}
}

func TestABadPriceHidesNoTotal(t *testing.T) {
	for last, want := range map[string]string{
		"Total;;1500": "x.?", "Total;;500": "x.T", "Total;Bonn;": "x..", "Total sales;;1500": "x.?", "Total Energies;Paris;1500": "x..",
	} {
		if got := verdicts(t, "contact_name;city;List Price\nAcme;Bonn;lots\nBeta;Ulm;500\n"+last, Options{}); got != want {
			t.Errorf("%q: got %s, want %s", last, got, want)
		}
	}
}

func TestOnlyADoubtfulTotalCanBeKept(t *testing.T) {
	got := verdicts(t, "contact_name;city;List Price\nAcme;Bonn;1\nTotal;;7\nTotal;;8\n", Options{KeepRows: []int{3, 4}})
	if got != ".nT" {
		t.Errorf("got %s", got)
	}
}

func TestATotalAmongFailedRowsStaysInDoubt(t *testing.T) {
	got := verdicts(t, "Why not imported;contact_name;city;List Price\nRow 2;Acme;Bonn;1000\nRow 4;Total sales;;1500\nRow 5;;;\n", Options{})
	if got != ".?" {
		t.Errorf("got %s", got)
	}
}

func TestATelephoneNumberIsNoSum(t *testing.T) {
	for _, phone := range []string{"+33 1 47 44 45 46", "+441422313840", "0228 1234", "(503) 555-7555", "555-7555"} {
		for _, name := range []string{"Total Energies", "Suma"} {
			if got := verdicts(t, "contact_name;city;phone\nAcme;Bonn;+49 228 1\n"+name+";;"+phone, Options{Columns: map[string]string{"phone": ""}}); strings.Trim(got, ".n") != "" {
				t.Errorf("%s with %s: got %s", name, phone, got)
			}
		}
	}
}
