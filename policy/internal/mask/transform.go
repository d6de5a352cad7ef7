package mask

import (
	"regexp"
	"slices"
	"strings"
)

// KeySetting names the transaction-local setting that keyed transforms read.
const KeySetting = "gatehouse.mask_key"

// Kind is a transform's name in the policy file.
type Kind string

// The transforms.
const (
	FullRedact     Kind = "full-redact"
	NullOut        Kind = "null-out"
	ConsistentHash Kind = "consistent-hash"
	Token          Kind = "token"
	Partial        Kind = "partial"
	Generalize     Kind = "generalize"
	Pseudonymize   Kind = "pseudonymize"
	Noise          Kind = "noise"
)

// Transform is a mask with its settings. Those of other kinds are zero.
type Transform struct {
	Kind Kind

	KeepStart, KeepEnd int
	Glyph              string

	// Generalize has a Unit (year, month or day) or else a bucket's Width.
	Unit  string
	Width int

	// Shape is what a pseudonym looks like: email, name, first_name, last_name or phone.
	Shape string

	Ratio float64
}

// inStatement is the mask that a statement sees.
func (t Transform) inStatement() Transform {
	if t.Kind == Token {
		t.Kind = ConsistentHash
	}
	return t
}

func (t Transform) keyed() bool {
	return t.inStatement().Kind == ConsistentHash || t.Kind == Pseudonymize || t.Kind == Noise
}

// keepsDistinct reports whether different values get different masks.
func (t Transform) keepsDistinct() bool {
	return t.inStatement().Kind == ConsistentHash || t.Kind == Pseudonymize
}

var (
	hashForm   = regexp.MustCompile(`^[0-9a-f]{32}$`)
	pseudonyms = map[string]*regexp.Regexp{
		"email":      regexp.MustCompile(`^user_[0-9a-f]{16}@example\.com$`),
		"phone":      regexp.MustCompile(`^\+999[0-9]{12}$`),
		"name":       regexp.MustCompile(`^(?i).a.i.o. .e.a.u.o.$`),
		"first_name": regexp.MustCompile(`^(?i).a.i.o..e.a.u.o.$`),
		"last_name":  regexp.MustCompile(`^(?i).a.i.o..e.a.u.o.$`),
	}
)

// isOutput reports whether text has the form of a mask that keeps values apart.
func (t Transform) isOutput(text string) bool {
	return t.Kind == ConsistentHash && hashForm.MatchString(text) || t.Kind == Pseudonymize && pseudonyms[t.Shape].MatchString(text)
}

// isOutputArray also takes the text of an array.
func (t Transform) isOutputArray(text string) bool {
	return !slices.ContainsFunc(strings.Split(strings.Trim(text, "{}"), ","), func(item string) bool { return !t.isOutput(strings.Trim(item, `" `)) })
}

// Misfit names the types that the transform needs, unless columnType is one.
func (t Transform) Misfit(columnType string) string {
	switch name := typeName(columnType); {
	case (t.Kind == Partial || t.Kind == Pseudonymize) && !isText(name):
		return "text"
	case t.Unit != "" && name != "date" && name != "timestamp without time zone" && name != "timestamp with time zone":
		return "a date or a timestamp"
	case (t.Width > 0 || t.Kind == Noise) && numberType(name) == "":
		return "a number"
	}
	return ""
}

// typeName drops a length or a precision.
func typeName(columnType string) string {
	before, rest, _ := strings.Cut(columnType, "(")
	_, after, _ := strings.Cut(rest, ")")
	return before + after
}

func isText(name string) bool {
	return slices.Contains([]string{"text", "character varying", "character", "bpchar", "name"}, name) || IsCitext(name)
}

// IsCitext reports whether a type is the text that ignores case.
func IsCitext(name string) bool { return name == "citext" || strings.HasSuffix(name, ".citext") }

func isFloat(name string) bool { return name == "real" || name == "double precision" }

func isInteger(name string) bool { return name == "smallint" || name == "integer" || name == "bigint" }

// numberType returns the name that a type has in pg_catalog.
func numberType(name string) string {
	switch name {
	case "smallint":
		return "int2"
	case "integer":
		return "int4"
	case "bigint":
		return "int8"
	case "real":
		return "float4"
	case "double precision":
		return "float8"
	case "numeric", "money":
		return name
	}
	return ""
}
