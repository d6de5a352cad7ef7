package page

import (
	"regexp"
	"strings"
)

var plainNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// CSVCell makes a cell harmless in a spreadsheet: what could be read as a
// formula gets an apostrophe in front. A negative number stays a number.
func CSVCell(text string) string {
	if strings.IndexAny(text, "\t\r\n") == 0 ||
		strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0 && !plainNumber.MatchString(text) {
		return "'" + text
	}
	return text
}
