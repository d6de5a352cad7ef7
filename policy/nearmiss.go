package policy

import (
	"cmp"
	"slices"
	"strings"
)

// nearMisses returns the columns that a key may have meant, if it matches no table.
// They can be in any schema, as the schema may be what is wrong.
func (c *Catalog) nearMisses(key columnKey) (near []columnKey) {
	if c == nil || key.schema != "" && c.relation(Name{key.schema, key.table}) != nil {
		return nil
	}
	for name, relation := range c.relations {
		switch {
		case relation.isIndex() || relation.Kind == KindSequence:
			continue
		case key.covers(name):
			return nil
		case isSystem(name) || name.Schema == ownSchema || !alike(key.table, name.Name):
			continue
		}
		exact := slices.Contains(relation.Columns, key.column)
		for _, column := range relation.Columns {
			if column == key.column || !exact && alike(key.column, column) {
				near = append(near, columnKey{name.Schema, name.Name, column})
			}
		}
	}
	slices.SortFunc(near, func(a, b columnKey) int { return cmp.Compare(a.spelled(), b.spelled()) })
	return near
}

// alike reports whether two names differ only by case, and a plural or one letter.
func alike(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	return oneSlip([]rune(a), []rune(b)) || isPluralOf(a, b) || isPluralOf(b, a)
}

// oneSlip holds if at most one letter is added, dropped, changed or swapped with the next.
func oneSlip(a, b []rune) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}

// isPluralOf knows the English plurals that take more than one letter.
func isPluralOf(plural, singular string) bool {
	return slices.ContainsFunc([][2]string{
		{"", "es"}, {"y", "ies"}, {"f", "ves"}, {"fe", "ves"}, {"z", "zzes"}, {"us", "i"}, {"um", "a"}, {"on", "a"},
		{"ex", "ices"}, {"ix", "ices"}, {"person", "people"}, {"child", "children"},
	}, func(ending [2]string) bool {
		stem, ok := strings.CutSuffix(singular, ending[0])
		return ok && plural == stem+ending[1]
	})
}
