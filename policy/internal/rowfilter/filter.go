package rowfilter

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A Filter is a condition on one row, which means the same inside any statement: each
// table in it has its schema, and each column is known. The zero value is no filter.
type Filter struct {
	// text has each of the row's columns between two NULs, which no SQL can hold.
	text string
	// taken has the names that an item of its subqueries may go by.
	taken []string
}

const mark = "\x00"

// Nothing is the filter that no row passes.
func Nothing() Filter { return Filter{text: "false"} }

// IsZero reports whether every row passes.
func (f Filter) IsZero() bool { return f.text == "" }

// And passes the rows that both do.
func (f Filter) And(other Filter) Filter {
	switch {
	case other.IsZero() || other.text == f.text:
		return f
	case f.IsZero():
		return other
	}
	return Filter{"(" + f.text + " AND " + other.text + ")", slices.Concat(f.taken, other.taken)}
}

// Columns has those of the row that it reads, sorted.
func (f Filter) Columns() (columns []string) {
	f.spell(func(column string) string {
		columns = append(columns, column)
		return ""
	})
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Renamed is for a row whose columns have other names. names must have all of Columns.
func (f Filter) Renamed(names map[string]string) Filter {
	return Filter{f.spell(func(column string) string { return mark + names[column] + mark }), f.taken}
}

// On is SQL that tests the row of an item in FROM.
func (f Filter) On(item string) string {
	const stand = "gatehouse_row"
	if !slices.Contains(f.taken, item) {
		return f.spell(func(column string) string { return " " + sqlquote.Identifier(item, column) + " " })
	}
	// Inside a subquery, the name would mean another row.
	columns := f.Columns()
	for i, column := range columns {
		columns[i] = sqlquote.Identifier(item, column)
	}
	return "(SELECT " + Filter{text: f.text}.On(stand) + " FROM (SELECT " + strings.Join(columns, ", ") + ") AS " + stand + ")"
}

func (f Filter) spell(column func(string) string) string {
	parts := strings.Split(f.text, mark)
	for i := 1; i < len(parts); i += 2 {
		parts[i] = column(parts[i])
	}
	return strings.Join(parts, "")
}

// Violation is part of the message of the error that Check raises.
const Violation = "gatehouse: a row is outside its filter"

// Check is SQL that is true if the row of an item passes, and otherwise fails. SQL has no
// statement to raise an error, so it asks for a setting that doesn't exist.
func (f Filter) Check(item string) string {
	return "(pg_catalog.current_setting(CASE WHEN " + f.On(item) + " THEN 'role' ELSE '" + Violation + "' END) IS NOT NULL)"
}

// CheckWritten is a query that makes a Check of each row that its transaction has written
// to a table. It reads the whole table. A row that it can see, and whose transaction is in
// progress, is its own or that of a subtransaction, which has a later id.
func (f Filter) CheckWritten(table lineage.Name) string {
	const item = "gatehouse_written"
	const later = "pg_catalog.age(pg_catalog.pg_current_xact_id()::pg_catalog.xid)::pg_catalog.int8 - pg_catalog.age(" + item + ".xmin)"
	return "SELECT pg_catalog.count(" + f.Check(item) + ") FROM " + sqlquote.Identifier(table.Schema, table.Name) + " AS " + item +
		" WHERE CASE WHEN " + later + " BETWEEN 0 AND 1000000 THEN pg_catalog.pg_xact_status((pg_catalog.pg_current_xact_id()" +
		"::pg_catalog.text::pg_catalog.int8 + " + later + ")::pg_catalog.text::pg_catalog.xid8) = 'in progress' END"
}
