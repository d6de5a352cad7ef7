package pdf

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gatehouse/gatehouse/modules/business/internal/pdf/pdftest"
)

func invoice(descriptions ...string) Document {
	same := func(cell string) []string { return slices.Repeat([]string{cell}, len(descriptions)) }
	return Document{
		Title: "Invoice", Number: "INV-2026-00001",
		Sender:    []Entry{{Text: "Example Tools Ltd"}, {Text: "1 Mill Lane"}, {Label: "Tax number", Text: "GB123"}},
		Recipient: []Entry{{Text: "Sample Stores"}, {Text: "Oslo"}},
		Facts:     []Entry{{Label: "Issue date", Text: "1 Dec 2026"}, {Label: "Due date", Text: "31 Dec 2026"}},
		Lines:     Table{{"Description", descriptions, false}, {"Quantity", same("1.5"), true}, {"Amount (EUR)", same("120.00"), true}},
		Taxes:     Table{{"Tax rate", []string{"7%", "19%"}, true}, {"Net", []string{"100.00", "20.00"}, true}, {"Tax", []string{"7.00", "3.80"}, true}},
		Totals:    []Entry{{Label: "Net", Text: "120.00 EUR"}, {Label: "Total", Text: "130.80 EUR", Bold: true}},
		Notes:     []Entry{{Label: "Bank account", Text: "GB00 0000"}},
	}
}

func numbered(n int) (items []string) {
	for i := range n {
		items = append(items, fmt.Sprintf("Item-%04d", i+1))
	}
	return items
}

