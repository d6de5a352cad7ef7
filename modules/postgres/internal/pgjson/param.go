package pgjson

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Param spells a decoded JSON value as the text of a parameter; nil is NULL.
// A string is its own text. A list is an array if t is an array type, and is
// otherwise JSON, as an object is. Only a list needs t.
func Param(value any, t *Type) ([]byte, error) {
	switch v := value.(type) {
	case nil:
		return nil, nil
	case string:
		return append([]byte{}, v...), nil
	case []any:
		if t != nil && t.Kind == Array {
			return appendArrayParam(nil, v, t.Elem)
		}
	}
	return jsonParam(value)
}

func jsonParam(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("encode a parameter: %w", err)
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), nil
}

func appendArrayParam(dst []byte, items []any, elem *Type) ([]byte, error) {
	dst = append(dst, '{')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, elem.Delimiter)
		}
		var text []byte
		var err error
		switch list, isList := item.([]any); {
		case item == nil:
			dst = append(dst, "NULL"...)
		case elem.Kind == JSON:
			text, err = jsonParam(item)
			dst = appendQuoted(dst, text)
		case isList && elem.Kind != Array:
			dst, err = appendArrayParam(dst, list, elem)
		default:
			text, err = Param(item, elem)
			dst = appendQuoted(dst, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

// TextArray spells texts as a Postgres array; nil is NULL.
func TextArray(texts []*string) string {
	dst := []byte{'{'}
	for i, text := range texts {
		if i > 0 {
			dst = append(dst, ',')
		}
		if text == nil {
			dst = append(dst, "NULL"...)
		} else {
			dst = appendQuoted(dst, []byte(*text))
		}
	}
	return string(append(dst, '}'))
}
