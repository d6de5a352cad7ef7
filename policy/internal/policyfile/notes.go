package policyfile

import (
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

// Notes are what a policy tells agents about its data. Tables and Columns go by
// `table` or `schema.table`, and Columns then by the column.
type Notes struct {
	Database string
	Tables   map[string]string
	Columns  map[string]map[string]string
}

// Count is the number of notes.
func (n Notes) Count() int {
	count := len(n.Tables)
	if n.Database != "" {
		count++
	}
	for _, columns := range n.Columns {
		count += len(columns)
	}
	return count
}

const (
	databaseNoteExample = "notes: {database: Amounts are in cents}"
	tableNoteExample    = "notes: {tables: {orders: One row for each checkout}}"
	columnNoteExample   = "notes: {columns: {orders: {status: 3 is refunded}}}"
)

func (d *decoder) notes(section yamltree.Node) Notes {
	notes := Notes{Tables: map[string]string{}, Columns: map[string]map[string]string{}}
	if _, isText := section.Value.(string); isText {
		d.fail(section, "`notes` must say what each note is about, as in `%s`", databaseNoteExample)
		return notes
	}
	for _, n := range d.mapping(section) {
		switch n.Key {
		case "database":
			notes.Database = d.note(n, databaseNoteExample)
		case "tables":
			for _, table := range d.mapping(n) {
				notes.Tables[d.tableKey(table, table.Key)] = d.note(table, tableNoteExample+"` or `"+columnNoteExample)
			}
		case "columns":
			for _, table := range d.mapping(n) {
				if columns := d.columnNotes(table); len(columns) > 0 {
					notes.Columns[d.tableKey(table, table.Key)] = columns
				}
			}
		default:
			d.fail(n, "unknown key `%s`; the keys here are database, tables and columns, as in `%s` or `%s`", n.Key, tableNoteExample, columnNoteExample)
		}
	}
	return notes
}

func (d *decoder) columnNotes(table yamltree.Node) map[string]string {
	if _, isText := table.Value.(string); isText {
		d.fail(table, "`%s` must be a table with a note for each column, as in `%s`", table.Key, columnNoteExample)
		return nil
	}
	notes := map[string]string{}
	for _, column := range d.mapping(table) {
		if column.Key == "" || strings.ContainsAny(column.Key, `*"`) {
			d.fail(column, "`%s` must be a column's name, without wildcards or SQL quotes", column.Key)
		}
		notes[column.Key] = d.note(column, columnNoteExample+"`, and in quotes if it has a `,` or a `:")
	}
	return notes
}

func (d *decoder) note(n yamltree.Node, example string) string {
	text, _ := n.Value.(string)
	if text = strings.TrimSpace(text); text == "" {
		d.fail(n, "the note on `%s` must be a text, as in `%s`", n.Key, example)
	}
	return text
}
