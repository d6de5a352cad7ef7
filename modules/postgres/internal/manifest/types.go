package manifest

import (
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"time"
)

// A Type is that of a parameter, or of each item of a list.
type Type string

// The types.
const (
	Text      Type = "text"
	Integer   Type = "integer"
	Number    Type = "number"
	Boolean   Type = "boolean"
	Date      Type = "date"
	Timestamp Type = "timestamp"
	UUID      Type = "uuid"
	Object    Type = "object"
)

const typeNames = "text, integer, number, boolean, date, timestamp, uuid or object"

// schema has no Type for one that doesn't exist.
func (t Type) schema() property {
	switch t {
	case Text:
		return property{Type: "string"}
	case Integer, Number, Boolean, Object:
		return property{Type: string(t)}
	case Date:
		return property{Type: "string", Format: "date"}
	case Timestamp:
		return property{Type: "string", Format: "date-time"}
	case UUID:
		return property{Type: "string", Pattern: `^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`}
	}
	return property{}
}

// spell checks what a schema leaves open, and gives a value as Postgres takes it.
// Its error follows the parameter's name, and repeats no value.
func (t Type) spell(value any) (any, error) {
	text, _ := value.(string)
	switch t {
	case Integer:
		// To a schema, 7.0 and 7e2 are integers too.
		digits, _ := value.(json.Number)
		n, ok := new(big.Rat).SetString(string(digits))
		if !ok || !n.IsInt() {
			return nil, errors.New("must be an integer")
		}
		return json.Number(n.RatString()), nil
	case Date:
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return nil, errors.New("must be a date such as 2026-12-31")
		}
	case Timestamp:
		at, err := time.Parse(time.RFC3339, text)
		if err != nil {
			return nil, errors.New("must be a time with its zone, such as 2026-12-31T09:30:00Z")
		}
		// For a `timestamp without time zone`, Postgres would ignore another zone.
		return at.UTC().Format(time.RFC3339Nano), nil
	}
	return value, nil
}

// An Inferred is the type that Postgres gives a parameter.
type Inferred struct {
	// Name is as a person writes it. Base is its name, or that of its items, beneath any domain.
	Name, Base string
	// Array says that it has items. Textual says that it, or each of those, is a kind of text.
	Array, Textual bool
}

// Fits reports whether Postgres can read the parameter's values as that type.
func (p Parameter) Fits(in Inferred) bool {
	is := func(names ...string) bool { return slices.Contains(names, in.Base) }
	if p.List != in.Array {
		return p.List && is("json", "jsonb")
	}
	fractional := is("numeric", "real", "double precision", "money")
	instant := is("timestamp with time zone", "timestamp without time zone")
	// Every type has a spelling as text, and every value is a text.
	return p.Type == Text || in.Textual || map[Type]bool{
		Integer:   fractional || is("smallint", "integer", "bigint", "oid"),
		Number:    fractional,
		Boolean:   is("boolean"),
		Date:      instant || is("date"),
		Timestamp: instant,
		UUID:      is("uuid"),
		Object:    is("json", "jsonb"),
	}[p.Type]
}
