package pgjson

import (
	"encoding/json"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/gateway/tool/jsonstring"
)

// AppendString adds a JSON string. A byte that is not UTF-8 becomes U+FFFD.
func AppendString(dst, text []byte) []byte { return jsonstring.Append(dst, text) }

// appendCompact adds a JSON document without its white space. It returns nil
// for one that would make a client reject the whole answer: the json type
// keeps half a surrogate pair, and nests deeper than parsers do.
func appendCompact(dst, text []byte) []byte {
	const maxDepth = 500
	if !utf8.Valid(text) || !json.Valid(text) {
		return nil
	}
	depth, copied := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t', '\n', '\r':
			dst = append(dst, text[copied:i]...)
			copied = i + 1
		case '[', '{':
			if depth++; depth > maxDepth {
				return nil
			}
		case ']', '}':
			depth--
		case '"':
			if i = closingQuote(text, i); i < 0 {
				return nil
			}
		}
	}
	return append(dst, text[copied:]...)
}

// closingQuote finds the end of the string that opens at i in valid JSON, or
// returns -1 if the string holds half a surrogate pair.
func closingQuote(text []byte, i int) int {
	for i++; text[i] != '"'; i++ {
		if text[i] != '\\' {
			continue
		}
		if r := escapedRune(text[i:]); utf16.IsSurrogate(r) {
			i += len(`\u0000`)
			if utf16.DecodeRune(r, escapedRune(text[i:])) == utf8.RuneError {
				return -1
			}
		}
		i++
	}
	return i
}

// escapedRune reads a leading \uXXXX, and returns 0 if there is none.
func escapedRune(text []byte) rune {
	if len(text) < len(`\u0000`) || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	n, _ := strconv.ParseUint(string(text[2:6]), 16, 16) // valid JSON has four digits here
	return rune(n)
}
