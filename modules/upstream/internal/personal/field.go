package personal

import (
	"regexp"
	"strings"
)

// A field is a named one, or what is left of the way to it.
type field struct {
	keys []string

	// label names its tokens.
	label string
}

var (
	wordInKey = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notLabel  = regexp.MustCompile(`[^a-z0-9]+`)

	// plainKey tells the name of a member from data that is used as a key.
	plainKey = regexp.MustCompile(`^[a-z_][A-Za-z_]*[0-9]?$`)
)

func newField(keys []string) (f field) {
	for _, key := range keys {
		f.keys = append(f.keys, looseKey(key))
	}
	label := strings.ToLower(wordInKey.ReplaceAllString(keys[len(keys)-1], "${1}_$2"))
	label = strings.TrimRight(strings.TrimLeft(notLabel.ReplaceAllString(label, "_"), "_0123456789"), "_")
	if f.label = label; label == "" {
		f.label = "value"
	}
	return f
}

// looseKey is the same for first_name, firstName and First-Name.
func looseKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// A place is where a value stands among the named fields.
type place struct {
	// label is set within a named field.
	label string

	// begun are the fields whose first keys lead here.
	begun []field
}

// leadsToField reports whether a named field is expected further in.
func (p place) leadsToField() bool { return p.label == "" && len(p.begun) > 0 }

// enter returns the place of a member. A field may begin at any depth, so that it
// is also found in an answer that wraps it.
func (f *Finder) enter(at place, key string) place {
	if len(f.fields) == 0 {
		return at
	}
	for part := range strings.SplitSeq(looseKey(key), ".") {
		next := place{label: at.label}
		for _, fields := range [][]field{f.fields, at.begun} {
			for _, named := range fields {
				switch {
				case named.keys[0] != part:
				case len(named.keys) == 1:
					next.label, f.metField = named.label, true
				default:
					next.begun = append(next.begun, field{named.keys[1:], named.label})
				}
			}
		}
		at = next
	}
	return at
}
