// Package prose turns the gateway's messages into text for people.
package prose

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sentence gives a reason, or the text of an error, a capital and a full stop.
func Sentence(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}
