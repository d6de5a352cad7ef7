package page

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A visiblePart is text that can be seen, and the code of the character after it that can't.
type visiblePart struct{ Text, Code string }

// splitInvisible cuts text at each character that a reader would miss, or that
// would reorder its neighbours, so that what a person approves is what they read.
func splitInvisible(text string) []visiblePart {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	var parts []visiblePart
	for {
		i := strings.IndexFunc(text, isInvisible)
		if i < 0 {
			return append(parts, visiblePart{Text: text})
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		parts, text = append(parts, visiblePart{text[:i], fmt.Sprintf("%U", r)}), text[i+size:]
	}
}

// isInvisible includes every space but the plain one: to SQL, they are letters.
func isInvisible(r rune) bool {
	const blankBraille = '\u2800'
	if r == '\n' || r == '\t' {
		return false
	}
	return !unicode.IsPrint(r) || r == blankBraille || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// A messagePart is words of the gateway's, and the code that it quotes after them.
type messagePart struct{ Words, Code string }

// splitBackticks cuts text at each pair of backticks. One without a partner stays.
func splitBackticks(text string) []messagePart {
	var all []messagePart
	for {
		words, rest, _ := strings.Cut(text, "`")
		code, rest, closed := strings.Cut(rest, "`")
		if !closed || code == "" {
			return append(all, messagePart{Words: text})
		}
		all, text = append(all, messagePart{words, code}), rest
	}
}

// Plural counts a noun whose plural ends in s.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
