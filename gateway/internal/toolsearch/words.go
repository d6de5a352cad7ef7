package toolsearch

import (
	"slices"
	"strings"
	"unicode"
)

// split cuts a text into lower-case words, also at the humps of camelCase.
func split(text string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// stem gives the forms of an English word one spelling, which need not be a word:
// "invoices", "invoiced" and "invoicing" are all "invoic".
func stem(word string) string {
	cut := func(suffix, replacement string, shortest int) bool {
		rest, found := strings.CutSuffix(word, suffix)
		if found = found && len(rest) >= shortest; found {
			word = rest + replacement
		}
		return found
	}
	if !cut("ies", "y", 2) && isPlural(word) {
		cut("s", "", 2)
	}
	if !cut("ied", "y", 2) && !cut("ing", "", 3) && !cut("ed", "", 3) {
		cut("e", "", 3)
	}
	if n := len(word); n > 3 && word[n-1] == word[n-2] {
		word = word[:n-1]
	}
	return word
}

func isPlural(word string) bool {
	return strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us")
}

// oneSlipApart reports whether one letter that is added, dropped, changed or swapped
// with the next makes the one word the other.
func oneSlipApart(a, b string) bool {
	x, y := []rune(a), []rune(b)
	for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	if len(x) == 0 || len(y) == 0 {
		return len(x)+len(y) == 1
	}
	swapped := len(x) > 1 && len(y) > 1 && x[0] == y[1] && x[1] == y[0] && slices.Equal(x[2:], y[2:])
	return swapped || slices.Equal(x[1:], y[1:]) || slices.Equal(x[1:], y) || slices.Equal(x, y[1:])
}
