// Package pgjson converts between JSON and the text format of Postgres's wire
// protocol, without building Go values in between.
//
// Values come out as to_json spells them, except that numeric and integers
// beyond 2^53 are strings. The text must have been written under
// DateStyle=ISO. Text that doesn't look like its type comes out as a string,
// so the output is valid, compact UTF-8 JSON whatever the input.
package pgjson

import (
	"bytes"
	"encoding/json"
)

// Kind says how a type's text becomes JSON.
type Kind uint8

// The kinds. Most types are Text, which becomes a string.
const (
	Text Kind = iota
	Bool
	Integer
	Float
	Timestamp
	TimestampTZ
	JSON
	Array
	Vector // int2vector and oidvector
	Record
	Hstore
)

// A Type is what the conversion needs to know of a Postgres type. A domain is
// its base type under another name.
type Type struct {
	Name string
	Kind Kind

	// Delimiter separates values of this type in an array.
	Delimiter byte

	// Elem is set for an Array and a Vector.
	Elem *Type

	// Fields is empty for an anonymous Record, of which the wire tells neither
	// names nor types.
	Fields []Field
}

// A Field is an attribute of a composite type.
type Field struct {
	Name string
	Type *Type
}

// Append adds the JSON for a value that is not NULL.
func (t *Type) Append(dst, text []byte) []byte {
	var out []byte
	switch t.Kind {
	case Text:
	case Bool:
		if string(text) == "t" {
			return append(dst, "true"...)
		}
		return append(dst, "false"...)
	case Integer:
		if isExactInteger(text) {
			return append(dst, text...)
		}
	case Float:
		if len(text) > 0 && isDigit(text[len(text)-1]) && json.Valid(text) {
			return append(dst, text...)
		}
	case Timestamp, TimestampTZ:
		return appendTimestamp(dst, text, t.Kind == TimestampTZ)
	case JSON:
		out = appendCompact(dst, text)
	case Array:
		out = appendArray(dst, text, t.Elem)
	case Vector:
		return appendVector(dst, text, t.Elem)
	case Record:
		out = appendRecord(dst, text, t.Fields)
	case Hstore:
		out = appendHstore(dst, text)
	}
	if out == nil {
		return AppendString(dst, text)
	}
	return out
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isExactInteger reports whether a client that reads numbers as doubles keeps
// every digit.
func isExactInteger(text []byte) bool {
	const limit = "9007199254740992"
	digits := text
	if len(text) > 0 && text[0] == '-' {
		digits = text[1:]
	}
	for _, c := range digits {
		if !isDigit(c) {
			return false
		}
	}
	if len(digits) == 0 || len(digits) > 1 && digits[0] == '0' {
		return false
	}
	return len(digits) < len(limit) || len(digits) == len(limit) && string(digits) <= limit
}

// appendTimestamp turns "0044-03-15 12:00:00+00 BC" into
// "0044-03-15T12:00:00+00:00 BC".
func appendTimestamp(dst, text []byte, zoned bool) []byte {
	date, clock, finite := bytes.Cut(text, []byte(" "))
	if !finite {
		return AppendString(dst, text)
	}
	clock, bc := bytes.CutSuffix(clock, []byte(" BC"))
	var buf [48]byte
	iso := append(append(append(buf[:0], date...), 'T'), clock...)
	if zoned && bytes.LastIndexAny(clock, "+-") == len(clock)-len("+00") {
		iso = append(iso, ":00"...)
	}
	if bc {
		iso = append(iso, " BC"...)
	}
	return AppendString(dst, iso)
}
