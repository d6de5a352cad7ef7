package toolsearch

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/kljensen/snowball/english"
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
	if word == "added" || word == "adding" {
		return "add" // Snowball makes them "ad"
	}
	return english.Stem(word, true)
}

func isPlural(word string) bool {
	return strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us")
}

// oneSlipApart reports whether one letter that is added, dropped, changed or misplaced
// makes the one word the other. A misplaced letter is two edits.
func oneSlipApart(a, b string) bool {
	letters := func(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }
	edits := levenshtein.ComputeDistance(a, b)
	return edits == 1 || edits == 2 && slices.Equal(letters(a), letters(b))
}
