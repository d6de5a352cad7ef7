package arguments

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The validator works on exact fractions, so 1e999999 would cost it dearly.
const (
	maxDepth          = 64
	maxNumberLength   = 1000
	maxExponentDigits = 3
)

// Decode reads the arguments once and exactly, and that one value is both
// validated and used: numbers keep their digits, names keep their case, and a
// repeated name or invalid Unicode is an error.
func Decode(raw []byte) (map[string]any, error) {
	if len(raw) == 0 {
		return map[string]any{}, nil
	}
	value, err := decode(raw, maxDepth)
	if err != nil {
		return nil, fmt.Errorf("invalid arguments: %w", err)
	}
	switch value := value.(type) {
	case map[string]any:
		return value, nil
	case nil:
		return map[string]any{}, nil
	default:
		return nil, errors.New("invalid arguments: they must be a JSON object")
	}
}

// decode reads one value that is nested at most depth deep.
func decode(raw []byte, depth int) (any, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw))
	value, err := decodeValue(decoder, depth)
	if err != nil {
		return nil, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after the JSON value")
	}
	return value, nil
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if member == nil {
				delete(value, name)
			}
			dropNulls(member)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

func decodeValue(d *jsontext.Decoder, depth int) (any, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	if d.StackDepth() > depth {
		return nil, fmt.Errorf("they are nested more than %d deep", maxDepth)
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case 't', 'f':
		return token.Bool(), nil
	case '0':
		return exactNumber(token.String())
	case '[':
		list := []any{}
		for d.PeekKind() != ']' {
			item, err := decodeValue(d, depth)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err := d.ReadToken()
		return list, err
	case '{':
		object := map[string]any{}
		for d.PeekKind() != '}' {
			key, err := d.ReadToken()
			if err != nil {
				return nil, err
			}
			name := key.String() // the token is void after the next read
			if object[name], err = decodeValue(d, depth); err != nil {
				return nil, err
			}
		}
		_, err := d.ReadToken()
		return object, err
	default:
		return nil, nil
	}
}

func exactNumber(text string) (json.Number, error) {
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	if len(text) > maxNumberLength || len(strings.TrimLeft(exponent, "+-0")) > maxExponentDigits {
		return "", fmt.Errorf("a number has more than %d digits, or an exponent of more than %d", maxNumberLength, maxExponentDigits)
	}
	return json.Number(text), nil
}
