package mask

import (
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// These expressions name each function and type with pg_catalog and use no
// operator, so nothing that is defined in the database can stand in for one.
// None may fail on a value, since the error could quote it.

func call(function string, arguments ...string) string {
	return "pg_catalog." + function + "(" + strings.Join(arguments, ", ") + ")"
}

func cast(value, builtin string) string { return value + "::pg_catalog." + builtin }

// null has the type of value.
func null(value string) string { return "CASE WHEN false THEN " + value + " END" }

func unlessNull(value, result string) string {
	return "CASE WHEN " + value + " IS NULL THEN NULL ELSE " + result + " END"
}

// apply takes a column of a type that fits.
func (t Transform) apply(value string, c Column) string {
	name, text := typeName(c.Type), cast(value, "text")
	if searched := c.searched; len(searched) > 0 && c.Folds && t.keepsDistinct() {
		exact, folded := c, c
		exact.Folds, folded.searched = false, nil
		return "CASE WHEN " + cast("("+t.apply(value, exact)+")", "text") + " OPERATOR(pg_catalog.=) ANY (" + strings.Join(searched, " OPERATOR(pg_catalog.||) ") +
			") THEN " + t.apply(value, exact) + " ELSE " + t.apply(value, folded) + " END"
	} else if c.Folds && t.keyed() {
		// Values that are equal must stay so.
		text = call("lower", text)
	}
	switch t.Kind {
	case FullRedact:
		text = unlessNull(value, "'***'")
	case ConsistentHash, Token:
		text = digest("hash", text, 32)
	case Partial:
		text = t.partial(text)
	case Pseudonymize:
		text = pseudonym(t.Shape, text)
	case Generalize:
		return t.generalize(value, name)
	case Noise:
		return t.noise(value, name)
	default:
		return null(value)
	}
	return text + c.castOfText()
}

// castOfText gives a mask's text the column's own kind of text.
func (c Column) castOfText() string {
	if typeName(c.Type) == "character varying" {
		return cast("", "varchar")
	} else if c.Citext {
		return "::" + c.Type
	}
	return ""
}

// digest gives hex digits, or NULL without a key. A setting that has ended reads
// as empty. At most half the hash shows, so it can't be extended.
func digest(purpose, text string, digits int) string {
	key := call("current_setting", sqlquote.Literal(KeySetting))
	input := call("textcat", call("textcat", key, sqlquote.Literal(":"+purpose+":")), text)
	hex := call("encode", call("sha256", call("convert_to", input, "'UTF8'")), "'hex'")
	return "CASE WHEN " + call("textne", key, "''") + " THEN " + call("left", hex, strconv.Itoa(digits)) + " END"
}

// keyedNumber gives a number from 0 to 2^48-1.
func keyedNumber(purpose, text string) string {
	return cast(cast(call("textcat", "'x'", digest(purpose, text, 12)), `"bit"(48)`), "int8")
}

// partial hides all of a value that is no longer than what would be kept.
func (t Transform) partial(text string) string {
	length, kept, glyph := call("length", text), strconv.Itoa(t.KeepStart+t.KeepEnd), sqlquote.Literal(t.Glyph)
	start := call("rpad", call("left", text, strconv.Itoa(t.KeepStart)), call("int4mi", length, strconv.Itoa(t.KeepEnd)), glyph)
	return "CASE WHEN " + call("int4gt", length, kept) + " THEN " + call("textcat", start, call("right", text, strconv.Itoa(t.KeepEnd))) +
		" ELSE " + call("repeat", glyph, length) + " END"
}

func pseudonym(shape, text string) string {
	switch shape {
	case "email":
		return call("textcat", call("textcat", "'user_'", digest(shape, text, 16)), "'@example.com'")
	case "phone":
		// No country has this code.
		return call("textcat", "'+999'", call("lpad", cast(call("int8mod", keyedNumber(shape, text), "1000000000000"), "text"), "12", "'0'"))
	}
	consonants := call("translate", digest(shape, text, 9), "'0123456789abcdef'", "'bdfghjklmnprstvz'")
	spelling := `'\1a\2i\3o\4 \5e\6a\7u\8o\9'`
	if shape != "name" {
		spelling = strings.ReplaceAll(spelling, " ", "")
	}
	return call("initcap", call("regexp_replace", consonants, "'(.)(.)(.)(.)(.)(.)(.)(.)(.)'", spelling))
}

func (t Transform) generalize(value, name string) string {
	switch name {
	case "date":
		// Later dates don't fit a timestamp.
		stamp := cast(call("date_smaller", cast(value, "date"), "'294276-01-01'"), `"timestamp"`)
		return "CASE WHEN " + call("isfinite", value) + " THEN " + cast(call("date_trunc", sqlquote.Literal(t.Unit), stamp), "date") + " ELSE " + value + " END"
	case "timestamp without time zone":
		return call("date_trunc", sqlquote.Literal(t.Unit), cast(value, `"timestamp"`))
	case "timestamp with time zone":
		return call("date_trunc", sqlquote.Literal(t.Unit), cast(value, "timestamptz"), "'UTC'")
	}
	width, exact := strconv.Itoa(t.Width), value
	if isFloat(name) {
		// The direct cast rounds, to as few as six digits.
		exact = cast(value, "text")
	}
	// The quotient of two whole numbers, to twelve places, is never rounded up to a whole one.
	whole := call("numeric_add", call("floor", cast(exact, "numeric")), "0.000000000000")
	return number(call("numeric_mul", call("floor", call("numeric_div", whole, width)), width), value, name)
}

// noise draws its factor from the value, so that asking again tells nothing new.
func (t Transform) noise(value, name string) string {
	exact, decimal := cast(value, "numeric"), func(f float64) string { return sqlquote.Literal(strconv.FormatFloat(f, 'g', -1, 64)) }
	drawn := cast(keyedNumber("noise", cast(call("trim_scale", exact), "text")), "numeric")
	factor := call("numeric_add", decimal(1-t.Ratio), call("numeric_mul", drawn, decimal(2*t.Ratio/(1<<48))))
	// The digits of a long product would give away its factors.
	digits := "COALESCE(" + call("scale", exact) + ", 0)"
	return number(call("round", call("numeric_mul", exact, factor), digits), value, name)
}

// number turns result, a numeric, into the type of a column's value. It stops at
// that type's limits.
func number(result, value, name string) string {
	builtin := numberType(name)
	var limit string
	switch builtin {
	case "int2":
		limit = "32767"
	case "int4":
		limit = "2147483647"
	case "int8":
		limit = "9223372036854775807"
	case "float4":
		limit = "3.4028235e38"
	case "float8":
		limit = "1.7976931348623157e308"
	default:
		return cast(result, builtin)
	}
	result = cast(call("numeric_larger", call("numeric_smaller", result, limit), "-"+limit), builtin)
	if isFloat(name) {
		// Postgres 13 has no infinite numeric.
		return "CASE WHEN " + call("float8lt", call("float8abs", value), "'Infinity'") + " THEN " + result + " ELSE " + cast(value, builtin) + " END"
	}
	return result
}