func render(t testing.TB, d Document) []byte {
	t.Helper()
	file, err := Render(t.Context(), d)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestEveryScriptReadsBack(t *testing.T) {
	t.Parallel()
	names := []string{
		"Łódź Šťastný Őrs Ærø İğne Șerban Ħamrun", "Nguyễn Thị Phượng", "Αθηνά Παπαδοπούλου", "Жанна Їжакевич Ђорђевић Қасым",
		"北京贸易有限公司", "臺灣貿易股份有限公司", "株式会社やまだ・カンパニー", "한국무역 주식회사",
		"شركة السلام للتجارة", "گروه پژوهش", "חברת שלום", "บริษัท น้ำดื่ม จำกัด", "श्री कृष्णा किराना", "বাংলা প্রতিষ্ঠান", "தமிழ் நிறுவனம்",
		"తెలుగు సంస్థ", "ಕನ್ನಡ ಸಂಸ್ಥೆ", "മലയാളം സ്ഥാപനം", "ગુજરાતી કંપની", "ਪੰਜਾਬੀ ਕੰਪਨੀ", "සිංහල සමාගම", "ქართული კომპანია", "Հայկական ընկերություն",
		"የኢትዮጵያ ድርጅት", "ក្រុមហ៊ុន", "ບໍລິສັດ", "ကုမ္ပဏီ", "€ £ ¥ ₹ ₩ ₪ № ™ ½ ≤ → “so”", "Mixed Иван 山田 김",
	}
	file := render(t, invoice(names...))
	// Where glyphs are stacked, pdftotext guesses at spaces.
	text := strings.ReplaceAll(pdftest.Text(t, file), " ", "")
	for _, name := range names {
		if !strings.Contains(text, strings.ReplaceAll(name, " ", "")) {
			t.Errorf("missing %q in %s", name, text)
		}
	}
	if len(file) > 200<<10 {
		t.Errorf("the fonts are not cut down: %d bytes", len(file))
	}
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	cases := map[string]string{
		`a) Tj ET (b \ {nb} %s <b>`: `a) Tj ET (b \ {nb} %s <b>`,
		"Party 🎉":                   "Party [U+1F389]",
		"𠮷田":                        "[U+20BB7]田",
		"Tibet ཀ":                   "Tibet [U+0F40]",
		"bell\a own\uE000":          "bell[U+0007] own[U+E000]",
		"pay \u202E001 now":         "pay 001 now",
		"Jose\u0301\tsoft\u00ADly":  "José softly",
		"čĊ ĨĩŜ":                    "čĊ ĨĩŜ", // in UTF-16, these have the bytes of line ends, brackets and a backslash
		"\u200D":                    "",
	}
	var given []string
	for text := range cases {
		given = append(given, text)
	}
	text := pdftest.Text(t, render(t, invoice(given...)))
	for given, want := range cases {
		if !strings.Contains(text, want+" 1.5 120.00") {
			t.Errorf("%q: missing %q in %s", given, want, text)
		}
	}
}

// A word is where pdftotext found it.
type word struct {
	Left   float64 `xml:"xMin,attr"`
	Top    float64 `xml:"yMin,attr"`
	Right  float64 `xml:"xMax,attr"`
	Bottom float64 `xml:"yMax,attr"`
	Text   string  `xml:",chardata"`
}

func wordsByPage(t *testing.T, file []byte) (all [][]word) {
	t.Helper()
	var found struct {
		Pages []struct {
			Words []word `xml:"word"`
		} `xml:"body>doc>page"`
	}
	if err := xml.Unmarshal([]byte(pdftest.Read(t, file, "-bbox")), &found); err != nil {
		t.Fatal(err)
	}
	for _, page := range found.Pages {
		all = append(all, page.Words)
	}
	return all
}

func TestWordsRunInTheirDirection(t *testing.T) {
	t.Parallel()
	// Each right-to-left word is one letter, and the order is from left to right.
	for text, want := range map[string]string{
		"א 12 ב":               "ב 12 א",
		"א one two ב":          "ב one two א",
		"one א 12 ב two":       "one ב 12 א two",
		"one א 12 two ב ג six": "one 12 א two ג ב six",
		"one א 1,200.50 ב":     "one ב 1,200.50 א",
	} {
		words := wordsByPage(t, render(t, Document{Notes: []Entry{{Text: text}}}))[0]
		words = slices.DeleteFunc(words, func(w word) bool { return w.Top > bottom })
		slices.SortFunc(words, func(a, b word) int { return int(a.Left - b.Left) })
		var got []string
		for _, w := range words {
			got = append(got, w.Text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestPagesRepeatTheHeadingsAndKeepTheTotalsWithALine(t *testing.T) {
	t.Parallel()
	// The counts around a full first page, and the most that a record has.
	for _, count := range []int{1, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 1000} {
		items := numbered(count)
		d := invoice(items...)
		d.Marks, d.Notes = []string{"Draft"}, nil
		pages := pdftest.Pages(t, render(t, d))
		for i, page := range pages {
			for _, want := range []string{"Description Quantity Amount (EUR) Item-", fmt.Sprintf("Invoice INV-2026-00001 DRAFT Page %d of %d", i+1, len(pages))} {
				if !strings.Contains(page, want) {
					t.Fatalf("%d lines: page %d lacks %q: %s", count, i+1, want, page)
				}
			}
		}
		if end := items[count-1] + " 1.5 120.00 Tax rate Net Tax 7% 100.00 7.00 19% 20.00 3.80 Net 120.00 EUR Total 130.80 EUR"; !strings.Contains(pages[len(pages)-1], end) {
			t.Errorf("%d lines: the last page lacks %q: %s", count, end, pages[len(pages)-1])
		}
		printed := slices.DeleteFunc(strings.Fields(strings.Join(pages, " ")), func(w string) bool { return !strings.HasPrefix(w, "Item-") })
		if !slices.Equal(printed, items) {
			t.Errorf("%d lines: got %v", count, printed)
		}
	}
}

func TestLongTextsWrapAndNothingOverlaps(t *testing.T) {
	t.Parallel()
	const huge = "-92,233,720,368,547,758.07"
	long := func(marker string, n int) string { return strings.Repeat(marker+" ", n) }
	wide := invoice(long("qa", 300), strings.Repeat("W", 1000), strings.Repeat("漢", 300), long("qb", 4000))
	wide.Sender[0].Text, wide.Recipient[0].Text, wide.Facts[0].Text, wide.Notes[0].Text = long("qc", 300), long("qd", 300), long("qe", 300), long("qf", 5000)
	tall := invoice("one", "two")
	tall.Recipient[1].Text = strings.Repeat("qg\n\n\n", 100)
	tall.Title, tall.Marks = "Confirmation of a rather large order", []string{"Cancelled", "Incomplete"}
	for range 4 {
		tall.Lines = append(tall.Lines, Column{"Price", []string{huge, huge}, true})
	}
	tall.Taxes[1].Cells[0], tall.Taxes[2].Cells[0], tall.Totals[1].Text = huge, huge, huge+" EUR"

	for name, c := range map[string]struct {
		Document
		counts map[string]int
	}{
		"wide": {wide, map[string]int{"qa": 300, "W": 1000, "漢": 300, "qb": 4000, "qc": 300, "qd": 300, "qe": 300, "qf": 5000}},
		"tall": {tall, map[string]int{"qg": 100, huge: 11}},
	} {
		t.Run(name, func(t *testing.T) {
			var text strings.Builder
			for page, words := range wordsByPage(t, render(t, c.Document)) {
				for i, a := range words {
					text.WriteString(a.Text + " ")
					if a.Left < left-1 || a.Right > right+1 || a.Top < top-5 || a.Bottom > bottom+4*leading {
						t.Fatalf("page %d: %v is in the margin", page+1, a)
					}
					for _, b := range words[:i] {
						if min(a.Right, b.Right)-max(a.Left, b.Left) > 0.5 && min(a.Bottom, b.Bottom)-max(a.Top, b.Top) > 2 {
							t.Fatalf("page %d: %v overlaps %v", page+1, a, b)
						}
					}
				}
			}
			for marker, want := range c.counts {
				if got := strings.Count(text.String(), marker); got != want {
					t.Errorf("%s is there %d times, want %d", marker, got, want)
				}
			}
		})
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{"characters": strings.Repeat("x", maxCharacters), "pages": strings.Repeat("x\n", 55*maxPages)} {
		if _, err := Render(t.Context(), invoice(text)); !errors.Is(err, ErrTooLong) {
			t.Errorf("too many %s: got %v", name, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Render(ctx, invoice("one")); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
}

func BenchmarkRender(b *testing.B) {
	for _, c := range []struct {
		name  string
		lines []string
	}{
		{"10 lines", numbered(10)},
		{"10 lines in Chinese", slices.Repeat([]string{"北京贸易有限公司"}, 10)},
		{"1000 lines", numbered(1000)},
		{"1000 full lines", slices.Repeat([]string{strings.Repeat("some word ", 100)}, 1000)},
		{"1000 full lines in Arabic", slices.Repeat([]string{strings.Repeat("شركة السلام للتجارة ", 50)}, 1000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			var file []byte
			for b.Loop() {
				file = render(b, invoice(c.lines...))
			}
			b.ReportMetric(float64(len(file))/1024, "KiB")
		})
	}
}

func TestADocumentWaitsForItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Time stands still only for a channel that was made in the bubble.
		defer func(shared chan struct{}) { turns = shared }(turns)
		turns = make(chan struct{}, maxRenders)
		var release func()
		for range maxRenders {
			release, _ = takeTurn(t.Context())
		}
		if _, err := Render(t.Context(), invoice("one")); !errors.Is(err, ErrBusy) {
			t.Errorf("got %v", err)
		}
		time.AfterFunc(maxWait/2, release)
		render(t, invoice("one"))
	})
}
