package console

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A piece is text that can be seen, and the code of the character after it that can't.
type piece struct{ Text, Code string }

// reveal cuts text at each character that a reader would miss, or that would
// reorder its neighbours, so that what a person approves is what they read.
func reveal(text string) []piece {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	var pieces []piece
	for {
		i := strings.IndexFunc(text, isInvisible)
		if i < 0 {
			return append(pieces, piece{Text: text})
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		pieces, text = append(pieces, piece{text[:i], fmt.Sprintf("%U", r)}), text[i+size:]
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

// A phrase is words of the gateway's, and the code that it quotes after them.
type phrase struct{ Words, Code string }

// phrases cuts text at each pair of backticks. One without a partner stays.
func phrases(text string) []phrase {
	var all []phrase
	for {
		words, rest, _ := strings.Cut(text, "`")
		code, rest, closed := strings.Cut(rest, "`")
		if !closed || code == "" {
			return append(all, phrase{Words: text})
		}
		all, text = append(all, phrase{words, code}), rest
	}
}
