package capture

import (
	"cmp"
	"strings"
)

// A Record is a row as Postgres writes it, such as (7,"a b",). Each value is spelled by
// its type's own output function, so its input function restores it exactly.
type Record string

// Values is nil for an empty record. They are parts of it, as a large write has each of its
// rows taken apart many times.
func (r Record) Values() Values {
	if r == "" {
		return nil
	}
	most := strings.Count(string(r), ",") + 1
	values, texts := make(Values, 0, most), make([]string, 0, most)
	for rest := string(r[1:]); rest != ""; {
		end, quoted := 0, false
		for ; end < len(rest)-1 && (quoted || rest[end] != ','); end++ {
			quoted = quoted != (rest[end] == '"')
		}
		if text := rest[:end]; text == "" {
			values = append(values, nil)
		} else {
			texts = append(texts, unquote(text))
			values = append(values, &texts[len(texts)-1])
		}
		rest = rest[end+1:]
	}
	return values
}

// recordEscapes are all that Postgres uses in a record.
var recordEscapes = strings.NewReplacer(`""`, `"`, `\\`, `\`)

func unquote(field string) string {
	if field[0] != '"' {
		return field
	} else if field = field[1 : len(field)-1]; !strings.ContainsAny(field, `"\`) {
		return field
	}
	return recordEscapes.Replace(field)
}

// Values are those of a row's columns; nil is NULL.
type Values []*string

// Same reports whether two values are.
func Same(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

// At returns some of them.
func (v Values) At(positions []int) Values {
	some := make(Values, len(positions))
	for i, position := range positions {
		some[i] = v[position]
	}
	return some
}

// Text is equal for equal values, and for no others. Postgres has no NUL in a text.
func (v Values) Text() string {
	var b strings.Builder
	for _, value := range v {
		if value != nil {
			b.WriteString("=")
			b.WriteString(*value)
		}
		b.WriteByte(0)
	}
	return b.String()
}

// compareTexts orders two of Values.Text by their values. A shorter one comes first,
// which puts most numbers in order.
func compareTexts(a, b string) (order int) {
	for order == 0 && a != "" && b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, "\x00")
		y, b, _ = strings.Cut(b, "\x00")
		order = cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	}
	return order
}
