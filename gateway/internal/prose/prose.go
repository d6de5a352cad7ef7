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
	return Capital(strings.TrimSuffix(text, ".") + ".")
}

// Capital gives text a capital.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}
