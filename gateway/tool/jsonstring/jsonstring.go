// Package jsonstring writes text as a JSON string. Every byte of a result comes through
// here twice, as a value and again in MCP's text block, so it looks at eight bytes at
// a time. Its output is that of jsontext.AppendQuote, which looks at one.
package jsonstring

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

const wordSize = 8

// Append adds text in quotes. A byte that is not UTF-8 becomes U+FFFD.
func Append(dst, text []byte) []byte {
	dst = append(dst, '"')
	for len(text) > 0 {
		if len(text) >= wordSize {
			word := binary.LittleEndian.Uint64(text)
			dst = binary.LittleEndian.AppendUint64(dst, word)
			marks := markSpecial(word)
			if marks == 0 {
				text = text[wordSize:]
				continue
			}
			plain := bits.TrailingZeros64(marks) / 8
			dst, text = dst[:len(dst)-wordSize+plain], text[plain:]
		}
		switch c := text[0]; {
		case c == '"' || c == '\\':
			dst, text = append(dst, '\\', c), text[1:]
		case c < ' ':
			dst, text = appendControl(dst, c), text[1:]
		case c < utf8.RuneSelf:
			dst, text = append(dst, c), text[1:]
		default:
			dst, text = appendNonASCII(dst, text)
		}
	}
	return append(dst, '"')
}

// markSpecial sets the top bit of the lowest byte that is a quote, a backslash, a control
// character or not ASCII, and of none below it. Bytes above it may be marked wrongly.
func markSpecial(word uint64) uint64 {
	const each = 0x0101010101010101
	// A byte borrows, and so gets its top bit, if it is below what is taken from it.
	control, quote, backslash := word-each*' ', (word^(each*'"'))-each, (word^(each*'\\'))-each
	return (word | control | quote | backslash) & (each * 0x80)
}

func appendControl(dst []byte, c byte) []byte {
	switch c {
	case '\n':
		return append(dst, `\n`...)
	case '\r':
		return append(dst, `\r`...)
	case '\t':
		return append(dst, `\t`...)
	case '\b':
		return append(dst, `\b`...)
	case '\f':
		return append(dst, `\f`...)
	default:
		const hex = "0123456789abcdef"
		return append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
	}
}

// appendNonASCII takes text up to its next ASCII character or invalid byte.
func appendNonASCII(dst, text []byte) (_, rest []byte) {
	end := 0
	for end < len(text) && text[end] >= utf8.RuneSelf {
		_, size := utf8.DecodeRune(text[end:])
		if size == 1 {
			return utf8.AppendRune(append(dst, text[:end]...), utf8.RuneError), text[end+1:]
		}
		end += size
	}
	return append(dst, text[:end]...), text[end:]
}
