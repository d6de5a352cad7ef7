package visible

import (
	"slices"
	"strings"
)

// Schema spells a schema's name as the catalog does, if it has a table that shows.
// The name may be in another case, or in SQL's quotes.
func (db *Database) Schema(written string) (name string, found bool) {
	for _, same := range []func(a, b string) bool{exactly, strings.EqualFold} {
		for _, reading := range readings(written) {
			if i := slices.IndexFunc(db.Tables, func(t *Table) bool { return same(t.Schema, reading) }); i >= 0 {
				return db.Tables[i].Schema, true
			}
		}
	}
	return written, false
}

// Find has the tables that a name may mean. One without a schema is looked up in schema
// if that is given, and otherwise along the search path and then in all other schemas.
// Each part may be in SQL's quotes. As one without them may hold dots, every dot is tried.
func (db *Database) Find(written, schema string) (found []*Table) {
	for _, same := range []func(a, b string) bool{exactly, strings.EqualFold} {
		for i, letter := range written {
			if letter != '.' {
				continue
			}
			for _, table := range readings(written[i+1:]) {
				for _, t := range db.named(table, same) {
					if slices.ContainsFunc(readings(written[:i]), func(reading string) bool { return same(t.Schema, reading) }) {
						found = append(found, t)
					}
				}
			}
		}
		for _, table := range readings(written) {
			found = append(found, db.firstOnPath(db.named(table, same), schema)...)
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func (db *Database) named(name string, same func(a, b string) bool) []*Table {
	return slices.DeleteFunc(slices.Clone(db.byLowerName[strings.ToLower(name)]), func(t *Table) bool { return !same(t.Name.Name, name) })
}

// firstOnPath keeps to schema, or without one to the first of the search path that has any of the tables.
func (db *Database) firstOnPath(tables []*Table, schema string) []*Table {
	if schema == "" && len(tables) > 0 && slices.Contains(db.Path, tables[0].Schema) {
		schema = tables[0].Schema
	}
	return slices.DeleteFunc(tables, func(t *Table) bool { return schema != "" && t.Schema != schema })
}

// readings has one part of a name as it is written, and as SQL reads it if that differs.
func readings(written string) []string {
	read := strings.TrimSpace(written)
	if len(read) > 2 && read[0] == '"' && read[len(read)-1] == '"' {
		read = strings.ReplaceAll(read[1:len(read)-1], `""`, `"`)
	}
	return slices.Compact([]string{written, read})
}

func exactly(name, written string) bool { return name == written }
