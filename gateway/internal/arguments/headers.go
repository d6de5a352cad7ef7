package arguments

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// headerKeyword asks clients to copy an argument into an Mcp-Param-* header. A server
// that publishes it must check those headers, and the gateway goes by the body alone.
const headerKeyword = "x-mcp-header"

// A place is what a JSON value is to the schema around it.
type place int

const (
	asSchema place = iota // or a list of schemas
	asNames               // an object whose keys the author chose
	asData
)

// withoutHeaderKeyword keeps the rest of a compact schema as it is, in its order.
func withoutHeaderKeyword(schema []byte) ([]byte, error) {
	var out bytes.Buffer
	options := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true)}
	err := copyWithoutHeaders(jsontext.NewEncoder(&out, options...), jsontext.NewDecoder(bytes.NewReader(schema), options...), asSchema)
	return bytes.TrimSpace(out.Bytes()), err
}

func copyWithoutHeaders(to *jsontext.Encoder, from *jsontext.Decoder, at place) error {
	kind := from.PeekKind()
	if at == asData || kind != '{' && kind != '[' {
		value, err := from.ReadValue()
		if err != nil {
			return err
		}
		return to.WriteValue(value)
	}
	if err := copyToken(to, from); err != nil {
		return err
	}
	for from.PeekKind() != '}' && from.PeekKind() != ']' {
		var err error
		if kind == '{' {
			err = copyMember(to, from, at)
		} else {
			err = copyWithoutHeaders(to, from, asSchema)
		}
		if err != nil {
			return err
		}
	}
	return copyToken(to, from)
}

func copyMember(to *jsontext.Encoder, from *jsontext.Decoder, at place) error {
	name, err := from.ReadToken()
	if err != nil {
		return err
	}
	inside := asSchema
	if at == asSchema {
		switch name.String() {
		case headerKeyword:
			return from.SkipValue()
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependentRequired", "dependencies":
			inside = asNames
		case "const", "default", "enum", "examples":
			inside = asData
		}
	}
	if err := to.WriteToken(name); err != nil {
		return err
	}
	return copyWithoutHeaders(to, from, inside)
}

func copyToken(to *jsontext.Encoder, from *jsontext.Decoder) error {
	token, err := from.ReadToken()
	if err != nil {
		return err
	}
	return to.WriteToken(token)
}
