package csvfile

import (
	"regexp"
	"strings"
)

var (
	plainNumber   = regexp.MustCompile(`^-\d+(\.\d+)?$`)
	threeDecimals = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)
)

// Unambiguous spells a number such as 1.125 so that its point can't be taken to mark thousands.
func Unambiguous(number string) string {
	if threeDecimals.MatchString(number) {
		return number + "0"
	}
	return number
}

// Guard makes a cell harmless in a spreadsheet: what could be read as a formula
// gets an apostrophe in front. A negative number stays a number.
func Guard(cell string) string {
	if startsFormula(cell) && !plainNumber.MatchString(cell) {
		return "'" + cell
	}
	return cell
}

func unguard(cell string) string {
	if rest, ok := strings.CutPrefix(cell, "'"); ok && startsFormula(rest) {
		return rest
	}
	return cell
}

func startsFormula(cell string) bool {
	return strings.IndexAny(cell, "\t\r\n") == 0 || strings.IndexAny(strings.TrimSpace(cell), "=+-@＝＋－＠") == 0
}
