package policy

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

// HasNotes reports whether the policy has a note. Check can then find something.
func (p *Policy) HasNotes() bool { return p.rules.Notes.Count() > 0 }

// DatabaseNote is the note on the whole database, or empty.
func (p *Policy) DatabaseNote() string { return p.rules.Notes.Database }

// Notes has the note on a relation, and those on its columns. As with a level, the key
// `schema.table` comes before `table`, and both before those of a parent.
func (p *Policy) Notes(catalog *Catalog, name Name) (table string, columns map[string]string) {
	notes, line := p.rules.Notes, []Name{name}
	if len(notes.Tables)+len(notes.Columns) == 0 {
		return "", nil
	} else if catalog.relation(name) != nil {
		line = catalog.closure(name, catalog.parents)
	}
	for _, owner := range slices.Backward(line) {
		for _, key := range []string{owner.Name, owner.String()} {
			if note, ok := notes.Tables[key]; ok {
				table = note
			}
			for column, note := range notes.Columns[key] {
				if columns == nil {
					columns = map[string]string{}
				}
				columns[column] = note
			}
		}
	}
	return table, columns
}

func (p *Policy) checkNotes(catalog *Catalog) (warnings []string) {
	warn := func(name string) {
		warnings = append(warnings, fmt.Sprintf("`notes` names `%s`, which doesn't exist; correct or remove it", name))
	}
	for key := range p.rules.Notes.Tables {
		if len(catalog.tablesNamed(key)) == 0 {
			warn(key)
		}
	}
	for key, columns := range p.rules.Notes.Columns {
		tables := catalog.tablesNamed(key)
		for column := range columns {
			if !slices.ContainsFunc(tables, func(name Name) bool { return slices.Contains(catalog.relation(name).Columns, column) }) {
				warn(key + "." + column)
			}
		}
	}
	return distinct(warnings)
}

// tablesNamed has the tables and views that a key `table` or `schema.table` means.
func (c *Catalog) tablesNamed(key string) []Name {
	schema, table, qualified := strings.Cut(key, ".")
	if qualified && c.relation(Name{schema, table}) != nil {
		return []Name{{schema, table}}
	}
	return slices.DeleteFunc(slices.Clone(c.tables[strings.ToLower(key)]), func(name Name) bool { return name.Name != key })
}

// spellNotes stands for texts that are too long for a line. Its digest shows a change of wording.
func spellNotes(notes policyfile.Notes) string {
	if notes.Count() == 0 {
		return ""
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", notes))
	return fmt.Sprintf("%d (digest %x)", notes.Count(), digest[:4])
}
