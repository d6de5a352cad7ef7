package joins

import (
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/words"
)

// flatNames remembers words.Flat, as most names of columns recur.
type flatNames map[string]string

func (f flatNames) of(name string) string {
	flat, ok := f[name]
	if !ok {
		flat = words.Flat(name)
		f[name] = flat
	}
	return flat
}

// cutKeyEnding takes from a flat name the ending that marks a key.
func cutKeyEnding(name string) (subject string, found bool) {
	for _, ending := range []string{"uuid", "id", "key", "code", "fk", "name"} {
		if subject, found = strings.CutSuffix(name, ending); found {
			return subject, true
		}
	}
	return name, false
}

// comparableTypes reports whether columns of two types could be compared.
func comparableTypes(a, b string) bool { return familyOf(a) == familyOf(b) }

func familyOf(sqlType string) string {
	switch name, _, _ := strings.Cut(sqlType, "("); name {
	case "smallint", "integer", "bigint", "numeric":
		return "number"
	case "text", "character", "character varying":
		return "text"
	}
	return sqlType
}
