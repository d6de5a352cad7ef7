package csvfile

import (
	"strings"
	"unicode"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// Key is a header without its case, spaces and punctuation.
func Key(header string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, header)
}

// Names gives headers, and their keys, the name of a field.
type Names map[string]string

// FieldNames has the headers that fill a field without being mapped to it. It
// reads each field's Name, Kind and Percent.
func FieldNames(fields []recordapi.Field) Names {
	n := Names{}
	for _, f := range fields {
		if f.Kind == recordapi.Money {
			major := Key(strings.TrimSuffix(f.Name, "_minor"))
			n[major], n[major+"minor"] = f.Name, f.Name
		}
		if f.Percent {
			for _, unit := range []string{"", "percent", "bps", "basispoints"} {
				n[Key(strings.TrimSuffix(f.Name, "_bp"))+unit] = f.Name
			}
		}
		if f.Kind == recordapi.Ref {
			n[Key(strings.TrimSuffix(f.Name, "_id"))] = f.Name
		}
	}
	// A field's own name goes before another's spelling.
	for _, f := range fields {
		n[Key(f.Name)] = f.Name
	}
	for _, f := range fields {
		n[f.Name] = f.Name
	}
	return n
}

// Find prefers the header as it is spelled to its key.
func (n Names) Find(header string) (field string, ok bool) {
	if field, ok = n[header]; !ok {
		field, ok = n[Key(header)]
	}
	return field, ok
}

// Has serves as Options.Known.
func (n Names) Has(header string) bool {
	_, ok := n.Find(header)
	return ok
}
