package propose

import (
	"regexp"
	"strings"
)

// A columnID is a table's oid and a column's number in it.
type columnID struct{ Table, Column int64 }

type proposedColumn struct {
	ID         columnID
	Name, Type string
	// Category is pg_type.typcategory.
	Category string
	// Key means that a primary or foreign key includes the column.
	Key bool
	// References are the columns that its foreign keys point to.
	References []columnID
}

// The patterns match the end of a name in snake case, so that `home_phone` is
// personal and `phone_verified` is not.
var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

	identityColumn = ending(`ssn|social_security(_number)?|(tax|national)_id|` +
		`(passport|licen[cs]e|card|account)_?(number|no)|passport|iban|credit_card|cvv`)
	emailColumn   = ending(`e_?mail(_?address)?`)
	phoneColumn   = ending(`(tele)?phone(_?number|_no)?|mobile(_number)?|fax`)
	nameColumn    = ending(`(first|last|middle|full|given|family|maiden|sur|user|nick|contact|customer)_?name`)
	addressColumn = ending(`address(_?line)?|street|(postal|post|zip)_?code|zip|ip`)
	birthColumn   = ending(`birth_?(date|day)|date_of_birth|dob|born_(on|at)`)
	privateColumn = ending(`salary|picture|photo|avatar`)
	peopleTable   = ending(`(user|customer|client|contact|employee|member|patient|person|student)s?|people|staff`)
)

func ending(words string) *regexp.Regexp { return regexp.MustCompile(`(^|_)(` + words + `)_?\d*$`) }

func snakeCase(name string) string {
	return strings.ToLower(strings.NewReplacer(" ", "_", "-", "_").Replace(wordStart.ReplaceAllString(name, "${1}_$2")))
}

// mask is the transform to propose, as YAML, or empty if the column is no secret
// and doesn't look personal.
func (c proposedColumn) mask(table string, secret bool) string {
	name := snakeCase(c.Name)
	var forText string
	switch {
	case secret && c.Key:
		return "consistent-hash"
	case secret:
		forText = "full-redact"
	case c.Category == "B":
		return ""
	case birthColumn.MatchString(name) && (c.Type == "date" || strings.HasPrefix(c.Type, "timestamp")):
		return "{t: generalize, granularity: year}"
	case emailColumn.MatchString(name), nameColumn.MatchString(name), name == "name" && peopleTable.MatchString(snakeCase(table)):
		forText = "consistent-hash"
	case phoneColumn.MatchString(name):
		forText = "{t: partial, keepEnd: 4}"
	case identityColumn.MatchString(name), addressColumn.MatchString(name), birthColumn.MatchString(name), privateColumn.MatchString(name):
		forText = "full-redact"
	default:
		return ""
	}
	// Joins on a key must go on working.
	switch isText := c.Category == "S"; {
	case isText && c.Key:
		return "consistent-hash"
	case isText:
		return forText
	case c.Key:
		return ""
	}
	return "null-out"
}
