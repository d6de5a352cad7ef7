package sheet

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// maxLabelBytes is more than any label or number of a total takes.
const maxLabelBytes = 80

// A wording is what a cell would be in a row of totals.
type wording int

const (
	otherText wording = iota

	// A totalLabel is "Total:", "Sum 2026" or "Total (net)". A totalName may be
	// a label, as "Bonn Total" is, or a name, as "Total Energies" is.
	totalLabel
	totalName

	// A figure is a number, or a formula or an error in its place.
	figure

	// A filler is a currency or a dash.
	filler
)

// digitsButNoAmount finds a telephone number, a date, or a code with a leading zero.
var digitsButNoAmount = regexp.MustCompile(`^\+\d[\d ()]{7}|^0\d|^\(\d+\) ?\d|\d[-/]\d`)

func wordingOf(cell string) wording {
	beforeRemark, _, _ := strings.Cut(cell, " (")
	switch {
	case cell[0] == '#', cell[0] == '=':
		return figure
	case hasTotalWord(beforeRemark) && all(wordsOf(beforeRemark), isLabelWord):
		return totalLabel
	case hasTotalWord(cell):
		return totalName
	case !all(wordsOf(cell), isCurrency), digitsButNoAmount.MatchString(cell):
		return otherText
	case strings.ContainsAny(cell, "0123456789"):
		return figure
	}
	return filler
}

func all(words []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !holds(word) })
}

func wordsOf(cell string) []string {
	return strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return !unicode.IsLetter(r) })
}

func hasTotalWord(cell string) bool {
	return len(cell) <= maxLabelBytes && slices.ContainsFunc(wordsOf(cell), isTotalWord)
}

func isTotalWord(word string) bool {
	switch word {
	case "total", "totals", "subtotal", "sum", "totaal", "totale", "totalt", "somme", "summa", "suma", "razem", "итого", "合計", "合计", "総計", "总计",
		"summe", "gesamt", "gesamtsumme", "zwischensumme", "gesamtbetrag", "gesamtergebnis", "insgesamt":
		return true
	}
	return false
}

func isLabelWord(word string) bool {
	switch word {
	case "grand", "sub", "sous", "général", "general", "amount", "net", "gross", "netto", "brutto":
		return true
	}
	return isTotalWord(word) || isCurrency(word)
}

func isCurrency(word string) bool {
	switch word {
	case "eur", "usd", "gbp", "chf", "cad", "aud", "jpy", "sek", "nok", "dkk", "pln", "czk", "inr":
		return true
	}
	return false
}
