package capture

import (
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgjson"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// Alias is what the queries of this package call their table.
const Alias = "t"

// A Lookup picks the rows of a table whose Columns have the values of one of Rows.
type Lookup struct {
	Columns []reach.Column
	Rows    []Values
}

// LookupOf takes records of the columns, as a statement returns them.
func LookupOf(columns []reach.Column, records []string) Lookup {
	l := Lookup{Columns: columns, Rows: make([]Values, len(records))}
	for i, record := range records {
		l.Rows[i] = Record(record).Values()
	}
	return l
}

// Condition is SQL on Alias.
func (l Lookup) Condition() string {
	// The planner takes this form in half the time.
	if c := l.Columns[0]; len(l.Columns) == 1 && !strings.HasSuffix(c.Type, "]") {
		return fmt.Sprintf("%s = ANY (%s::%s[])", sqlquote.Identifier(Alias, c.Name), l.array(0), c.Type)
	}
	item, values := l.Item()
	return fmt.Sprintf("(%s) IN (SELECT %s FROM %s)", columnList(Alias, reach.Names(l.Columns)), strings.Join(values, ", "), item)
}

// Item is an item for FROM that has the rows in their order, and SQL for each of its values.
func (l Lookup) Item() (item string, values []string) {
	var arrays, names []string
	for i, c := range l.Columns {
		arrays, names = append(arrays, l.array(i)+"::text[]"), append(names, fmt.Sprint("v", i))
		values = append(values, fmt.Sprintf("v.v%d::%s", i, c.Type))
	}
	return "unnest(" + strings.Join(arrays, ", ") + ") AS v (" + strings.Join(names, ", ") + ")", values
}

func (l Lookup) array(column int) string {
	values := make(Values, len(l.Rows))
	for i, row := range l.Rows {
		values[i] = row[column]
	}
	return sqlquote.Literal(pgjson.TextArray(values))
}

func columnList(alias string, columns []string) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = sqlquote.Identifier(alias, column)
	}
	return strings.Join(quoted, ", ")
}

// RecordOf is SQL for the Record of these columns of Alias.
func RecordOf(columns []string) string { return recordOf(Alias, columns) }

func recordOf(alias string, columns []string) string {
	return "ROW(" + columnList(alias, columns) + ")::text"
}

// Returning is for policy.Verdict.Returning, and gives the records that LookupOf takes.
func Returning(columns []reach.Column) func(alias string) string {
	return func(alias string) string { return recordOf(alias, reach.Names(columns)) }
}

// ShownOf is SQL for the Record that a person sees of these columns. It is empty if that
// is the real one. hidden are the columns that are NULL in it, as shown lacks them.
func ShownOf(columns []string, shown map[string]string) (sql string, hidden []string) {
	values := make([]string, len(columns))
	for i, column := range columns {
		if values[i] = shown[column]; values[i] == "" {
			values[i], hidden = "NULL", append(hidden, column)
		}
	}
	if sql = "ROW(" + strings.Join(values, ", ") + ")::text"; sql == RecordOf(columns) {
		return "", nil
	}
	return sql, hidden
}
