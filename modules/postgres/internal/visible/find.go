package visible

import (
	"slices"
	"strings"
)

// Schema spells a schema's name as the catalog does, if it has a table that shows.
// The name may be in another case, or in SQL's quotes.
func (db *Database) Schema(written string) string {
	for _, same := range []func(a, b string) bool{exactly, loosely} {
		if i := slices.IndexFunc(db.Tables, func(t *Table) bool { return same(t.Schema, written) }); i >= 0 {
			return db.Tables[i].Schema
		}
	}
	return written
}

// Find has the tables that a name may mean. One without a schema is looked up in schema
// if that is given, and otherwise along the search path and then in all other schemas.
func (db *Database) Find(written, schema string) (found []*Table) {
	for _, same := range []func(a, b string) bool{exactly, loosely} {
		before, after, dotted := strings.Cut(written, ".")
		for _, t := range db.Tables {
			if same(t.Name.Name, written) && (schema == "" || t.Schema == schema) || dotted && same(t.Schema, before) && same(t.Name.Name, after) {
				found = append(found, t)
			}
		}
		if len(found) > 0 && slices.Contains(db.Path, found[0].Schema) {
			first := found[0].Schema
			return slices.DeleteFunc(found, func(t *Table) bool { return t.Schema != first })
		} else if len(found) > 0 {
			return found
		}
	}
	return nil
}

func exactly(name, written string) bool { return name == written }

func loosely(name, written string) bool { return strings.EqualFold(name, strings.Trim(written, `" `)) }
