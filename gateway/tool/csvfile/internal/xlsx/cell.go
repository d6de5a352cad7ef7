package xlsx

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
	"golang.org/x/text/currency"
)

// A Cell is a value, spelled in the one way that needs no locale: 1234.5, 19%,
// 2026-12-25, 2026-12-25 14:30:00 or TRUE.
type Cell struct {
	Text string
	Type
}

// A Type is what a workbook knows of a cell beyond its text. It is zero for text.
type Type struct {
	// Number says that a point in the text is the decimal one. Currency is the
	// sign or code in the cell's format.
	Number   bool
	Currency string

	// Shown is a whole number as its format lays it out, if that has more than its digits, as 01234-5678 has.
	Shown string

	// Time is a date, with or without a time of day. It has no zone.
	Time bool

	// Fault says why the text is not the value that was meant.
	Fault string
}

// precision is how many digits of a number a spreadsheet keeps. The rest is noise.
const precision = 15

func (w *Workbook) cell(sheet string, column, row int, value string) (Cell, error) {
	n, notNumber := strconv.ParseFloat(value, 64)
	if notNumber != nil && value != "" && value[0] != '#' && !unicode.IsDigit(rune(value[0])) {
		return Cell{Text: value}, nil
	}
	name, err := excelize.CoordinatesToCellName(column, row)
	if err != nil {
		return Cell{}, err
	}
	kind, err := w.file.GetCellType(sheet, name)
	switch stored := kind == excelize.CellTypeUnset || kind == excelize.CellTypeNumber; {
	case err != nil:
		return Cell{}, err
	case value == "" && stored:
		return w.uncalculated(sheet, name)
	case value == "":
	case kind == excelize.CellTypeError:
		return Cell{value, Type{Fault: "is an error of a formula: correct it in the workbook"}}, nil
	case kind == excelize.CellTypeBool:
		return Cell{Text: strings.ToUpper(strconv.FormatBool(n != 0))}, nil
	case kind == excelize.CellTypeDate:
		if t, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(value, "Z")); err == nil {
			return timeCell(t), nil
		}
	case stored && notNumber == nil:
		f, err := w.formatOf(sheet, name)
		return w.number(value, n, f), err
	}
	return Cell{Text: value}, nil
}

// uncalculated is an empty cell, unless a program has written a formula without its value.
func (w *Workbook) uncalculated(sheet, name string) (Cell, error) {
	formula, err := w.file.GetCellFormula(sheet, name)
	if formula == "" {
		return Cell{}, err
	}
	return Cell{"=" + formula, Type{Fault: "is a formula that was never calculated: open the workbook in a spreadsheet program, and save it again"}}, nil
}

func (w *Workbook) number(value string, n float64, f format) Cell {
	if t, err := excelize.ExcelDateToTime(n, w.date1904); err == nil && t.Year() <= 9999 && f.date {
		return timeCell(t.Round(time.Second))
	}
	if seconds := int64(math.Round(n * 24 * 60 * 60)); f.clock && !f.date && n >= 0 {
		return Cell{Text: strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), ":00")}
	}
	c := Cell{withoutNoise(n), Type{Number: true, Currency: f.currency}}
	switch _, notWhole := strconv.ParseInt(value, 10, 64); {
	case f.percent:
		c.Text = withoutNoise(n*100) + "%"
	case math.Abs(n) < math.Pow10(precision):
		i := slices.IndexFunc(f.patterns, func(p pattern) bool { return p.takes(n) })
		if i >= 0 && f.patterns[i].slots != nil && f.currency == "" && !strings.ContainsAny(c.Text, "-.") {
			if c.Shown, c.Text = f.patterns[i].show(c.Text); c.Shown == c.Text {
				c.Shown = ""
			}
		}
	case notWhole == nil && value != c.Text: // a program wrote every digit
		c.Text = value
	default:
		c.Fault = "is a number of more than 15 digits, of which a spreadsheet loses the last: format the cell as text, and enter it again"
	}
	return c
}

// withoutNoise also drops what a subtraction leaves far behind the point.
func withoutNoise(n float64) string {
	for _, form := range []struct {
		verb   byte
		digits int
	}{{'g', precision}, {'f', 10}} {
		n, _ = strconv.ParseFloat(strconv.FormatFloat(n, form.verb, form.digits, 64), 64) // it reads what it wrote
	}
	if n == 0 {
		return "0"
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

func timeCell(t time.Time) Cell {
	return Cell{strings.TrimSuffix(t.Format(time.DateTime), " 00:00:00"), Type{Time: true}}
}

// A format is what a cell's number format says of its meaning.
type format struct {
	date, clock, percent bool
	currency             string

	patterns []pattern
}

func (w *Workbook) formatOf(sheet, name string) (format, error) {
	id, err := w.file.GetCellStyle(sheet, name)
	if f, known := w.formats[id]; known || err != nil {
		return f, err
	}
	style, err := w.file.GetStyle(id)
	switch {
	case err != nil && id == 0: // a workbook needs no styles
		w.formats[id] = format{}
	case err != nil:
		return format{}, err
	case style.CustomNumFmt != nil:
		w.formats[id] = customFormat(*style.CustomNumFmt)
	default:
		w.formats[id] = builtInFormat(style.NumFmt)
	}
	return w.formats[id], nil
}

// builtInFormat goes by the ids of ECMA-376, part 1, 18.8.30, with those for East Asia and Thailand.
func builtInFormat(id int) format {
	in := func(from, to int) bool { return from <= id && id <= to }
	return format{
		percent: in(9, 10) || in(67, 68),
		date:    in(14, 17) || id == 22 || in(27, 31) || in(34, 36) || in(50, 58) || in(71, 74) || id == 77 || id == 81,
		clock:   in(18, 21) || in(32, 33) || in(45, 47) || in(75, 76) || in(78, 80),
	}
}

// customFormat reads the section for positive numbers.
func customFormat(code string) (f format) {
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	if len(sections) == 0 {
		return format{}
	}
	f.patterns = patternsOf(sections)
	var units string
	for _, token := range sections[0].Items {
		switch token.TType {
		case nfp.TokenTypePercent:
			f.percent = true
		case nfp.TokenTypeDateTimes, nfp.TokenTypeElapsedDateTimes:
			units += strings.ToLower(token.TValue)
		case nfp.TokenTypeLiteral:
			f.noteCurrency(token.TValue)
		case nfp.TokenTypeCurrencyLanguage:
			for _, part := range token.Parts {
				if part.Token.TType == nfp.TokenSubTypeCurrencyString {
					f.noteCurrency(part.Token.TValue)
				}
			}
		}
	}
	f.clock = strings.ContainsAny(units, "hs")
	f.date = strings.ContainsAny(units, "dy") || units != "" && !f.clock
	return f
}

func (f *format) noteCurrency(text string) {
	text = strings.TrimSpace(text)
	if _, err := currency.ParseISO(text); err == nil && text == strings.ToUpper(text) {
		f.currency = text
	}
	for _, r := range text {
		if unicode.Is(unicode.Sc, r) {
			f.currency = string(r)
		}
	}
}
