package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

// nearMisses returns the columns that a key may have meant, if it matches no table.
// They can be in any schema, as the schema may be what is wrong.
func (c *Catalog) nearMisses(key policyfile.ColumnKey) (near []policyfile.ColumnKey) {
	if c == nil || c.relation(Name{key.Schema, key.Table}) != nil || coversAny(key, c.tables[strings.ToLower(key.Table)]) {
		return nil
	}
	likeColumn := similarTo(key.Column)
	for _, name := range c.tablesLike(key.Table) {
		columns := c.relations[name].Columns
		exact := slices.Contains(columns, key.Column)
		for _, column := range columns {
			if column == key.Column || !exact && likeColumn(strings.ToLower(column)) {
				near = append(near, policyfile.ColumnKey{Schema: name.Schema, Table: name.Name, Column: column})
			}
		}
	}
	slices.SortFunc(near, func(a, b policyfile.ColumnKey) int { return cmp.Compare(a.Dotted(), b.Dotted()) })
	return near
}

// similarTo tests whether a name in lower case differs from this one only by case, and
// a plural or one letter.
func similarTo(name string) func(lower string) bool {
	name = strings.ToLower(name)
	forms, letters := plurals(name), []rune(name)
	return func(lower string) bool { return slices.Contains(forms, lower) || oneTypo(letters, []rune(lower)) }
}

// plurals has the singulars and plurals of a name in lower case, where English takes more than one letter.
func plurals(name string) (forms []string) {
	for _, ending := range [][2]string{
		{"", "es"}, {"y", "ies"}, {"f", "ves"}, {"fe", "ves"}, {"z", "zzes"}, {"us", "i"}, {"um", "a"}, {"on", "a"},
		{"ex", "ices"}, {"ix", "ices"}, {"person", "people"}, {"child", "children"},
	} {
		for from := range 2 {
			if stem, ok := strings.CutSuffix(name, ending[from]); ok {
				forms = append(forms, stem+ending[1-from])
			}
		}
	}
	return forms
}

// oneTypo holds if at most one letter is added, dropped, changed or swapped with the next.
func oneTypo(a, b []rune) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
