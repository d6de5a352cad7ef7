package pgjson

import (
	"bytes"
	"strconv"
)

// The functions of this file that parse return nil for malformed text.

// appendArray reads `{{1,NULL},{"a b",c}}`. Bounds, as in `[0:1]={1,2}`, have
// no place in JSON.
func appendArray(dst, text []byte, elem *Type) []byte {
	if bytes.HasPrefix(text, []byte("[")) {
		_, text, _ = bytes.Cut(text, []byte("="))
	}
	if !bytes.HasPrefix(text, []byte("{")) {
		return nil
	}
	var scratch []byte
	depth, afterValue := 0, false
	for len(text) > 0 {
		switch c := text[0]; {
		case c == '{' && !afterValue:
			dst, text = append(dst, '['), text[1:]
			depth++
		case c == '}' && dst[len(dst)-1] != ',':
			dst, text, afterValue = append(dst, ']'), text[1:], true
			if depth--; depth == 0 && len(text) > 0 {
				return nil
			}
		case c == elem.Delimiter && afterValue:
			dst, text, afterValue = append(dst, ','), text[1:], false
		case afterValue:
			return nil
		case c == '"':
			scratch, text = unquote(scratch[:0], text)
			dst, afterValue = elem.Append(dst, scratch), true
		default:
			end := bareEnd(text, elem.Delimiter, '}')
			if string(text[:end]) == "NULL" {
				dst = append(dst, "null"...)
			} else {
				dst = elem.Append(dst, text[:end])
			}
			text, afterValue = text[end:], true
		}
	}
	if depth != 0 {
		return nil
	}
	return dst
}

func appendVector(dst, text []byte, elem *Type) []byte {
	dst = append(dst, '[')
	for i, item := range bytes.Fields(text) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = elem.Append(dst, item)
	}
	return append(dst, ']')
}

// appendRecord reads `(1,,"a ""b""")`. Fields that it wasn't told of are
// strings named f1, f2…, the names that to_json gives them.
func appendRecord(dst, text []byte, fields []Field) []byte {
	if !bytes.HasPrefix(text, []byte("(")) {
		return nil
	}
	if len(fields) == 0 && string(text) == "()" {
		return append(dst, "{}"...)
	}
	var scratch []byte
	opening := byte('{')
	for i := 0; ; i++ {
		var field Field
		if i < len(fields) {
			field = fields[i]
		} else {
			field = Field{Name: "f" + strconv.Itoa(i+1), Type: &Type{}}
		}
		dst = append(AppendString(append(dst, opening), []byte(field.Name)), ':')
		text, opening = text[1:], ','
		switch end := bareEnd(text, ',', ')'); {
		case end == 0:
			dst = append(dst, "null"...)
		case text[0] == '"':
			scratch, text = unquote(scratch[:0], text)
			dst = field.Type.Append(dst, scratch)
		default:
			dst, text = field.Type.Append(dst, text[:end]), text[end:]
		}
		if string(text) == ")" {
			return append(dst, '}')
		}
		if !bytes.HasPrefix(text, []byte(",")) {
			return nil
		}
	}
}

// appendHstore reads `"a"=>"1", "b"=>NULL`.
func appendHstore(dst, text []byte) []byte {
	var scratch []byte
	dst = append(dst, '{')
	for len(text) > 0 {
		if dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		scratch, text = unquote(scratch[:0], text)
		dst = append(AppendString(dst, scratch), ':')
		switch {
		case bytes.HasPrefix(text, []byte("=>NULL")):
			dst, text = append(dst, "null"...), text[len("=>NULL"):]
		case bytes.HasPrefix(text, []byte(`=>"`)):
			scratch, text = unquote(scratch[:0], text[len("=>"):])
			dst = AppendString(dst, scratch)
		default:
			return nil
		}
		text = bytes.TrimPrefix(text, []byte(", "))
	}
	return append(dst, '}')
}

func bareEnd(text []byte, delimiter, closing byte) int {
	for i, c := range text {
		if c == delimiter || c == closing {
			return i
		}
	}
	return len(text)
}

// unquote adds the quoted item at the start of text to dst. Arrays escape with
// a backslash, and records by doubling.
func unquote(dst, text []byte) (item, rest []byte) {
	for i := 1; i < len(text); i++ {
		switch more := i+1 < len(text); {
		case more && (text[i] == '\\' || text[i] == '"' && text[i+1] == '"'):
			i++
		case text[i] == '"':
			return dst, text[i+1:]
		}
		dst = append(dst, text[i])
	}
	return dst, nil
}
