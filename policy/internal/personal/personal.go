// Package personal guesses which columns of a table hold personal data or secrets,
// from English names and from types. It does no I/O. The list of unreviewed
// columns comes from it, and `policy init` proposes its masks from that list.
package personal

import (
	"slices"
	"strings"
)

// Kind is what a column seems to hold, in words for a person. It is empty for any other column.
type Kind string

// The kinds.
const (
	Email    Kind = "an e-mail address"
	Phone    Kind = "a phone number"
	Contact  Kind = "a way to reach a person"
	Name     Kind = "a person's name"
	Street   Kind = "a postal address"
	Postcode Kind = "a postal code"
	Locality Kind = "the town, region or country of an address"
	Position Kind = "a person's position on a map"
	Employer Kind = "a person's employer"
	Birth    Kind = "a date of birth"
	Identity Kind = "the number of a document, card or account"
	Network  Kind = "a network address"
	Picture  Kind = "a person's picture"
	Private  Kind = "a private fact about a person"
	Secret   Kind = "a secret"
	BearerID Kind = "an id that serves as a secret"
)

// A Column has its Type as format_type prints it, with no domain.
type Column struct {
	Name, Type string
	PrimaryKey bool
}

// Classify returns the kind of each column of a table.
func Classify(table string, columns []Column) []Kind {
	fields := make([]field, len(columns))
	for i, c := range columns {
		fields[i] = field{Column: c, class: classOf(c.Type), snake: snakeCase(c.Name)}
		fields[i].words = split(fields[i].snake)
	}
	kinds := secrets(snakeCase(table), fields)
	name := split(snakeCase(table))
	contextOf(name, fields).fill(kinds, fields)
	// Some schemas start each column with a short form of its table, as in c_name or custcity.
	if prefix := commonPrefix(fields); prefix != "" && !split(prefix).mentions(things) {
		for i, f := range fields {
			fields[i].words = split(f.snake[len(prefix):])
		}
		contextOf(name, fields).fill(kinds, fields)
	}
	return kinds
}

func commonPrefix(fields []field) string {
	const fewest = 3
	if len(fields) < fewest {
		return ""
	}
	prefix := fields[0].snake
	for _, f := range fields {
		for !strings.HasPrefix(f.snake, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return prefix
}

type field struct {
	Column
	class class
	snake string
	words words
}

// A class is a group of types.
type class int

const (
	// text also has arrays, JSON, and every type that the database defines.
	text class = iota
	number
	date
	uuid
	inet
	// plain types hold nothing personal.
	plain
)

func classOf(columnType string) class {
	name, _, _ := strings.Cut(columnType, "(")
	switch {
	case slices.Contains([]string{"smallint", "integer", "bigint", "numeric", "real", "double precision", "money"}, name):
		return number
	case name == "date" || strings.HasPrefix(name, "timestamp"):
		return date
	case name == "uuid" || name == "uuid[]":
		return uuid
	case name == "inet" || name == "inet[]":
		return inet
	case slices.Contains([]string{"boolean", "bit", "oid", "time", "time with time zone", "time without time zone"}, name) || strings.HasPrefix(name, "interval"):
		return plain
	}
	return text
}

// canHold tells `phone bigint` from `emails integer`, a count, and `city integer`, an id.
func (f field) canHold(kind Kind) bool {
	switch f.class {
	case text:
		return true
	case number:
		return slices.Contains([]Kind{Postcode, Position, Birth, Identity, Private}, kind) ||
			kind == Phone && f.Type != "smallint" && !strings.HasSuffix(f.snake, "s") ||
			kind == Street && f.words.endsIn(numberWords)
	case date:
		return kind == Birth
	case inet:
		return kind == Network
	default:
		return false
	}
}
