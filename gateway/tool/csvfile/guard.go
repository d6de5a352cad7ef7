package csvfile

import (
	"regexp"
	"strings"
)

var plainNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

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
